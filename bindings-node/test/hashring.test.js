// anyring/hashring against the npm package hashring.
'use strict';

const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const { test } = require('node:test');

const Ours = require('anyring/hashring');
const Theirs = require('hashring');

const SEQUENCES = 100;
const STEPS = 12;

/** A seeded source of choices. */
function chooser(seed) {
  let drawn = 0;
  const below = (n) => createHash('md5').update(`${seed} ${drawn++}`).digest().readUInt32LE() % n;
  const pick = (...choices) => choices[below(choices.length)];
  const several = (most, make) => Array.from({ length: 1 + below(most) }, make);
  const name = () =>
    pick(`10.0.0.${below(9)}:11211`, `10.0.0.${below(9)}:11311`, `é${below(3)}`, `${below(3)}`);
  const weight = () => pick(1, 2, 5, 0, 0.5, 3200, '3', { weight: 1 + below(9) }, {});
  const share = () => (below(12) ? weight() : { vnodes: pick(0, 7, 40, 60), weight: 2 });
  const address = () => ({
    host: pick(`10.0.0.${below(9)}`, '::1'),
    port: pick(11211, 11311, '11211'),
  });
  const servers = () =>
    pick(
      name,
      () => several(8, name),
      () => several(8, () => pick(name, address, address)()),
      () => [...new Set(several(16, name))],
      () => Object.fromEntries(several(8, () => [name(), share()])),
    )();
  const key = () => pick(`user:${below(1e6)}`, `ключ ${below(99)}`, below(1e6), '', 'lone \ud800');
  return { below, pick, several, name, servers, key };
}

function constructorArguments({ pick, servers }) {
  const latin1 = (text) => createHash('sha256').update(text).digest('latin1');
  // It has few values, so that points collide.
  const coarse = (text) => createHash('md5').update(text).digest().subarray(0, 1);
  const options = {
    ...pick({}, {}, { 'vnode count': pick(0, 1, 7, 100, 2.5) }),
    ...pick({}, {}, { replicas: pick(-1, 0, 1, 2, 3, 5, '2') }),
    ...pick({}, {}, { compatibility: pick('hash_ring', 'ketama') }),
    ...pick({}, { 'default port': pick(11211, 11211, '11211', null) }),
    ...pick({}, { 'max cache size': 10 }),
  };
  const algorithm = pick(
    undefined,
    undefined,
    undefined,
    'md5',
    'md5',
    pick('sha1', latin1, coarse),
  );
  return [pick(servers, servers, servers, () => undefined)(), algorithm, options];
}

function change({ pick, name, servers }, ring) {
  const member = () => pick(name(), ...ring.servers.map(({ string }) => string));
  const add = () => ['add', servers()];
  const remove = () => ['remove', pick(member(), [name(), member()])];
  const swap = () => ['swap', member(), pick(name(), member(), 'spare:11211')];
  return pick(add, add, remove, remove, swap, swap, () => [pick('reset', 'continuum', 'end')])();
}

function lookups({ below, pick, several, name, key }, ring) {
  return [
    ...several(30, () => ['get', key()]),
    ...several(6, () => [
      'range',
      key(),
      pick(undefined, 0, 1, 2, 3, 99),
      pick(undefined, true, false),
    ]),
    ...[name(), ...ring.servers.map(({ string }) => string)].map((server) => ['has', server]),
    ...(below(3) ? [] : [['points', several(3, name)]]),
  ];
}

test('every method agrees with hashring through random changes', () => {
  for (let seed = 0; seed < SEQUENCES; seed++) {
    const choices = chooser(seed);
    const given = constructorArguments(choices);
    const [ours, theirs] = [new Ours(...given), new Theirs(...given)];
    for (let step = 0; step < STEPS; step++) {
      for (const [method, ...rest] of lookups(choices, theirs)) {
        const where = `seed ${seed}, step ${step}: ${method}(${JSON.stringify(rest)})`;
        assert.deepEqual(ours[method](...rest), theirs[method](...rest), where);
      }
      for (const property of ['size', 'replicas', 'algorithm', 'vnode', 'defaultport']) {
        assert.equal(ours[property], theirs[property], `seed ${seed}, step ${step}: ${property}`);
      }
      const [method, ...rest] = change(choices, theirs);
      // On its own, hashring's continuum() leaves old answers in the cache.
      if (method === 'continuum') theirs.reset();
      theirs[method](...rest);
      assert.equal(ours[method](...rest), ours);
      assert.deepEqual(ours.servers, theirs.servers, `seed ${seed}, step ${step}: ${method}`);
    }
  }
});

test('equal servers agree at the sizes where hashring rounds down', () => {
  for (const size of [7, 14, 25, 28, 49, 100]) {
    const servers = Array.from({ length: size }, (_, number) => `10.0.0.${number}:11211`);
    const [ours, theirs] = [new Ours(servers), new Theirs(servers)];
    assert.deepEqual(ours.points(), theirs.points());
    for (let key = 0; key < 2000; key++) assert.equal(ours.get(key), theirs.get(key));
  }
});

test('the version and the points are those of hashring, and settings can be changed', () => {
  assert.equal(Ours.version, Theirs.version);
  const [ours, theirs] = [Ours, Theirs].map((HashRing) => {
    const ring = Object.assign(new HashRing(['a', 'b']), { replicas: 3, vnode: 5 });
    return ring.add('c').ring.map((point) => ({ ...point }));
  });
  assert.deepEqual(ours, theirs);
});

test('an object may have a weight, on which hashring crashes', () => {
  const ours = new Ours([{ host: 'a', port: 1, weight: 3 }, 'b:1']);
  assert.deepEqual(ours.points(), new Theirs({ 'a:1': 3, 'b:1': 1 }).points());
});

test('bad input is named, and leaves the ring as it was', () => {
  const ring = new Ours(['a', 'b']);
  assert.throws(() => ring.add({ c: -1 }), /-1/);
  assert.throws(() => ring.add([{ port: 1 }]), /a server must be a string/);
  assert.throws(() => ring.add(new Map([['c', 1]])), /plain object/);
  assert.throws(() => ring.add({ c: { vnodes: 1e9 } }), /more than 67108864 points/);
  assert.throws(() => ring.remove(), /server to remove/);
  assert.deepEqual(ring.range('key').sort(), ['a', 'b']);
  assert.throws(() => new Ours('a', 'crc32'), /Digest method not supported/);
});

test('an ES module gets the class as the default export', async () => {
  assert.equal((await import('anyring/hashring')).default, Ours);
});
