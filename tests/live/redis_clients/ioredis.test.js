// ShardedRedis beside one plain Redis. test_node.py starts the servers.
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

test('commands on one key settle in order, whatever else they wait for', async () => {
  const settled = [];
  const calls = keys.flatMap((key) => [
    () => client.incr(key),
    () => client.get(key),
    () => client.mget(keys),
    () => client.multi().incr(key).exec(),
    () => client.strlen(key),
  ]);
  await Promise.all(calls.map((call, at) => call().then(() => settled.push(at))));
  // A transaction's promise is a few more steps away from its reply, as in ioredis.
  for (let at = 0; at < calls.length; at += 5) {
    const own = settled.filter((each) => [at, at + 1, at + 2, at + 4].includes(each));
    assert.deepEqual(own, [at, at + 1, at + 2, at + 4]);
  }
  assert.deepEqual(await client.mget(keys), Array(30).fill('2'));
});

test("one turn's commands go to each node together, each with its own reply", async () => {
  const node = client.clientFor('{a}');
  const reads = async () => Number(/total_reads_processed:(\d+)/.exec(await node.info('stats'))[1]);
  await client.rpush('{a}list', 1);
  const before = await reads();
  const all = keys.flatMap((key) => [client.incr(`{a}${key}`), client.get('{a}list')]);
  const replies = (await Promise.allSettled(all)).map((each) => each.value ?? each.reason.name);
  assert.deepEqual(
    replies,
    keys.flatMap(() => [1, 'ReplyError']),
  );
  assert((await reads()) - before <= 3);
});

test('each form of transaction answers as in ioredis', async () => {
  const run = async (on) => [
    await on.multi({ pipeline: false }),
    await on.hset('{t}h', 'a', 1),
    await on.incr('{t}h'),
    (await on.exec()).map(plain),
    await on.exec().catch(String),
    await on.multi({ pipeline: false }),
    await on.incr('{t}n'),
    await on.discard(),
    await on.pipeline().set('x', 1).multi().incr('{t}n').hgetall('{t}h').exec().get('x').exec(),
    await on.pipeline().watch('{t}n').multi().incr('{t}n').exec().exec(),
    await on.multi().exec(),
    await on
      .multi()
      .get('{t}n', 'more')
      .exec()
      .catch((error) => error.previousErrors.map(String)),
  ];
  assert.deepEqual(await run(client), await run(single));
});

test('one cursor scans every node', async () => {
  await client.mset(keys.flatMap((key) => [key, 1]));
  const found = [];
  let [cursor, page] = ['0', []];
  do {
    [cursor, page] = await client.scan(cursor, 'MATCH', 'key*', 'COUNT', 3);
    found.push(...page);
  } while (cursor !== '0');
  assert.deepEqual(found.sort(), keys.toSorted());
});

test('reconnectOnError is honoured', async () => {
  for (const [wish, calls] of [
    [false, 1],
    [true, 1],
    [2, 2],
  ]) {
    const seen = [];
    const reconnectOnError = (error) => (seen.push(error.message), wish);
    const own = new ShardedRedis([nodes[0]], 'ketama', {
      ...patient,
      reconnectOnError,
      connectionName: 'own',
    });
    const node = own.clients.get(nodes[0]).duplicate({ connectionName: 'other' });
    const id = async () => /id=(\d+) .* name=own /.exec(await node.client('LIST'))[1];
    await own.set('text', 'a');
    const first = await id();
    await assert.rejects(own.incr('text'), /not an integer/);
    assert.equal(await own.get('text'), 'a');
    assert.deepEqual([seen.length, (await id()) !== first], [calls, Boolean(wish)]);
    await Promise.all([own.quit(), node.quit()]);
  }
});

test('a setting that cannot be honoured is refused by name', () => {
  for (const name of ['autoResendUnfulfilledCommands', 'monitor', 'blockingTimeout', 'host']) {
    assert.throws(() => new ShardedRedis(nodes, 'ketama', { [name]: 1 }), new RegExp(name));
  }
  const connect = (name) => new Redis(`redis://${name}`, { lazyConnect: true });
  assert.throws(() => new ShardedRedis(nodes, 'ketama', { connect, db: 1 }), /db cannot/);
  assert.throws(() => new ShardedRedis([`redis://${alone}?colour=red`], 'ketama'), /colour/);
});

test('a program ends by itself once its client has quit, even amid a WATCH', async () => {
  const program = `
    const client = new (require('anyring/ioredis').ShardedRedis)(${JSON.stringify(nodes)}, 'ketama');
    client.watch('a').then(() => client.blpop('b', 0.01)).then(() => client.quit());`;
  require('node:child_process').execFileSync(process.execPath, ['-e', program], {
    timeout: 30_000,
  });
});
