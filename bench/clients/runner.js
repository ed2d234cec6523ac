// Times reads in Node as timing.py does in Python. It takes a job as JSON, and prints microseconds.
'use strict';

const assert = require('node:assert');
const { createRequire } = require('node:module');
const { promisify } = require('node:util');

const { Redis } = require('ioredis');

const { ShardedRedis } = require('anyring/ioredis');

// These have no typings.
const load = createRequire(__filename);
const [Memcached, memjs] = [load('memcached'), load('memjs')];

/** @typedef {{ get: (key: string) => Promise<any>, many: (keys: string[]) => Promise<any[]> }} Reader */

const { library, scheme, servers, own, keys, passes } = JSON.parse(process.argv[2]);

/** @type {Record<string, (servers: string[], isOurs: boolean) => Reader>} */
const LIBRARIES = {
  memjs(names, isOurs) {
    const client = memjs.Client.create(names.join());
    if (isOurs) require('anyring/memjs').attach(client, scheme);
    /** @param {string} key */
    const get = async (key) => (await client.get(key)).value;
    return { get, many: (all) => Promise.all(all.map(get)) };
  },
  'npm memcached'(names, isOurs) {
    const client = new Memcached(names);
    if (isOurs) require('anyring/memcached').attach(client, scheme);
    const many = promisify(client.getMulti).bind(client);
    return {
      get: promisify(client.get).bind(client),
      many: async (all) => Object.values(await many(all)),
    };
  },
  ioredis(names, isOurs) {
    const client = isOurs ? new ShardedRedis(names, scheme) : new Redis(`redis://${names[0]}`);
    return { get: (key) => client.get(key), many: (all) => client.mget(all) };
  },
};

/** @param {(argument: any) => Promise<any>} read @param {any[]} all */
async function pass(read, all) {
  const first = await read(all[0]);
  assert(Array.isArray(first) ? first.filter(Boolean).length === all[0].length : first);
  const start = performance.now();
  for (const argument of all) await read(argument);
  return ((performance.now() - start) / all.length) * 1000;
}

async function main() {
  const ours = LIBRARIES[library](servers, true);
  const bare = LIBRARIES[library](servers.slice(0, 1), false);
  const batches = Array(3).fill(keys);
  /** @type {[(argument: any) => Promise<any>, any[]][]} */
  const works = [
    [ours.get, own],
    [bare.get, own],
    [ours.many, batches],
    [bare.many, batches],
  ];
  /** @type {number[][]} */
  const times = works.map(() => []);
  for (let count = 0; count < passes; count++) {
    for (const [at, work] of works.entries()) times[at].push(await pass(...work));
  }
  console.log(JSON.stringify(times.map((each) => each.sort((a, b) => a - b)[passes >> 1])));
  process.exit();
}

main();
