// Usage: where.js SCHEME SERVERS KEY...
'use strict';

const { Ring } = require('anyring');

const [scheme, servers, ...keys] = process.argv.slice(2);
console.log(Ring.parse(servers, scheme).getMany(keys).join('\n'));
