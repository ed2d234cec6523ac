// Times a Node client as __main__.py does in Python. It takes a job as JSON, and prints microseconds.
'use strict';

const assert = require('node:assert');

const { library, scheme, servers, alone, keys, own, passes } = JSON.parse(process.argv[2]);
const VALUE = 'v'.repeat(100);

/** Ours, and the stock client. @returns {Promise<any[]>} */
async function clients() {
  if (library === 'ioredis') {
    const [{ ShardedRedis }, { Redis }] = [require('anyring/ioredis'), require('ioredis')];
    return [new ShardedRedis(servers, scheme), new Redis(`redis://${alone}`)];
  }
  const ours = require('anyring/redis').createShardedClient(servers, scheme);
  return [
    ours,
    await require('redis')
      .createClient({ url: `redis://${alone}` })
      .connect(),
  ];
}

/** @param {number} tasks @param {number} calls @param {(key: string) => Promise<unknown>} call @param {unknown} expected */
async function inTasks(tasks, calls, call, expected) {
  const all = tasks > 1 ? keys : own;
  /** @param {unknown} _ @param {number} first */
  const task = async (_, first) => {
    for (let at = first; at < first + calls; at++)
      assert((await call(all[at % all.length])) === expected);
  };
  await Promise.all(Array.from({ length: tasks }, task));
  return tasks * calls;
}

/** @param {any} client */
const getAll = async (client) => (await (client.mget ?? client.mGet).call(client, keys)).at(-1);

/** @type {Record<string, (client: any) => Promise<number>>} */
const WORKS = {
  '`get`': (client) => inTasks(1, 100, (key) => client.get(key), VALUE),
  '`set`': (client) => inTasks(1, 100, (key) => client.set(key, VALUE), 'OK'),
  '`get`, 100 in flight': (client) => inTasks(100, 20, (key) => client.get(key), VALUE),
  '`mget` of 100': (client) => inTasks(1, 20, () => getAll(client), VALUE),
};

async function main() {
  const both = await clients();
  /** @type {Record<string, number[]>} */
  const medians = {};
  for (const [name, work] of Object.entries(WORKS)) {
    /** @type {number[][]} */
    const times = [[], []];
    for (let count = 0; count < passes; count++) {
      for (const [at, client] of both.entries()) {
        const start = process.cpuUsage();
        const calls = await work(client);
        const { user, system } = process.cpuUsage(start);
        times[at].push((user + system) / calls);
      }
    }
    medians[name] = times.map((each) => each.sort((a, b) => a - b)[passes >> 1]);
  }
  console.log(JSON.stringify(medians));
  process.exit();
}

main();
