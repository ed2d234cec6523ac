// Loaded first, it makes `require` give the oldest ioredis and node-redis that are supported.
'use strict';

for (const name of ['ioredis', 'redis']) {
  require(`${name}-oldest`);
  require.cache[require.resolve(name)] = require.cache[require.resolve(`${name}-oldest`)];
}
