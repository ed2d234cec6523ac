// What the memcached adapters do without a server. tests/live/node_clients has the rest.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { deflateSync } = require('node:zlib');

const Memcached = require('memcached');
const memjs = require('memjs');

const { PhpValues } = require('../lib/clients/php-values');

const SERVERS = ['127.0.0.1:1', '127.0.0.1:2'];
const adapters = {
  memcached: (settings, servers = SERVERS) => new Memcached(servers, settings),
  memjs: (settings) => memjs.Client.create(SERVERS.join(), settings),
};

for (const [name, create] of Object.entries(adapters)) {
  const { attach } = require(`anyring/${name}`);

  test(`${name}: attach names what is wrong, and leaves the client free`, () => {
    const client = create();
    assert.throws(() => attach({}, 'ketama'), /the client must be/);
    assert.throws(() => attach(client), /scheme/);
    assert.throws(() => attach(client, 'php-memcached'), /libmemcached/);
    assert.throws(() => attach(client, 'ketama', 'fast'), /the options must be an object/);
    assert.throws(() => attach(client, 'ketama', { colour: 'red' }), /colour/);
    assert.throws(() => attach(client, 'ketama', { prefix: 'a:' }), /prefix/);
    assert.throws(() => attach(client, 'ketama', { failover: 'no' }), /failover/);
    assert.throws(() => attach(client, 'ketama', { weights: [1, 2] }), /weights must be/);
    assert.throws(() => attach(client, 'ketama', { weights: { other: 2 } }), /names other/);
    assert.throws(() => attach(client, 'ketama', { weights: { [SERVERS[0]]: -1 } }), /-1/);
    assert.throws(() => attach(client, 'php-memcache', { session: true }), /session/);
    assert.equal(attach(client, 'ketama'), client);
    assert.throws(() => attach(client, 'ketama'), /attached already/);
  });

  test(`${name}: an ES module can import attach by name`, async () => {
    assert.equal((await import(`anyring/${name}`)).attach, attach);
  });
}

test('memcached: settings that would place keys otherwise are refused', () => {
  const { attach } = require('anyring/memcached');
  const settings = {
    remove: true,
    failOverServers: ['127.0.0.1:3'],
    redundancy: 1,
    algorithm: 'sha1',
    compatibility: 'hash_ring',
  };
  for (const [name, value] of Object.entries(settings)) {
    assert.throws(() => attach(adapters.memcached({ [name]: value }), 'ketama'), RegExp(name));
  }
  const uneven = adapters.memcached({}, { [SERVERS[0]]: { vnodes: 9 } });
  assert.throws(() => attach(uneven, 'ketama'), /vnodes/);
  const client = adapters.memcached({ namespace: 'a:' });
  assert.throws(() => attach(client, 'php-memcache', { values: 'php-memcache' }), /memjs/);
  assert.throws(() => attach(client, 'php-memcache', { prefix: 'b:' }), /namespace a:/);
});

test('memcached: a chosen time to give a server up is kept', () => {
  const chosen = { retries: 3, failures: 2, reconnect: 1000 };
  const client = require('anyring/memcached').attach(adapters.memcached(chosen), 'ketama');
  for (const [name, value] of Object.entries(chosen)) assert.equal(client[name], value);
});

test('memjs: options for values are checked', async () => {
  const { attach } = require('anyring/memjs');
  const tryWith = (options, settings) => () => attach(adapters.memjs(settings), 'ketama', options);
  const values = 'php-memcached';
  assert.throws(tryWith({ values: 'php' }), /php-memcache or php-memcached/);
  assert.throws(tryWith({ values }, { serializer: {} }), /serializer/);
  assert.throws(tryWith({ values, maxDecompressedBytes: 0 }), /maxDecompressedBytes/);
  assert.throws(tryWith({ maxDecompressedBytes: 9 }), /needs the option values/);
  await assert.rejects(tryWith({ values })().append('key', 'more'), /append/);
});

test('a value that PHP would not get back is refused', () => {
  const values = new PhpValues('php-memcached');
  const refused = [
    [undefined, /undefined/],
    [new Date(0), /1970/],
    [new Set([1]), /Set/],
    [{ call() {} }, /Function/],
    [new Map([[1.5, 1]]), /key/],
    [2n ** 63n, /64-bit/],
    [[2n ** 63n], /64-bit/],
    [[Infinity], /Infinity/],
    [[1e20], /100000000000000000000/],
    [[Buffer.of(255)], /not UTF-8/],
    ['\ud800', /surrogate/],
  ];
  for (const [value, message] of refused) assert.throws(() => values.encode(value), message);
});

test('a stored value that is not what its flags say is refused', () => {
  const values = new PhpValues('php-memcached', 1000);
  const sized = (size, block) => Buffer.concat([Buffer.from(Uint32Array.of(size).buffer), block]);
  const refused = [
    ['12 apples', 1, /integer/],
    ['', 2, /float/],
    ['yes', 3, /boolean/],
    ['a:2:{i:0;i:1;}', 4, /corrupt/],
    ['s:9:"cut";', 4, /corrupt/],
    ['O:8:"toString":0:{}', 4, /class toString/],
    ['a:1:{i:0;'.repeat(100_000), 4, /corrupt/],
    ['text', 16, /flags, 16,/],
    ['42', 768, /flags, 768,/],
    ['data', 0x90, /zstd.*memcached.compression_type/],
    ['abc', 0x30, /cut short/],
    [sized(5, Buffer.from('noise')), 0x30, /zlib data is corrupt/],
    [sized(5, deflateSync('four')), 0x30, /wrong length/],
    [sized(5, deflateSync(Buffer.alloc(1001))), 0x30, /maxDecompressedBytes/],
    [sized(2 ** 32 - 1, Buffer.of(0, 65)), 0x50, /maxDecompressedBytes/],
    // FastLZ: a short run, a copy from before the start, too much, too little, and level 3.
    [sized(2, Buffer.of(1, 65)), 0x50, /FastLZ/],
    [sized(4, Buffer.of(0, 65, 0x20, 1)), 0x50, /FastLZ/],
    [sized(3, Buffer.of(0, 65, 0x20, 0)), 0x50, /FastLZ/],
    [sized(2, Buffer.of(0, 65)), 0x50, /FastLZ/],
    [sized(1, Buffer.of(0x40, 65)), 0x50, /FastLZ/],
  ];
  for (const [bytes, flags, message] of refused) {
    assert.throws(() => values.decode(Buffer.from(bytes), flags), message);
  }
});

test("an application's own flags and a padded counter are read", () => {
  assert.equal(new PhpValues('php-memcached').decode(Buffer.from('9 '), 0x70001), 9);
});
