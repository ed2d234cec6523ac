# `make demo`: C, Python and Node each place the same keys, and must agree.
set -eu

scheme=php-memcache
servers=10.0.0.1:11211,10.0.0.2:11211,10.0.0.3:11211
set -- user:1 user:2 user:3 user:4 cart:77 session:9f3a

printf '%s\n' "$@" > build/demo-keys
build/demo $scheme $servers "$@" > build/demo-c
.venv/bin/python examples/demo/where.py $scheme $servers "$@" > build/demo-python
node examples/demo/where.js $scheme $servers "$@" > build/demo-node

printf '\n%s over %s\n\n' $scheme $servers
{ printf 'key\tC\tPython\tNode\n'; paste build/demo-keys build/demo-c build/demo-python build/demo-node; } | expand -t 17
cmp build/demo-c build/demo-python
cmp build/demo-c build/demo-node
printf '\nAll three agree.\n'
