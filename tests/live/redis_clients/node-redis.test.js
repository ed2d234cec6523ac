// The sharded node-redis client beside one plain Redis. test_node.py starts the servers.
'use strict';

const assert = require('node:assert/strict');
const { once } = require('node:events');
const { after, before, beforeEach, test } = require('node:test');

const { Ring } = require('anyring');
const { CrossNodeError, createShardedClient } = require('anyring/redis');
const { RedisStore } = require('connect-redis');
const express = require('express');
const session = require('express-session');
const redis = require('redis');

const [alone, guarded, ...nodes] = process.env.SERVERS.split(' ');
const scripts = {
  twice: redis.defineScript({
    NUMBER_OF_KEYS: 1,
    SCRIPT: "return redis.call('INCRBY', KEYS[1], 2)",
    parseCommand: (parser, key) => parser.pushKey(key),
    transformReply: (total) => `total ${total}`,
  }),
};
const single = redis.createClient({ url: `redis://${alone}`, scripts });
const patient = { hashTag: '{}', commandOptions: { timeout: 10_000 } };
const client = createShardedClient(nodes, 'balanced', { ...patient, scripts });
const keys = Array.from({ length: 30 }, (_, at) => `key${at}`);

before(() => Promise.all([single.connect(), client.connect()]));
beforeEach(() => Promise.all([single, client].flatMap((on) => [on.flushAll(), on.scriptFlush()])));
after(() => Promise.all([single.close(), client.close()]));

const CALLS = [
  ['mSet', Object.fromEntries(keys.map((key) => [key, `${key} é`]))],
  ['mGet', ['absent', ...keys]],
  ['exists', [...keys, 'key1', 'absent']],
  ['del', keys.slice(20)],
  ['set', Buffer.of(0xff, 0), 'bytes', { expiration: { type: 'EX', value: 100 } }],
  ['GET', Buffer.of(0xff, 0)],
  ['hSet', 'user', { name: 'Zoë', age: 7 }],
  ['hGetAll', 'user'],
  ['zAdd', '{z}a', [{ score: 1.5, value: 'x' }]],
  ['zUnionStore', '{z}b', ['{z}a']],
  ['zRangeWithScores', '{z}b', 0, -1],
  ['twice', 'count'],
  ['eval', 'return {KEYS[1], ARGV[1]}', { keys: ['key2'], arguments: ['argument'] }],
  ['scriptLoad', 'return 1'],
  ['scriptExists', ['e0e1f9fabfc9d4800c877a703b823ac0578ff8db', '0'.repeat(40)]],
  ['dbSize'],
  ['ping'],
];
const queued = (on, calls) =>
  calls.reduce((multi, [name, ...args]) => multi[name](...args), on.multi());
const asBuffers = (on) => on.withTypeMapping({ [redis.RESP_TYPES.BLOB_STRING]: Buffer });

test('commands answer as one Redis does, alone and in a pipeline', async () => {
  const run = async (on) => {
    const replies = [];
    for (const [name, ...args] of CALLS) replies.push(await on[name](...args));
    replies.push(await on.incr('key1').catch(String), await asBuffers(on).mGet(keys));
    replies.push(await on.sendCommand(['TTL', 'key1']));
    return [replies, await queued(on, CALLS).execAsPipeline()];
  };
  assert.deepEqual(await run(client), await run(single));
  const bytes = Buffer.from('key1 é');
  assert.deepEqual(await asBuffers(client).sendCommand(['GET', 'key1']), bytes);
  assert.deepEqual(await asBuffers(client).multi().get('key1').exec(), [bytes]);
  const found = [];
  for await (const page of client.scanIterator({ MATCH: 'key*', COUNT: 3 })) found.push(...page);
  assert.deepEqual(found.sort(), keys.slice(0, 20).sort());
  const own = await client.clientFor('key3').connect();
  assert.equal(own, client.clients.get(client.ring.get('key3')));
  assert.equal(await own.get('key3'), 'key3 é');
});

test('so do transactions', async () => {
  const failure = (error) => [
    error.constructor.name,
    error.message,
    error.errorIndexes,
    error.replies?.map(String),
  ];
  const run = async (on) => [
    await on.multi().hSet('{t}h', 'a', 1).hGetAll('{t}h').twice('{t}n').exec(),
    await on.multi().incr('{t}h').incr('{t}n').exec().catch(failure),
    await on.multi().incr('{t}n').addCommand(['GET', '{t}n', 'more']).exec().catch(failure),
    await on.multi().incr('{t}h').execAsPipeline().catch(failure),
    await on.watch('{t}n'),
    on.isWatching,
    await on.incr('{t}n'),
    await on.multi().incr('{t}n').exec().catch(failure),
    await on.watch('{t}n'),
    await on.unwatch(),
    await on.incr('{t}n'),
    await on.watch('{t}n'),
    await on.multi().incr('{t}n').exec(),
  ];
  assert.deepEqual(await run(client), await run(single));
});

test('what spans nodes or belongs to a connection is refused before anything is sent', async () => {
  await assert.rejects(client.sInter(keys), CrossNodeError);
  await assert.rejects(
    queued(
      client,
      keys.map((key) => ['incr', key]),
    ).exec(),
    /the transaction spans/,
  );
  await assert.rejects(client.multi().incr('a').sUnion(keys).execAsPipeline(), CrossNodeError);
  await assert.rejects(client.info(), /no key/);
  await assert.rejects(client.select(1), /no key/);
  await assert.rejects(async () => client.subscribe('news', () => {}), /no key/);
  await assert.rejects(client.set('a', undefined), TypeError);
  await assert.rejects(client.withAbortSignal(AbortSignal.abort()).incr('a'), redis.AbortError);
  await assert.rejects(client.asap().incr('a'), /asap/);
  assert.equal(await client.dbSize(), 0);
  for (const options of [{ url: `redis://${alone}` }, { RESP: 3, clientSideCache: {} }]) {
    assert.throws(
      () => createShardedClient(nodes, 'ketama', options),
      /(url|clientSideCache) cannot/,
    );
  }
});

test('a command that is aborted while its connection opens is never sent', async () => {
  const [own, controller] = [
    createShardedClient(nodes, 'balanced', patient),
    new AbortController(),
  ];
  const counted = own.withAbortSignal(controller.signal).incr('a');
  controller.abort();
  await assert.rejects(counted, redis.AbortError);
  assert.equal(await own.incr('a'), 1);
  await own.close();
  await assert.rejects(own.get('a'), redis.ClientClosedError);
});

test('a blocking command holds up no other, and keeps its own time', async () => {
  const hasty = createShardedClient(nodes, 'balanced', { hashTag: '{}' });
  const job = hasty.blPop('jobs', 0);
  assert.equal(await hasty.blPop('{jobs}none', 1.3), null);
  await hasty.rPush('jobs', 'one');
  assert.deepEqual({ ...(await job) }, { key: 'jobs', element: 'one' });
  const never = hasty.blPop('jobs', 0);
  hasty.destroy();
  await assert.rejects(never, /closed/);
});

test("node-redis's options reach every node", async () => {
  const options = { password: 'sesame', database: 2, name: 'ours', prefix: 'app:' };
  const own = createShardedClient(new Ring([guarded], 'ketama'), options);
  await own.mSet({ a: '1' });
  const direct = await redis.createClient({ url: `redis://:sesame@${guarded}/2` }).connect();
  assert.equal(await direct.get('app:a'), '1');
  assert((await direct.clientList()).some(({ name }) => name === 'ours'));
  await Promise.all([own.close(), direct.close()]);
  for (const [wrong, words] of [
    [{ password: 'guess' }, /WRONGPASS/],
    [{ database: 99 }, /out of range/],
  ]) {
    const refused = createShardedClient([guarded], 'ketama', { ...options, ...wrong });
    await assert.rejects(refused.set('b', 1), words);
    assert.equal(refused.health().get(guarded).up, true);
  }
});

test('express-session keeps its sessions on the shards, through connect-redis', async (context) => {
  const store = new RedisStore({ client });
  const server = express()
    .use(session({ store, secret: 'test', resave: false, saveUninitialized: false }))
    .get('/', (request, response) =>
      response.json((request.session.views = (request.session.views ?? 0) + 1)),
    )
    .get('/logout', (request, response) => request.session.destroy(() => response.json(0)))
    .listen(0, '127.0.0.1');
  context.after(() => (server.close(), server.closeAllConnections()));
  await once(server, 'listening');
  const visit = (path, cookie = '') =>
    fetch(`http://127.0.0.1:${server.address().port}${path}`, { headers: { cookie } });

  const cookies = [];
  for (let user = 0; user < 40; user++) {
    const first = await visit('/');
    cookies.push(first.headers.get('set-cookie').split(';')[0]);
    assert.deepEqual([await first.json(), await (await visit('/', cookies[user])).json()], [1, 2]);
  }
  const stored = await client.keys('sess:*');
  assert.equal(new Set(client.ring.getMany(stored)).size, nodes.length);
  assert((await client.ttl(stored[0])) > 1000);
  await (await visit('/logout', cookies[0])).json();
  assert.deepEqual(
    (await store.all()).map(({ views }) => views),
    Array(39).fill(2),
  );
  await store.clear();
  assert.equal(await store.length(), 0);
});
