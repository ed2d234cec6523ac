// Reads a case on standard input and prints the index of the server that memjs picks for each key.
'use strict';

const { readFileSync } = require('node:fs');
const { Client } = require('memjs');

const { nodes, down, keys } = JSON.parse(readFileSync(0, 'utf8'));
// Stand-ins, since the client reads only when a failed server may be tried again.
const servers = nodes.map(({ name }, index) => ({
  index,
  wakeupAt: down.includes(name) ? Infinity : undefined,
}));
const client = new Client(servers, { failover: true });
console.log(JSON.stringify(keys.map((key) => client.server(key)?.index ?? null)));
