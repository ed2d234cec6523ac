// When Node's rounds begin and end. test_lifetimes.py has the servers.
'use strict';

const assert = require('node:assert/strict');
const dns = require('node:dns');
const { test } = require('node:test');
const { setImmediate: turn, setTimeout: sleep } = require('node:timers/promises');

const memjs = require('memjs');

const { Dns, ElastiCache } = require('anyring/discovery');
const { ShardedRedis } = require('anyring/ioredis');
const { attach } = require('anyring/memjs');

const { ENDPOINT, MEMCACHED, REDIS } = process.env;
const [LOCALHOST, INTERVAL] = ['127.0.0.1', 0.01];
const endpoint = new ElastiCache(`${LOCALHOST}:${ENDPOINT}`, { pool: 'host', interval: INTERVAL });
const lookups = new Map();

dns.lookup = (name, _, callback) => {
  lookups.set(name, (lookups.get(name) ?? 0) + 1);
  setImmediate(callback, null, [{ address: LOCALHOST, family: 4 }]);
};

const memcached = (options, list = '') =>
  attach(memjs.Client.create(list, { timeout: 60 }), 'ketama', options);
const named = (name, port) => new Dns(name, Number(port), { interval: INTERVAL });

const CLIENTS = {
  memjs(name) {
    const client = memcached({ servers: named(name, MEMCACHED) });
    const count = async (key) => (await client.increment(key, 1, { initial: 1 })).value;
    return { pool: client.anyring, count, close: () => client.close() };
  },
  ioredis(name) {
    const client = new ShardedRedis(named(name, REDIS), 'ketama', { commandTimeout: 60_000 });
    return { pool: client, count: (key) => client.incr(key), close: () => client.disconnect() };
  },
};

async function assertNoMoreLookups(name) {
  const before = lookups.get(name);
  await sleep(10 * 1000 * INTERVAL);
  assert.equal(lookups.get(name), before);
}

for (const [kind, make] of Object.entries(CLIENTS)) {
  test(`${kind}: the first calls wait for the list, in order`, async () => {
    const { count, close } = make('order.test');
    const calls = [];
    for (let at = 0; at < 20; at++, await turn()) calls.push(count('order'), count('order'));
    const expected = calls.map((_, at) => at + 1);
    assert.deepEqual(await Promise.all(calls), expected);
    close();
  });

  test(`${kind}: closing ends the rounds until the next call, and a list for good`, async () => {
    const name = `${kind}.test`;
    const { pool, count, close } = make(name);
    const first = count(name);
    close();
    assert.equal(await first, 1);
    await assertNoMoreLookups(name);
    await count(name);
    while (lookups.get(name) < 5) await sleep(5);
    pool.setServers(pool.ring.names);
    await count(name);
    await assertNoMoreLookups(name);
    close();
  });
}

test('a source takes the place of the servers that a client was made with', async () => {
  const client = memcached({}, '/nowhere');
  client.anyring.setServers(endpoint);
  assert.equal(await client.set('large', 'x'.repeat(100_000), {}), true);
});

test('what cannot be honoured is refused', () => {
  for (const [attempt, words] of [
    [() => new ShardedRedis(endpoint, 'ketama'), /for Redis/],
    [() => new ShardedRedis(['a.test'], 'ketama', { previous: named('a.test', 1) }), /previous/],
    [() => memcached({ previous: endpoint }), /previous/],
    [() => memcached({ servers: ['a.test'] }), /anyring\/discovery/],
    [() => memcached({ servers: endpoint, weights: { a: 1 } }), /weights/],
    [() => new ElastiCache('a.test', { pool: 'ip' }), /host, address/],
    [() => new ElastiCache('a.test', { intreval: 1 }), /unknown option intreval/],
    [() => new Dns('a.test', '11211'), /whole number/],
    [() => new Dns('a.test', 1, { interval: -1 }), /interval/],
  ]) {
    assert.throws(attempt, words);
  }
});
