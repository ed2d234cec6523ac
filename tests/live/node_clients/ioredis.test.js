// ShardedRedis beside one plain Redis. test_ioredis.py starts the servers.
'use strict';

const assert = require('node:assert/strict');
const { after, beforeEach, test } = require('node:test');

const { Ring } = require('anyring');
const { CrossNodeError, ShardedRedis } = require('anyring/ioredis');
const { Redis } = require('ioredis');

const [alone, guarded, ...nodes] = process.env.SERVERS.split(' ');
const single = new Redis(`redis://${alone}`);
const patient = { hashTag: '{}', commandTimeout: 10_000 };
const client = new ShardedRedis(nodes, 'balanced', patient);
const keys = Array.from({ length: 30 }, (_, at) => `key${at}`);

beforeEach(() => Promise.all([single.flushall(), client.flushall()]));
after(() => Promise.all([single.quit(), client.quit()]));

const CALLS = [
  ['mset', Object.fromEntries(keys.map((key) => [key, `${key} é`]))],
  ['mget', ['absent', ...keys]],
  ['mgetBuffer', keys.slice(0, 5)],
  ['exists', ...keys, 'key1', 'absent'],
  ['del', keys.slice(20)],
  ['incr', 'key1'],
  ['set', Buffer.of(0xff, 0), Buffer.of(0xfe), 'EX', 100],
  ['getBuffer', Buffer.of(0xff, 0)],
  ['hset', 'user', { name: 'Zoë', age: 7 }],
  ['hgetall', 'user'],
  ['hgetall', 'user'],
  ['zadd', '{z}a', 1.5, 'x', 2, 'y'],
  ['zunionstore', '{z}b', 1, '{z}a'],
  ['zrange', '{z}b', 0, -1, 'WITHSCORES'],
  ['xadd', 'stream', '1-1', 'a', 'b'],
  ['xread', 'STREAMS', 'stream', 0],
  ['eval', 'return {KEYS[1], ARGV[1]}', 1, 'key2', 'argument'],
  ['pfadd', 'visitors', 1],
  ['call', 'PFDEBUG', 'ENCODING', 'visitors'],
  ['script', 'LOAD', 'return 1'],
  ['script', 'EXISTS', 'e0e1f9fabfc9d4800c877a703b823ac0578ff8db', '0'.repeat(40)],
  ['dbsize'],
  ['ping'],
];
const plain = ([error, result]) => error?.message ?? result;

test('commands answer as one Redis does, in order, without being awaited', async () => {
  const run = (on) =>
    Promise.all(CALLS.map(([name, ...args]) => on[name](...args).catch((error) => error.message)));
  assert.deepEqual(await run(client), await run(single));
  assert.deepEqual((await client.keys('key*')).sort(), (await single.keys('key*')).sort());
  assert.deepEqual(
    (await client.scanStream({ match: 'key*', count: 3 }).toArray()).flat().sort(),
    keys.slice(0, 20).sort(),
  );
  assert.deepEqual(
    await client.hscanStream('user').toArray(),
    await single.hscanStream('user').toArray(),
  );
  assert.equal(await client.clientFor('key3').get('key3'), 'key3 é');
  assert.equal(await client.clients.get(client.ring.get('key4')).get('key4'), 'key4 é');
});

test('so do pipelines', async () => {
  const run = async (on) => (await on.pipeline(CALLS).exec()).map(plain);
  assert.deepEqual(await run(client), await run(single));
});

test('what spans nodes is refused before anything is sent', async () => {
  await assert.rejects(client.sinter(keys), CrossNodeError);
  await assert.rejects(
    client.multi(keys.map((key) => ['set', key, 1])).exec(),
    /the transaction spans the nodes/,
  );
  await assert.rejects(client.pipeline().set('a', 1).sunion(keys).exec(), CrossNodeError);
  await assert.rejects(client.info(), /no key/);
  await assert.rejects(client.subscribe('news'), /no key/);
  await assert.rejects(new ShardedRedis(nodes, 'balanced').get('{a}b'), /hash_?tag/i);
  assert.equal(await client.dbsize(), 0);
});

test('a transaction runs, aborts on a bad command, and heeds WATCH', async () => {
  assert.deepEqual(await client.multi().incr('{t}a').get('{t}b').exec(), [
    [null, 1],
    [null, null],
  ]);
  await assert.rejects(client.multi().incr('{t}a').call('get', '{t}a', 'more').exec(), /EXECABORT/);
  await client.watch('{t}a');
  await client.incr('{t}a');
  assert.equal(await client.multi().set('{t}a', 0).exec(), null);
  await client.watch('{t}a');
  assert.deepEqual(await client.multi().incr('{t}a').exec(), [[null, 3]]);
});

test('a defined command survives SCRIPT FLUSH', async () => {
  client.defineCommand('twice', {
    numberOfKeys: 1,
    lua: "return redis.call('INCRBY', KEYS[1], 2)",
  });
  for (const expected of [2, 4]) {
    assert.deepEqual(
      await Promise.all(keys.map((key) => client.twice(key))),
      keys.map(() => expected),
    );
    await client.script('FLUSH');
  }
  assert.deepEqual(await client.pipeline().twice('key0').exec(), [[null, 6]]);
});

test('a blocking command holds up no other, and keeps its own time', async () => {
  const hasty = new ShardedRedis(nodes, 'balanced', { hashTag: '{}' });
  const job = hasty.blpop('jobs', 0);
  assert.equal(await hasty.blpop('{jobs}none', 1.5), null);
  await hasty.rpush('jobs', 'one');
  assert.deepEqual(await job, ['jobs', 'one']);
  const never = hasty.blpop('jobs', 0);
  hasty.disconnect();
  await assert.rejects(never, /closed/);
});

test("ioredis's options reach every node", async () => {
  const options = { password: 'sesame', db: 2, keyPrefix: 'app:' };
  const own = new ShardedRedis(new Ring([guarded], 'ketama'), options);
  await own.set('a', 1);
  const direct = new Redis(`redis://:sesame@${guarded}/2`);
  assert.equal(await direct.get('app:a'), '1');
  await Promise.all([own.quit(), direct.quit()]);
  for (const [wrong, words] of [
    [{ password: 'guess' }, /WRONGPASS/],
    [{ db: 99 }, /out of range/],
  ]) {
    const refused = new ShardedRedis([guarded], 'ketama', { ...options, ...wrong });
    await assert.rejects(refused.set('b', 1), words);
    assert.equal(refused.health().get(guarded).up, true);
  }
});

test('no read overtakes WATCH, and another transaction does not end it', async () => {
  await client.set('stock', 1);
  const own = new ShardedRedis(nodes, 'balanced', patient);
  await own.get('stock');
  own.watch('stock');
  const stock = await own.get('stock');
  await client.set('stock', 100);
  const elsewhere = keys.find((key) => own.ring.get(key) !== own.ring.get('stock'));
  await assert.rejects(own.multi().incr(elsewhere).exec(), CrossNodeError);
  assert.equal(
    await own
      .multi()
      .set('stock', Number(stock) + 1)
      .exec(),
    null,
  );
  await assert.rejects(own.pipeline().watch('stock').exec(), /cannot be queued/);
  await own.quit();
});

test('WATCH works again after its connection has broken', async () => {
  await client.watch('stock');
  await client.clientFor('stock').client('KILL', 'TYPE', 'normal');
  await client.watch('stock').catch(() => {});
  await client.watch('stock');
  assert.deepEqual(await client.multi().incr('stock').exec(), [[null, 1]]);
});

test('both prefixes reach every key, and clientFor', async () => {
  const own = new ShardedRedis(nodes, 'ketama', { prefix: 'site:', keyPrefix: 'app:' });
  for (const key of keys) {
    await own.pfadd(key, 1);
    assert.equal(await own.type(key), 'string');
    assert.deepEqual(await own.clientFor(key).keys(`*:${key}`), [`site:app:${key}`]);
  }
  await own.quit();
});

test('with two rings a flush follows earlier writes, and a pop finds a job from the other step', async () => {
  const [old, next] = nodes.map((name) => new Ring([name], 'balanced'));
  const behind = new ShardedRedis(old, { previous: next });
  const ahead = new ShardedRedis(next, { previous: old });
  await Promise.all([ahead.set('before', 1), ahead.flushall(), ahead.set('after', 1)]);
  assert.deepEqual(await ahead.keys('*'), ['after']);
  setTimeout(() => ahead.rpush('jobs', 'one'), 300);
  assert.deepEqual(await behind.blpop('jobs', 0), ['jobs', 'one']);
  await Promise.all([behind.quit(), ahead.quit()]);
});
