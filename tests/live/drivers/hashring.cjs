// Reads a case on standard input and prints the names that npm hashring picks for each key.
'use strict';

const { readFileSync } = require('node:fs');
const HashRing = require('hashring');

const { nodes, options, down, keys, replicas } = JSON.parse(readFileSync(0, 'utf8'));
const spelling = {
  vnodes: 'vnode count',
  points_per_digest: 'replicas',
  compatibility: 'compatibility',
  default_port: 'default port',
};
const ring = new HashRing(
  nodes.every(({ weight }) => weight === 1)
    ? nodes.map(({ name }) => name)
    : Object.fromEntries(nodes.map(({ name, weight }) => [name, weight])),
  'md5',
  Object.fromEntries(Object.entries(options).map(([name, value]) => [spelling[name], value])),
);
for (const name of down) ring.remove(name);
console.log(
  JSON.stringify(keys.map((key) => (replicas ? ring.range(key, replicas) : ring.get(key)))),
);
