// Inputs on which other ring libraries have failed their users.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { Balancer, NO_NODE, Ring } = require('anyring');
const { KEYS, POOL, numbered } = require('./common');

test('libmemcached hashes neither the default port nor the prefix', () => {
  const hosts = POOL.map((name) => name.replace(':11211', ''));
  assert.equal(new Ring(hosts, 'libmemcached').get('user:0:profile'), '127.4.0.3');
  for (const options of [{}, { prefix: 'app:' }]) {
    assert.equal(new Ring(POOL, 'libmemcached', options).get('user:0:profile'), '127.4.0.3:11211');
  }
});

test('needless moves are reported', () => {
  const nodes = POOL.map((name, at) => ({ name, weight: [1, 2, 3, 1, 5][at] }));
  const counts = (scheme) => {
    const old = new Ring(nodes, scheme);
    const grown = old.withAdded(['127.4.0.6:11211']);
    const moves = old.moves(grown, KEYS);
    const needless = moves.filter(({ to }) => old.has(to)).length;
    assert.ok(Math.abs(old.diff(grown).needless - needless / 5000) < 0.015);
    return [moves.length, needless];
  };
  assert.deepEqual(counts('libmemcached'), [826, 378]);
  assert.equal(counts('balanced')[1], 0);
});

test('a shared point leaves no trace after a removal', () => {
  const pair = ['172.31.1.125', '172.31.1.202'];
  for (const [gone, kept] of [pair, pair.toReversed()]) {
    const left = new Ring([...pair, 'c'], 'ketama').withRemoved([gone]);
    // key:3506 hashes just below the one point that both have, and the next point is c's.
    assert.equal(left.get('key:3506'), kept);
    assert.deepEqual(left.shares(), new Ring([kept, 'c'], 'ketama').shares());
  }
});

test('maglev builds one table from all orders', () => {
  const orders = (names) =>
    names.length === 0
      ? [[]]
      : names.flatMap((name, at) => orders(names.toSpliced(at, 1)).map((rest) => [name, ...rest]));
  const tables = orders([...'abcde']).map((order) =>
    new Ring(order, 'maglev').getMany(KEYS).join(),
  );
  assert.deepEqual([tables.length, new Set(tables).size], [120, 1]);
});

test('jump loses a middle node only by marking it down', () => {
  const ring = new Ring(['n0', 'n1', 'n2', 'n3'], 'jump');
  assert.throws(() => ring.withRemoved(['n1']), /withDown/);
  assert.deepEqual(
    new Set(ring.moves(ring.withDown(['n1']), KEYS).map(({ from }) => from)),
    new Set(['n1']),
  );
});

test('a light node, and too many replicas', () => {
  const weights = { a: 1, b: 1000, c: 1000 };
  for (const n of [3, 5, 2 ** 32 - 1]) {
    assert.deepEqual(new Ring(weights, 'balanced').replicas('k', n).sort(), ['a', 'b', 'c']);
  }
  assert.equal(new Ring(weights, 'ketama').shares().get('a'), 0);
});

test('tiny bounded loads', () => {
  const balancer = new Balancer(new Ring(['a'], 'balanced'), 1);
  assert.deepEqual([balancer.acquire('k').node, balancer.acquire('k').node], ['a', 'a']);
  assert.equal(new Set(new Ring(numbered(7), 'balanced').assign(KEYS.slice(0, 5))).size, 5);
  assert.throws(() => new Balancer(balancer.ring, 0.9), RangeError);
});

test('pools that crash the originals', () => {
  for (const [scheme, count] of [
    ['libmemcached', 101],
    ['libmemcached', 1000],
    ['ketama', 118],
  ]) {
    assert.ok(Math.min(...new Ring(numbered(count), scheme).shares().values()) > 0);
  }
});

test('no server', () => {
  const allDown = new Ring(POOL, 'ketama').withDown(POOL);
  for (const ring of [new Ring([], 'ketama'), allDown]) {
    assert.deepEqual(
      [ring.get('k'), ring.getMany(['k']), ring.indexMany(['k'])[0]],
      [undefined, [undefined], NO_NODE],
    );
    assert.deepEqual([ring.replicas('k', 2), ring.group(['k'])], [[], new Map()]);
  }
  assert.equal(allDown.withDown(POOL.slice(1)).get('k'), POOL[0]);
});

test('long names that differ in the last byte', () => {
  assert.equal(
    new Ring(
      ['a', 'b'].map((last) => 'x'.repeat(252) + last),
      'ketama',
    ).group(KEYS).size,
    2,
  );
});

test('special words are ordinary text', () => {
  const words = ['constructor', '__proto__', 'toString'];
  const ring = new Ring(words, 'ketama');
  assert.deepEqual([...ring.shares().keys()], words);
  assert.deepEqual([...ring.group(words).values()].flat().sort(), words.toSorted());
  assert.deepEqual([...new Balancer(ring).loads().keys()], words);
});

test('lopsided settings show in the shares', () => {
  const ring = new Ring(POOL.slice(0, 4), 'twemproxy', { hash: 'crc32' });
  assert.ok(Math.max(...ring.shares().values()) > 0.99);
});

test('a huge weight', () => {
  assert.throws(() => new Ring({ a: 1e9 }, 'php-memcache'), /limit/);
  assert.equal(new Ring({ a: 1e9 }, 'ketama').get('k'), 'a');
});

test('adding a present name says how to change a weight', () => {
  assert.throws(() => new Ring(POOL, 'ketama').withAdded([POOL[0]]), /withWeight/);
});
