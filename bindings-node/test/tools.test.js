// Diffs, identification and routing, as JavaScript presents them. Their rules are tested in Rust.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { Balancer, Chord, FlowTable, Ring, identify } = require('anyring');
const { KEYS, POOL, numbered } = require('./common');

test('an exact diff', () => {
  const old = new Ring(
    [
      { name: 'a', tokens: [-(2n ** 62n)] },
      { name: 'b', tokens: [0] },
    ],
    'cassandra',
  );
  const diff = old.diff(old.withAdded([{ name: 'c', tokens: [2n ** 62n] }]));
  const flows = [{ from: 'a', to: 'c', share: 0.25 }];
  assert.deepEqual(diff, { moved: 0.25, least: 0.25, needless: 0, exact: true, error: 0, flows });
  assert.deepEqual(diff.ranges, [{ first: 1n, last: 2n ** 62n, from: 'a', to: 'c' }]);
});

test('a sampled diff', () => {
  const diff = new Ring(POOL.slice(0, 4), 'jump').diff(new Ring(POOL, 'jump'));
  assert.ok(!diff.exact && diff.ranges === undefined && Math.abs(diff.moved - 0.2) < diff.error);
});

test('identify', () => {
  const ring = new Ring(POOL, 'php-memcache', { hash: 'fnv' });
  const pairs = KEYS.slice(0, 500).map((key) => [key, ring.get(key)]);
  for (const observed of [pairs, new Map(pairs), Object.fromEntries(pairs)]) {
    const found = identify(observed);
    assert.deepEqual(
      [found.verdict, found[0].ring.equals(ring), found[0].agreement],
      ['identified', true, 1],
    );
  }
  const nothing = identify(
    pairs.map(([key], at) => [key, POOL[at % 5]]),
    POOL,
  );
  assert.deepEqual([nothing.length, nothing.verdict], [0, 'nothing-fits']);
});

test('leases', () => {
  const balancer = new Balancer(new Ring(['a'], 'balanced'));
  const lease = balancer.acquire('k');
  balancer.ring = new Ring(['b'], 'balanced');
  assert.deepEqual([lease.node, Object.fromEntries(balancer.loads())], ['a', { a: 1, b: 0 }]);
  lease[Symbol.dispose]();
  lease.release();
  assert.deepEqual(Object.fromEntries(balancer.loads()), { b: 0 });
  balancer.ring = balancer.ring.withDown(['b']);
  assert.equal(balancer.acquire('k').node, undefined);
});

test('a preference list says who covers for whom', () => {
  const ring = new Ring(POOL, 'ring');
  const [first, second, third] = ring.replicas('k', 3);
  assert.deepEqual(ring.withDown([first]).preferenceList('k', 2), [
    { node: third, covers: first },
    { node: second, covers: undefined },
  ]);
});

test('a flow stays until it is forgotten', () => {
  const table = new FlowTable(new Ring(['a'], 'maglev'), 10);
  assert.equal(table.get('flow'), 'a');
  table.ring = new Ring({ a: 1e-9, b: 1 }, 'rendezvous');
  assert.deepEqual([table.get('flow'), table.size], ['a', 1]);
  table.forget('flow');
  assert.equal(table.get('flow'), 'b');
});

test('a tree path climbs to a child of the origin', () => {
  const ring = new Ring(numbered(14), 'balanced');
  assert.deepEqual(
    ring.treePath('hot', 2, 0).map(({ position }) => position),
    [14, 6, 2],
  );
  assert.ok(ring.treePath('hot', 2).every(({ node }) => ring.has(node)));
});

test('Chord', () => {
  const chord = new Chord([1, 8, 14, 21, 32, 38, 42, 48, 51, 56], 6);
  assert.deepEqual([chord.successor(54), chord.route(8, 54)], [56n, [8n, 42n, 51n, 56n]]);
  assert.deepEqual(chord.fingers(8), [14n, 14n, 14n, 21n, 32n, 42n]);
});
