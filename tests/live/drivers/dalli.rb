# Reads a case on standard input and prints the node that Dalli::Client#get picks for each key.
require 'dalli'
require 'json'

input = JSON.parse($stdin.read)
servers = input['nodes'].map do |node|
  # Dalli takes a weight only after a port, or after a socket's path.
  complete = node['name'].match?(%r{\A/|:\d+\z})
  "#{node['name']}#{complete ? '' : ':11211'}:#{node['weight']}"
end
client = Dalli::Client.new(servers, failover: input['options'].fetch('failover', true))

# These two methods are the only ones that would connect.
client.send(:ring).servers.each_with_index do |server, index|
  alive = !input['down'].include?(input['nodes'][index]['name'])
  server.define_singleton_method(:alive?) { alive }
  server.define_singleton_method(:request) { |*| index }
end

answers = input['keys'].map do |key|
  client.get(key)
rescue Dalli::RingError
  nil
end
puts JSON.generate(answers)
