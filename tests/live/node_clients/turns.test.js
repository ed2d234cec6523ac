// What is particular to Node's driver: arguments, turns of the event loop, and the process's life.
'use strict';

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const net = require('node:net');
const { test } = require('node:test');
const { promisify } = require('node:util');

const { LIBRARIES, SERVERS, call, result } = require('./clients');

const KEYS = Array.from({ length: 300 }, (_, at) => `user:${at}`);

/** Stands for a server under another name, and keeps what it is sent. Replies may come late. */
async function tap(context, server, delay = 0) {
  const chunks = [];
  const listener = net.createServer((client) => {
    const behind = net.connect(...server.split(':').reverse());
    client.on('data', (chunk) => chunks.push(chunk)).pipe(behind);
    behind.on('data', (chunk) => setTimeout(() => client.write(chunk), delay));
    for (const socket of [client, behind]) socket.unref().on('error', () => {});
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  context.after(() => void listener.close());
  return { name: `127.0.0.1:${listener.address().port}`, sent: () => Buffer.concat(chunks) };
}

/** A name at which nothing listens. */
async function deadServer() {
  const listener = net.createServer();
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return `127.0.0.1:${port}`;
}

/** What a program prints. It has `client`, and must end by itself. */
async function printed(name, servers, source) {
  const stock = {
    memjs: `require('memjs').Client.create('${servers}', { timeout: 20, logger: { log() {} } })`,
    memcached: `new (require('memcached'))(${JSON.stringify(servers)}, { timeout: 2e4, idle: 1e6 })`,
  };
  const start = `const client = require('anyring/${name}').attach(${stock[name]}, 'ketama');`;
  const options = { cwd: __dirname, timeout: 60_000 };
  return (await promisify(execFile)(process.execPath, ['-e', start + source], options)).stdout;
}

for (const [name, { attached, get, set, add, count }] of Object.entries(LIBRARIES)) {
  test(`${name}: a fraction of a second is rounded up, and harms no other call`, async () => {
    const client = attached(SERVERS.slice(0, 1));
    await Promise.all([set(client, 'lock', 'theirs'), set(client, 'n', 'kept')]);
    const calls = [set(client, 'a', 'delete n', 100.5), set(client, 'b', 'x')];
    assert.deepEqual(await Promise.all([...calls, add(client, 'lock', 'mine')]), [
      true,
      true,
      false,
    ]);
    assert.deepEqual([await get(client, 'a'), await get(client, 'n')], ['delete n', 'kept']);
    await set(client, 'brief', 'v', 0.2);
    while (await get(client, 'brief')) await new Promise((done) => setTimeout(done, 50));
  });

  test(`${name}: a bad argument is refused before a byte is sent`, async (context) => {
    const server = await tap(context, SERVERS[0]);
    const client = attached([server.name]);
    for (const expiry of [Infinity, 2 ** 31, 2 ** 40, '0 0\r\nflush_all', {}]) {
      await assert.rejects(set(client, 'key', 'v', expiry), /expir|lifetime|range/, `${expiry}`);
    }
    for (const amount of [-1, 1.5, NaN, 2 ** 64, 2n ** 64n, '1\r\nflush_all', null]) {
      await assert.rejects(count(client, 'key', amount), /the amount must be/);
    }
    for (const key of ['', 'k'.repeat(251), 'a\ud800']) {
      await assert.rejects(get(client, key), /key/);
      await assert.rejects(set(client, key, 'v'.repeat(1e5)), /key/);
      await assert.rejects(client.anyring.getMany(['good', key]), /key/);
    }
    await assert.rejects(set(client, 'key', undefined), TypeError);
    await assert.rejects(client.anyring.getMany('key'), /must be a list/);
    assert.throws(() => client.get('key', 'callback'), /the callback must be a function/);
    if (name === 'memcached') {
      await assert.rejects(get(client, 'a\r\nflush_all'), /whitespace/);
      await assert.rejects(result(client, 'cas', 'key', 'v', '1 noreply', 0), /cas must be/);
      await assert.rejects(result(client, 'cachedump', server.name, '1\r\n', 0), /slabid/);
    }
    assert.equal(server.sent().length, 0);
    assert.equal(await set(client, 'key', 'v'), true);
  });

  test(`${name}: a refused call among others takes no reply of theirs`, async () => {
    const client = attached(SERVERS);
    await Promise.all(KEYS.map((key) => set(client, key, key)));
    const asked = KEYS.flatMap((key) => [key, '', `${key}\ud800`]);
    const answers = await Promise.all(asked.map((key) => get(client, key).catch(() => 'refused')));
    assert.deepEqual(
      answers,
      KEYS.flatMap((key) => [key, 'refused', 'refused']),
    );
  });

  test(`${name}: calls on one key settle in order, whatever their sizes`, async () => {
    const client = attached(SERVERS);
    const values = KEYS.slice(0, 60).map((key, at) => key.padEnd([1, 20_000, 400_000][at % 3]));
    const settled = [];
    const note = (answer) => settled.push(answer);
    const calls = values.flatMap((value) => [
      call(client, 'set', 'key', value, name === 'memjs' ? {} : 0),
      call(client, 'get', 'key'),
    ]);
    await Promise.all(calls.map((each) => each.then(([, answer]) => note(String(answer)))));
    assert.ok(settled.join() === values.flatMap((value) => [true, value]).join());
  });

  test(`${name}: getMany gives what was found, also beside an error`, async () => {
    const client = attached(SERVERS);
    await Promise.all(KEYS.map((key) => set(client, key, key)));
    const texts = (found) => Array.from(found, ([key, value]) => [key, String(value)]);
    const pairs = KEYS.map((key) => [key, key]);
    assert.deepEqual(texts(await client.anyring.getMany(new Set(['absent', ...KEYS]))), pairs);
    assert.deepEqual(await client.anyring.getMany([]), new Map());

    const dead = await deadServer();
    client.anyring.setServers([...SERVERS, dead]);
    const alive = pairs.filter(([key]) => client.anyring.ring.get(key) !== dead);
    const error = await client.anyring.getMany(KEYS).catch((thrown) => thrown);
    assert.deepEqual([error.code, error.outcomeUnknown], ['ECONNREFUSED', false]);
    assert.equal(`${error.cause.address}:${error.cause.port}`, dead);
    assert.deepEqual(texts(error.found), alive);
  });

  test(`${name}: a failure neither calls back at once, nor starves the loop`, async () => {
    const client = attached([await deadServer()]);
    for (const key of ['key', 'key', '', 'a\ud800']) {
      let isTold = false;
      const told = call(client, 'get', key).then(() => (isTold = true));
      for (let turn = 0; turn < 10; turn++) await null;
      assert.equal(isTold, false);
      await told;
      let hasRung = false;
      setTimeout(() => (hasRung = true), 5);
      while (!hasRung) await assert.rejects(get(client, key));
    }
  });

  test(`${name}: a callback that throws is uncaught, and harms no other`, async () => {
    const source = `let [thrown, told] = [0, 0];
      process.on('uncaughtException', () => thrown++).on('exit', () => console.log(thrown, told));
      for (let at = 0; at < 100; at++) {
        client.get(at % 10 ? 'key' + at : '', () => { told++; throw new Error(); });
      }`;
    assert.equal(await printed(name, SERVERS, source), '100 100\n');
  });

  test(`${name}: only a pending call keeps the process alive`, async (context) => {
    const slow = await tap(context, SERVERS[0], 300);
    const twice = `client.get('a', () => setTimeout(() => client.get('a', (error) => {
      console.log(error?.code ?? 'answered');
    }), 20));`;
    assert.equal(await printed(name, [slow.name], twice), 'answered\n');
    assert.equal(await printed(name, [await deadServer()], twice), 'ECONNREFUSED\n');
    const closed = `client.get('a', () => console.log('answered')); client.${name === 'memjs' ? 'close' : 'end'}();`;
    assert.equal(await printed(name, [slow.name], closed), 'answered\n');
  });
}

test("one turn's reads are one multi-get for each server", async (context) => {
  const servers = await Promise.all(SERVERS.map((server) => tap(context, server)));
  const { attached, get } = LIBRARIES.memcached;
  const client = attached(servers.map(({ name }) => name));
  const read = async (key, at) => {
    for (let count = 0; count < at % 5; count++) await new Promise(process.nextTick);
    return get(client, key);
  };
  // The first turn only opens the connections, which would gather reads by itself.
  await client.anyring.getMany(KEYS);
  await Promise.all(KEYS.map(read));
  for (const { name, sent } of servers) {
    const lines = sent().toString().trim().split('\r\n');
    const own = KEYS.filter((key) => client.anyring.ring.get(key) === name);
    assert.equal(lines.length, 2);
    assert.deepEqual(lines[1].split(' ').slice(1).sort(), own.sort());
  }
});

test("memjs: a value is the caller's to change, and a result the caller's to keep", async () => {
  const client = LIBRARIES.memjs.attached(SERVERS);
  for (const size of [10, 100_000]) {
    const value = Buffer.alloc(size, 'a');
    const stored = client.set('key', value);
    value.fill('b');
    await stored;
    const { value: kept } = await client.get('key');
    for (const key of KEYS) await client.set(key, 'c'.repeat(1000)).then(() => client.get(key));
    assert.ok(kept.equals(Buffer.alloc(size, 'a')));
  }
});

test('memcached: a server is down after as many failures as were allowed', async () => {
  const { attached, get } = LIBRARIES.memcached;
  const dead = await deadServer();
  const client = attached([dead], { failures: 2 });
  const wasUp = [];
  for (let count = 0; count < 3; count++) {
    await assert.rejects(get(client, 'key'));
    wasUp.push(client.anyring.health().get(dead).up);
  }
  assert.deepEqual(wasUp, [true, true, false]);
});

test('memcached: its limits are honoured', async () => {
  const { attached, get, set } = LIBRARIES.memcached;
  const client = attached(SERVERS, { maxKeySize: 5, maxValue: 4, maxQueueSize: 2 });
  await assert.rejects(get(client, 'sixsix'), /maxKeySize/);
  await assert.rejects(set(client, 'key', '日本'), /greater than 4/);
  for (let round = 0; round < 2; round++) {
    const answers = await Promise.all(['a', 'b', 'c'].map((key) => call(client, 'get', key)));
    const errors = answers.map(([error]) => error);
    assert.deepEqual(errors, [undefined, undefined, 'over queue limit']);
  }
  assert.throws(() => client.command(() => ({})), /attached client/);
});
