# Reads a case on standard input. `find` prints the node that Redis::Distributed picks for each key,
# and connects to nothing. `store` stores each key's place in the list.
require 'json'
require 'redis'
require 'redis/distributed'

input = JSON.parse($stdin.read)
servers = input['nodes'].map do |node|
  name = node['name']
  host, port = name.split(':')
  address =
    if name.include?('://') then { url: name }
    elsif name.start_with?('/') then { path: name }
    else { host: host, port: port }
    end
  address.merge(id: node['alias']).compact
end
client = Redis::Distributed.new(servers)

if ARGV == ['find']
  places = client.nodes.each_with_index.to_h.compare_by_identity
  puts JSON.generate(input['keys'].map { |key| places.fetch(client.node_for(key)) })
else
  input['keys'].each_with_index { |key, number| client.set(key, number) }
end
