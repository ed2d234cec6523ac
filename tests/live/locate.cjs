// Usage: node locate.cjs SCHEME NAME up|down ...
// Prints the node of each key on standard input, or "-" where there is none.
'use strict';

const { readFileSync } = require('node:fs');
const { Ring } = require('../..');

const [scheme, ...states] = process.argv.slice(2);
const names = states.filter((_, i) => i % 2 === 0);
const down = names.filter((_, i) => states[2 * i + 1] === 'down');
const keys = readFileSync(0, 'utf8').trimEnd().split('\n');
for (const name of new Ring(names, scheme).withDown(down).getMany(keys)) console.log(name ?? '-');
