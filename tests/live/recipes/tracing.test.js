// The lines of docs/tracing.md under every client. test_tracing.py starts the servers.
'use strict';

const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const { test } = require('node:test');
const { inspect, promisify } = require('node:util');

const { SpanKind, SpanStatusCode, trace } = require('@opentelemetry/api');
const sdk = require('@opentelemetry/sdk-trace-node');
const { ShardedRedis } = require('anyring/ioredis');
const { createShardedClient } = require('anyring/redis');
const { PhpSessions } = require('anyring/sessions');
const Memcached = require('memcached');
const memjs = require('memjs');

const [MEMCACHED, REDIS] = [process.env.MEMCACHED.split(' '), process.env.REDIS.split(' ')];
const SECRET = 's3cret';
const KEYS = Array.from({ length: 40 }, (_, number) => `${SECRET}-key-${number}`);
const [KEY] = KEYS;

const exporter = new sdk.InMemorySpanExporter();
new sdk.NodeTracerProvider({ spanProcessors: [new sdk.SimpleSpanProcessor(exporter)] }).register();
new Function('require', process.env.RECIPE)(require);

/** The clients' spans since last time, each checked for what all must have and lack. */
function take(secret = SECRET) {
  const spans = exporter.getFinishedSpans().filter(({ kind }) => kind === SpanKind.CLIENT);
  exporter.reset();
  for (const { name, attributes, status, events } of spans) {
    assert.equal(name, attributes['db.operation.name']);
    assert.equal(status.code === SpanStatusCode.ERROR, 'error.type' in attributes);
    assert.doesNotMatch(inspect([attributes, status, events]), RegExp(`${SECRET}|${secret}`));
  }
  return spans;
}

const outline = (spans) => spans.map(({ name, attributes }) => [name, attributes['error.type']]);
const serverOf = ({ attributes }) => `${attributes['server.address']}:${attributes['server.port']}`;

/** A server that hangs up on everyone. */
async function brokenServer(context) {
  const server = net.createServer((socket) => socket.resetAndDestroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  context.after(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

const newMemjs = (servers) => {
  const options = { timeout: 30, logger: { log() {} } };
  return require('anyring/memjs').attach(memjs.Client.create(String(servers), options), 'ketama');
};
const newMemcached = (servers) =>
  require('anyring/memcached').attach(new Memcached(servers, { timeout: 30_000 }), 'ketama');

test('memjs', async () => {
  const client = newMemjs(MEMCACHED);
  await client.set(KEY, SECRET, {});
  assert.equal(String((await client.anyring.getMany(KEYS)).get(KEY)), SECRET);
  await client.get('absent');
  await assert.rejects(client.increment(KEY, 1, {}));
  await assert.rejects(client.get(null));
  await assert.rejects(client.get(KEY.repeat(100)));
  await client.flush();
  const spans = take();
  assert.deepEqual(outline(spans), [
    ['set', undefined],
    ['get', undefined],
    ['get', undefined],
    ['incr', 'refused'],
    ['get', 'TypeError'],
    ['get', 'RangeError'],
    ['flush_all', undefined],
  ]);
  assert.equal(spans[0].attributes['db.system.name'], 'memcached');
  assert.equal(serverOf(spans[0]), client.anyring.ring.get(KEY));
});

test('npm memcached keeps each callback under its own parent', async () => {
  const client = newMemcached(MEMCACHED);
  const request = (key) =>
    trace.getTracer('app').startActiveSpan('request', async (span) => {
      await promisify((done) => client.set(key, SECRET, 0, () => client.get(key, done)))();
      return span.spanContext().spanId;
    });
  const parents = await Promise.all(KEYS.map(request));
  const found = take().map(({ parentSpanContext }) => parentSpanContext.spanId);
  assert.deepEqual(found.sort(), [...parents, ...parents].sort());
});

test('a broken memcached', async (context) => {
  const name = await brokenServer(context);
  await assert.rejects(newMemjs([name]).get(KEY));
  const [span, ...others] = take();
  assert.ok(span.attributes['error.type'] && others.length === 0);
  assert.equal(serverOf(span), name);
});

const REDIS_CLIENTS = {
  ioredis: {
    create: (urls, password) =>
      new ShardedRedis(urls, 'ketama', { password, commandTimeout: 30_000 }),
    readAll: (client) => client.mget(KEYS),
    pipeline: (client) => client.pipeline().get(KEY).get(KEYS[1]).exec(),
    raise: (client, script) => client.eval(script, 1, KEY, SECRET),
  },
  'node-redis': {
    create: (urls, password) =>
      createShardedClient(urls, 'ketama', { password, commandOptions: { timeout: 30_000 } }),
    readAll: (client) => client.mGet(KEYS),
    pipeline: (client) => client.multi().get(KEY).get(KEYS[1]).execAsPipeline(),
    raise: (client, script) => client.eval(script, { keys: [KEY], arguments: [SECRET] }),
  },
};

for (const [library, { create, readAll, pipeline, raise }] of Object.entries(REDIS_CLIENTS)) {
  test(library, async (context) => {
    const client = create(
      REDIS.map((name) => `redis://${name}/3`),
      SECRET,
    );
    context.after(() => client.disconnect());
    await client.set(KEY, SECRET);
    assert.equal((await readAll(client))[0], SECRET);
    await pipeline(client);
    await client.multi().get(KEY).ttl(KEY).exec();
    await assert.rejects(raise(client, 'return redis.error_reply(ARGV[1])'), RegExp(SECRET));
    const spans = take();
    assert.deepEqual(
      outline(spans).map(([name, error]) => [name.toUpperCase(), Boolean(error)]),
      [...['SET', 'MGET', 'PIPELINE GET', 'MULTI'].map((name) => [name, false]), ['EVAL', true]],
    );
    assert.equal(spans[0].attributes['db.system.name'], 'redis');
    assert.equal(spans[0].attributes['db.namespace'], '3');
    assert.equal(`redis://${serverOf(spans[0])}/3`, client.ring.get(KEY));
    assert.equal(spans[2].attributes['db.operation.batch.size'], 2);
  });

  test(`${library} on a broken server`, async (context) => {
    const name = await brokenServer(context);
    const client = create([name]);
    context.after(() => client.disconnect());
    await assert.rejects(client.get(KEY));
    await assert.rejects(client.get(KEY));
    const spans = take();
    assert.deepEqual(spans.map(serverOf), [name, name]);
    assert.ok(spans.every(({ attributes }) => attributes['error.type']));
  });
}

test('sessions', async () => {
  const paths = { memcached: MEMCACHED[0], redis: `tcp://${REDIS[0]}?auth=${SECRET}` };
  for (const [handler, path] of Object.entries(paths)) {
    const sessions = new PhpSessions(handler, path, {}, { timeout: 30 });
    const id = await sessions.create({ token: SECRET });
    await sessions.edit(id, (session) => (session.visits = 1));
    await assert.rejects(sessions.edit(id, () => Promise.reject(new RangeError(SECRET))));
    assert.deepEqual({ ...(await sessions.get(id)) }, { token: SECRET, visits: 1 });
    assert.ok(await sessions.destroy(id));
    const spans = take(id);
    assert.deepEqual(outline(spans), [
      ['session.create', undefined],
      ['session.edit', undefined],
      ['session.edit', 'RangeError'],
      ['session.get', undefined],
      ['session.destroy', undefined],
    ]);
    assert.ok(spans.every(({ attributes }) => attributes['db.system.name'] === handler));
  }
});
