// What the memcached adapters do without a server. tests/live/node_clients has the rest.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const Memcached = require('memcached');
const memjs = require('memjs');
const { Ring } = require('anyring');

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
    assert.throws(() => attach(client, 'ketama', { prefix: 7 }), /prefix/);
    assert.throws(() => attach(client, 'ketama', { deadTimeout: -1 }), /-1/);
    assert.throws(() => attach(client, 'ketama', { failover: 'no' }), /failover/);
    assert.throws(() => attach(client, 'ketama', { weights: [1, 2] }), /weights must be/);
    assert.throws(() => attach(client, 'ketama', { weights: { other: 2 } }), /names other/);
    assert.throws(() => attach(client, 'ketama', { weights: { [SERVERS[0]]: -1 } }), /-1/);
    assert.throws(() => attach(client, 'php-memcache', { session: true }), /session/);
    assert.throws(() => attach(client, 'ketama', { values: 'php' }), /php-memcached/);
    assert.throws(() => attach(client, 'ketama', { tls: 'yes' }), /tls must be/);
    assert.throws(() => attach(client, 'ketama', { tls: { port: 1 } }), /tls.port/);
    assert.throws(() => attach(client, 'ketama', { tls: { key: 'no key' } }), /DECODER|PEM/);
    assert.throws(() => attach(client, 'ketama', { password: 'sesame' }), /needs both/);
    const login = { username: 'ann', password: 12345 };
    assert.throws(() => attach(client, 'ketama', login), /^TypeError: \D+ must be strings$/);
    assert.equal(attach(client, 'ketama'), client);
    assert.throws(() => attach(client, 'ketama'), /attached already/);
  });

  test(`${name}: setServers takes a list, weights or a ring, and nothing that cannot serve`, () => {
    const { anyring } = attach(create(), 'ketama');
    const weights = { '127.0.0.1:3': 2, '127.0.0.1:4': 1 };
    for (const servers of [
      weights,
      new Map(Object.entries(weights)),
      new Ring(weights, 'ketama'),
    ]) {
      anyring.setServers(SERVERS);
      assert.deepEqual([...anyring.health().keys()], SERVERS);
      anyring.setServers(servers);
      assert.ok(anyring.ring.equals(new Ring(weights, 'ketama')));
    }
    assert.throws(() => anyring.setServers([]), /at least one server/);
    const prefixed = new Ring(SERVERS, 'php-memcache', { prefix: 'app:' });
    assert.throws(() => anyring.setServers(SERVERS, { previous: prefixed }), /same `?prefix/);
    assert.throws(() => anyring.setServers(SERVERS, { before: SERVERS }), /only previous/);
    assert.throws(() => anyring.setServers(new Ring(['a b'], 'ketama')), /not host/);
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
  assert.throws(() => attach(client, 'php-memcache', { prefix: 'b:' }), /namespace a:/);
});

test('memjs: a choice of servers of its own is refused', () => {
  const client = Object.assign(adapters.memjs(), { getServer: () => 0 });
  assert.throws(() => require('anyring/memjs').attach(client, 'ketama'), /getServer/);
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
