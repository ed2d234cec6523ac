// What counts as a key.
'use strict';

const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const { test } = require('node:test');

const { Ring } = require('anyring');
const { KEYS, POOL, numbered } = require('./common');

const ring = new Ring(numbered(200), 'ketama');

test('text is its UTF-8, at every length', () => {
  for (const unit of ['k', 'é', '€', '🔑']) {
    const texts = Array.from({ length: 300 }, (_, count) => unit.repeat(count));
    const expected = texts.map((text) => ring.get(Buffer.from(text)));
    assert.deepEqual(
      texts.map((text) => ring.get(text)),
      expected,
    );
    assert.deepEqual(ring.getMany(texts), expected);
    assert.deepEqual(ring.getMany(texts.map((text) => new TextEncoder().encode(text))), expected);
  }
  assert.equal(ring.get(Buffer.from('--key--').subarray(2, 5)), ring.get('key'));
});

test('an integer is its decimal text', () => {
  const integers = [0, -1, 2 ** 53 - 1, 2n ** 64n, 10n ** 60n];
  const expected = integers.map((integer) => ring.get(String(integer)));
  assert.deepEqual(
    [integers.map((key) => ring.get(key)), ring.getMany(integers)],
    [expected, expected],
  );
});

test('jump takes an integer as its 64 bits', () => {
  const jump = new Ring(numbered(17), 'jump');
  assert.equal(jump.get(0xdeadbeef), '16'); // From the tests of dgryski/go-jump.
  assert.equal(jump.get(-1), jump.get(2n ** 64n - 1n));
  assert.throws(() => jump.get(2n ** 64n), /64 bits/);
});

test('other values are refused', () => {
  for (const key of [
    undefined,
    null,
    true,
    1.5,
    2 ** 53,
    {},
    ['k'],
    new Uint16Array(1),
    '\ud800',
  ]) {
    assert.throws(() => ring.get(key), /a key/);
    assert.throws(() => ring.getMany([...KEYS, key]), /a key/);
  }
  // Joined, these two halves would make one whole character.
  assert.throws(() => ring.getMany(['\ud83d', '\udd11']), /surrogate/);
  assert.throws(() => ring.getMany(new Array(2)), /a key/);
  for (const one of ['key', Buffer.from('key')]) assert.throws(() => ring.getMany(one), /a list/);
});

test('a batch takes any iterable of mixed keys', () => {
  const keys = KEYS.map((key, at) => (at < 2000 ? key : [key, Buffer.from(key), at][at % 3]));
  assert.deepEqual(
    ring.getMany(keys.values()),
    keys.map((key) => ring.get(key)),
  );
  assert.deepEqual(ring.indexMany([]), new Uint32Array());
});

test('binary keys spread out', () => {
  const keys = numbered(3000).map((text) => createHash('sha1').update(text).digest());
  const sizes = Array.from(new Ring(POOL, 'ketama').group(keys).values(), ({ length }) => length);
  assert.ok(sizes.length === 5 && sizes.every((size) => size > 400 && size < 800));
});

test('a batch may hold more than one string can', () => {
  const balanced = new Ring(POOL, 'balanced');
  const long = 'k'.repeat(2 ** 20);
  const expected = [balanced.get('k'), ...Array(600).fill(balanced.get(long))];
  assert.deepEqual(balanced.getMany(['k', ...Array(600).fill(long)]), expected);
});

test('a buffer that shrinks or is detached during a batch causes no bad read', () => {
  const batch = (change) => {
    const buffer = new ArrayBuffer(2 ** 20, { maxByteLength: 2 ** 20 });
    const get = () => (change(buffer), 'k');
    return ring.getMany(Object.defineProperty([new Uint8Array(buffer)], 1, { get }));
  };
  assert.deepEqual(
    batch((buffer) => buffer.resize(1)),
    ring.getMany(['\0', 'k']),
  );
  assert.throws(
    () => batch((buffer) => structuredClone(buffer, { transfer: [buffer] })),
    /detached/,
  );
});

test('integers in a batch are placed as single ones are', () => {
  const keys = Array.from({ length: 3000 }, (_, at) => (at % 1100 ? (at - 99) * 2 ** 40 : 7n));
  for (const each of [ring, new Ring(numbered(17), 'jump')]) {
    assert.deepEqual(
      each.getMany(keys),
      keys.map((key) => each.get(key)),
    );
  }
});

test('a key that starts another batch does not disturb the first', () => {
  const get = () => (ring.getMany(KEYS.toReversed()), KEYS[50]);
  assert.deepEqual(ring.getMany(Object.defineProperty([...KEYS], 50, { get })), ring.getMany(KEYS));
});
