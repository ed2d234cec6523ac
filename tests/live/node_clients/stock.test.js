// An attached client beside the stock one, each on a server of its own.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { LIBRARIES, SERVERS, call, result } = require('./clients');

const { memcached, memjs } = LIBRARIES;
const [OURS, THEIRS] = SERVERS;
const VALUES = ['', 'Zoë 日本', 'a\r\nb\nc\r', 'back\\\nslash\\', 'END', 'x'.repeat(70_000)];
const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

async function pair(library, settings) {
  const clients = [library.attached([OURS], settings), library.stock([THEIRS], settings)];
  for (const client of clients) await result(client, 'flush');
  return clients;
}

/** The bytes, the flags, and whether it expires, as a server has them. */
async function stored(server, key) {
  const socket = require('node:net').connect(...server.split(':').reverse());
  socket.end(`mg ${key} v f t\r\n`);
  const reply = Buffer.concat(await socket.toArray()).toString('latin1');
  return reply.replace(/ t(\d)\d\d\r\n/, ' t$1xx\r\n');
}

/** Callbacks differ in how many nulls they end with. */
const plain = (answer) =>
  answer.slice(0, answer.findLastIndex((each) => each !== null) + 1).map(withoutStack);
const withoutStack = (each) => (each instanceof Error ? { ...each, message: each.message } : each);

async function compare([ours, theirs], calls, prefix = '') {
  for (const [method, key, ...rest] of calls) {
    const what = `${method} ${key}`;
    const expected = plain(await call(theirs, method, key, ...rest));
    assert.deepEqual(plain(await call(ours, method, key, ...rest)), expected, what);
    if (typeof key !== 'string') continue;
    assert.equal(await stored(OURS, prefix + key), await stored(THEIRS, prefix + key), what);
  }
}

const MEMJS_CALLS = [
  ...[...VALUES, BYTES, [1, 2], Uint8Array.of(3)].flatMap((value) => [
    ['set', 'key', value, {}],
    ['get', 'key'],
  ]),
  ['get', 'absent'],
  ['set', Buffer.of(0xff, 0x20), 'bytes', {}],
  ['get', Buffer.of(0xff, 0x20)],
  ['set', 'brief', 'b', { expires: 250 }],
  ['set', 'brief', 'b', { expires: '350' }],
  ['touch', 'brief', 450],
  ['touch', 'brief', 0],
  ['touch', 'absent', 450],
  ...['add', 'add', 'replace'].map((method, at) => [method, 'new', `v${at}`, {}]),
  ['replace', 'absent', 'v', {}],
  ['append', 'new', '!'],
  ['append', 'absent', '!'],
  ['increment', 'count', 2, { initial: 7, expires: 250 }],
  ['increment', 'count', 2, {}],
  ['decrement', 'count', 100, {}],
  ['decrement', 'zero', 1, {}],
  ['increment', 'absent', 1, { expires: 0xffffffff }],
  ['increment', 'new', 1, {}],
  ['set', 'huge', 'x'.repeat(2 ** 21), {}],
  ['delete', 'new'],
  ['delete', 'new'],
];

test('memjs: callbacks and stored items are the same', async () => {
  await compare(await pair(memjs), MEMJS_CALLS);
  await compare(await pair(memjs, { expires: 550 }), MEMJS_CALLS);
});

test('memjs: promises are the same', async () => {
  const [ours, theirs] = await pair(memjs);
  for (const [method, ...rest] of MEMJS_CALLS) {
    const settled = (client) => client[method](...rest).catch(withoutStack);
    assert.deepEqual(await settled(ours), await settled(theirs), `${method} ${rest[0]}`);
  }
  assert.deepEqual(await ours.flush(), { [OURS]: true });
});

test('memjs: a serializer is given the same, and may set flags', async () => {
  const serializer = {
    serialize(opcode, value, extras) {
      if (extras) extras.writeUInt32BE(0x80000000 + opcode);
      return { value: JSON.stringify([opcode, value, extras]), extras };
    },
    deserialize: (opcode, value, extras) => ({ value: [opcode, String(value)], extras }),
  };
  await compare(await pair(memjs, { serializer }), [
    ...['add', 'set', 'replace'].map((method) => [method, 'key', { a: 1 }, { expires: 250 }]),
    ['append', 'key', 5],
    ['get', 'key'],
    ['get', 'absent'],
  ]);
});

test('memjs: the older arguments work', async () => {
  for (const client of await pair(memjs)) {
    await new Promise((done) => client.set('key', 'v', done, 250));
    await new Promise((done) => client.increment('count', 1, done, 350, 9));
  }
  for (const key of ['key', 'count']) {
    assert.equal(await stored(OURS, key), await stored(THEIRS, key));
  }
});

test('memjs: statistics have the same names', async () => {
  const [ours, theirs] = await pair(memjs);
  for (const [method, ...rest] of [['stats'], ['statsWithKey', 'settings'], ['resetStats']]) {
    const [error, name, all] = await call(ours, method, ...rest);
    const [, , expected] = await call(theirs, method, ...rest);
    assert.deepEqual([error, name, Object.keys(all)], [null, OURS, Object.keys(expected)]);
  }
});

const OWN_VALUES = [...VALUES, BYTES, 0, -1.5, 1e21, NaN, true, null, { a: ['\n', 1] }];

for (const namespace of ['', 'shop:']) {
  test(`memcached: callbacks and stored items are the same, under "${namespace}"`, async () => {
    const calls = [
      ...OWN_VALUES.flatMap((value) => [
        ['set', 'key', value, 0],
        ['get', 'key'],
      ]),
      ['get', 'absent'],
      ['gets', 'absent'],
      ['set', 7, 'seven', 250],
      ['touch', '7', 450],
      ['touch', 'absent', 450],
      ['set', 'gone', 'v', -1],
      ...['add', 'add', 'replace'].map((method, at) => [method, 'new', `v${at}`, 0]),
      ['replace', 'absent', 'v', 0],
      ...['append', 'prepend'].flatMap((method) => [
        [method, 'new', `${method}\n`],
        [method, 'absent', '!'],
      ]),
      ['getMulti', ['key', 7, 'absent', 'new', 'key']],
      ['get', ['absent']],
      ['set', 'count', 7, 0],
      ...['incr', 'increment', 'decr', 'decrement'].map((method, at) => [method, 'count', at]),
      ['incr', 'absent', 1],
      ['incr', 'new', 1],
      ['cas', 'new', 'v', '999999', 0],
      ['cas', 'absent', 'v', '1', 0],
      ['del', 'new'],
      ['delete', 'new'],
    ];
    await compare(await pair(memcached, { namespace }), calls, namespace);
  });
}

test('memcached: each reads what the other stored, with its token', async () => {
  const settings = { namespace: 'shop:' };
  const [ours, theirs] = [memcached.attached([OURS], settings), memcached.stock([OURS], settings)];
  for (const value of OWN_VALUES) {
    await result(theirs, 'set', 'key', value, 0);
    const read = await result(ours, 'gets', 'key');
    assert.deepEqual(read, await result(theirs, 'gets', 'key'));
    assert.equal(await result(ours, 'cas', 'key', value, read.cas, 0), true);
    assert.deepEqual(await result(theirs, 'get', 'key'), value);
  }
});

test("memcached: a server's own commands give the same shapes", async () => {
  const [ours, theirs] = [memcached.attached([OURS]), memcached.stock([OURS])];
  const shape = (value) =>
    JSON.stringify(value, (_, each) => (typeof each === 'number' ? 0 : each)).replace(/\d/g, '0');
  for (const method of ['version', 'stats', 'settings', 'slabs', 'items', 'flush']) {
    assert.equal(shape(await call(ours, method)), shape(await call(theirs, method)), method);
  }
  assert.deepEqual(await call(ours, 'version'), await call(theirs, 'version'));
  // A dump lists only items that have grown cold, so wait for each to be listed.
  for (const count of [1, 2]) {
    await result(ours, 'set', `key${count}`, 'v', 0);
    let expected;
    do expected = await result(theirs, 'cachedump', OURS, 1, 0);
    while ([expected ?? []].flat().filter(({ key }) => /^key\d/.test(key)).length < count);
    assert.deepEqual(await result(ours, 'cachedump', OURS, 1, 0), expected);
  }
});

test('gat and gats read a value, and give it another expiry', async () => {
  const [binary, text] = [memjs.attached([OURS]), memcached.attached([OURS])];
  await binary.set('key', 'v');
  const { cas } = await result(memcached.stock([OURS]), 'gets', 'key');
  const found = { value: Buffer.from('v'), flags: Buffer.alloc(4) };
  const reads = [
    [(seconds) => binary.gat('key', seconds), found],
    [(seconds) => binary.gats('key', seconds), { ...found, cas }],
    [(seconds) => result(text, 'gat', 'key', seconds), 'v'],
    [(seconds) => result(text, 'gats', 'key', seconds), { key: 'v', cas }],
  ];
  for (const [at, [read, expected]] of reads.entries()) {
    assert.deepEqual(await read(100 * at + 150), expected);
    assert.equal(await stored(OURS, 'key'), `VA 1 f0 t${at + 1}xx\r\nv\r\n`);
  }
  assert.deepEqual(await binary.gats('absent', 9), { value: null, flags: null, cas: null });
  assert.equal(await result(text, 'gats', 'absent', 9), undefined);
});
