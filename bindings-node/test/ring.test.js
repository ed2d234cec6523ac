// Building rings, their attributes, and what is refused.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { inspect } = require('node:util');

const { Balancer, Chord, FlowTable, Ring, schemes } = require('anyring');
const { KEYS, POOL } = require('./common');

test('a configuration names its scheme, and `pool` chooses within it', () => {
  const text = 'upstream app { server a; } upstream cache { hash $uri consistent; server b; }';
  assert.ok(Ring.parse(text, null, { pool: 'cache' }).equals(new Ring(['b'], 'nginx')));
  assert.throws(() => Ring.parse(text), /from app, cache/);
});

test('nodes come in several forms', () => {
  const ring = new Ring([{ name: 'a', weight: 2 }, 'b'], 'ketama');
  for (const other of [
    new Ring({ a: 2, b: 1 }, 'ketama'),
    new Ring(new Map(Object.entries({ a: 2, b: 1 })), 'ketama'),
    new Ring(ring.nodes.values(), 'ketama'),
    Ring.parse('\ufeffa 2\r\n\r\nb\r\n', 'ketama'),
    Ring.parse(JSON.stringify(ring)),
  ]) {
    assert.ok(ring.equals(other));
  }
  assert.ok(!ring.equals(ring.withWeight('a', 3)) && !ring.equals('a'));
});

test('attributes, which cannot be changed', () => {
  const nodes = [
    { name: 'a', weight: 2, alias: 's1' },
    { name: 'b', weight: 1 },
  ];
  const ring = new Ring(nodes, 'twemproxy', { hashTag: '{}' }).withDown(['b']);
  assert.deepEqual([ring.nodes, ring.scheme, ring.down], [nodes, 'twemproxy', ['b']]);
  assert.deepEqual(ring.options, { hash: 'fnv1a_64', hashTag: '{}', unsignedChar: false });
  assert.deepEqual(
    [ring.size, [...ring], ring.has('a'), ring.has('s1')],
    [2, ['a', 'b'], true, false],
  );
  assert.throws(() => (ring.nodes[0].weight = 3), TypeError);
  assert.throws(() => ring.names.pop(), TypeError);
  assert.deepEqual(
    new Ring([{ name: 'a', tokens: [-(2n ** 63n), 5] }], 'cassandra').nodes[0].tokens,
    [-(2n ** 63n), 5n],
  );
});

test('schemes list options that work', () => {
  for (const { name, options } of schemes()) {
    const defaults = Object.fromEntries(
      Object.values(options).map((each) => [each.name, each.default ?? 1]),
    );
    assert.deepEqual(new Ring([], name, defaults).options, defaults);
  }
});

test('group keeps the keys and their order', () => {
  const ring = new Ring(POOL, 'php-memcache');
  const keys = [...KEYS, Buffer.from('bytes'), 7, KEYS[0]];
  const expected = POOL.map((name) => [name, keys.filter((key) => ring.get(key) === name)]);
  assert.deepEqual(ring.group([...keys, ''].values()), new Map(expected));
});

test('bad input is refused by name', () => {
  const ring = new Ring(POOL, 'ketama');
  function* endless() {
    for (let number = 0; ; number++) yield String(number);
  }
  for (const [build, name, message] of [
    [() => new Ring(POOL), 'RangeError', /no default/],
    [() => new Ring(POOL, 'php-memcached'), 'RangeError', /OPT_LIBKETAMA_COMPATIBLE/],
    [() => new Ring('a,b', 'ketama'), 'TypeError', /must be a list/],
    [() => new Ring([{ name: 'a', wieght: 2 }], 'ketama'), 'TypeError', /wieght/],
    [() => new Ring({ a: '2' }, 'ketama'), 'TypeError', /'2'/],
    [() => new Ring({ a: undefined }, 'ketama'), 'TypeError', /weight/],
    [() => new Ring(ring, 'balanced'), 'TypeError', /Ring's `nodes`/],
    [() => ring.assign(KEYS, { facter: 2 }), 'TypeError', /facter/],
    [() => new Ring({ a: NaN }, 'balanced'), 'RangeError', /NaN/],
    [() => new Ring({ a: -1 }, 'ketama'), 'RangeError', /-1/],
    [() => new Ring(['a\0b'], 'ketama'), 'RangeError', /NUL/],
    [() => new Ring(['\ud800'], 'ketama'), 'RangeError', /surrogate/],
    [() => new Ring(POOL, 'twemproxy', { tag: '{}' }), 'RangeError', /`hashTag`/],
    [() => new Ring(POOL, 'ring', { vnodes: 1.5 }), 'RangeError', /1\.5/],
    [() => new Ring(POOL, 'ring', { vnodes: 2 ** 26 }), 'RangeError', /limit/],
    [() => new Ring(['x'.repeat(1025)], 'ketama'), 'RangeError', /1024/],
    [() => new Ring(endless(), 'jump'), 'RangeError', /65535/],
    [() => ring.withDown(POOL[0]), 'TypeError', /must be a list/],
    [() => ring.withDown(['stranger']), 'RangeError', /stranger/],
    [() => ring.replicas('k', -1), 'RangeError', /-1/],
    [() => ring.replicas('k', 1.5), 'RangeError', /1\.5/],
    [() => ring.diff({}), 'TypeError', /a Ring/],
  ]) {
    assert.throws(build, { name, message });
  }
});

test('a changed ring has the right names', () => {
  const changed = new Ring(POOL, 'ketama').withAdded(['né']).withRemoved(POOL.slice(1, 3));
  assert.deepEqual(changed.withDown(['né']).names, [POOL[0], ...POOL.slice(3), 'né']);
  assert.deepEqual(changed.getMany(KEYS), new Ring(changed.names, 'ketama').getMany(KEYS));
});

test('cloning is an error that says what to do', () => {
  const ring = new Ring(POOL, 'ketama');
  const balancer = new Balancer(ring);
  const others = [balancer, balancer.acquire('k'), new FlowTable(ring, 1), new Chord([1], 3)];
  for (const value of [ring, { ring }, ...others]) {
    assert.throws(() => structuredClone(value), { name: 'DataCloneError', message: /toJson/ });
  }
});

test('a password is never shown', () => {
  const long = `redis://app:${'sesame'.repeat(50)}@a.test`;
  for (const name of [long, 'tcp://b.test?auth=sesame', 'app:open sesame@c.test']) {
    const ring = new Ring([name], 'ketama');
    const lease = new Balancer(ring).acquire('k');
    assert.equal(lease.node, name);
    assert.doesNotMatch(inspect([ring, ring.withDown([name]), lease]), /sesame/);
    for (const nodes of [
      name,
      { [name]: '2' },
      [[name, 1]],
      [{ name, wieght: 1 }],
      [`${name}\0`],
    ]) {
      assert.throws(
        () => new Ring(nodes, 'ketama'),
        ({ message }) => /must|unknown|NUL/.test(message) && !message.includes('sesame'),
      );
    }
  }
});
