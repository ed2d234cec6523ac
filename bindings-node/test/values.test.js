// PHP's values, with no server. tests/live has real PHP read what is written.
'use strict';

const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const { test } = require('node:test');
const { deflateSync } = require('node:zlib');

const values = require('anyring/values');

const { records } = require('../../tests/values/records.json');

const { PhpCustom, PhpEnum, PhpMemcache, PhpMemcached, PhpObject, PhpRedis } = values;
const php = new PhpRedis({ serializer: 'php' });
const read = (text) => php.deserialize('key', Buffer.from(text, 'latin1'));
const written = (value) => php.serialize('key', value).data.toString('latin1');

/** As tests/values has it, but with floats as plain numbers. */
function notation(value, around = []) {
  if (around.includes(value)) return { $cycle: around.length - around.indexOf(value) };
  const inner = (item) => notation(item, [...around, value]);
  const pairs = (entries) => Array.from(entries, (pair) => pair.map(inner));
  if (typeof value === 'bigint') return { $int: String(value) };
  if (typeof value === 'string' || Buffer.isBuffer(value)) {
    const length = Buffer.byteLength(value);
    if (length > 600) return { $sha256: createHash('sha256').update(value).digest('hex'), length };
    return typeof value === 'string' ? value : { $bytes: value.toString('base64') };
  }
  if (value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof PhpObject)
    return { $object: value.className, members: pairs(value.members) };
  if (value instanceof PhpEnum) return { $enum: value.className, case: value.case };
  if (value instanceof PhpCustom) return { $custom: value.className, data: inner(value.data) };
  const entries = pairs(value instanceof Map ? value : Object.entries(value));
  return entries.length > 0 ? { $map: entries } : [];
}

function withPlainFloats(expected) {
  const revive = (_, item) =>
    item?.$float ? Number(item.$float.replace('INF', 'Infinity')) : item;
  return JSON.parse(JSON.stringify(expected), revive);
}

function codecOf({ writer, settings: { serializer, compression, serialize_handler: handler } }) {
  if (writer === 'session') return new values.PhpValues(writer, { serializer: handler });
  if (writer === 'phpredis') return new PhpRedis({ serializer, compression });
  return writer === 'php-memcache' ? new PhpMemcache() : new PhpMemcached({ serializer });
}

test('every record is read, and survives being written', () => {
  assert.equal(records.length, 313);
  for (const record of records) {
    const [codec, data] = [codecOf(record), Buffer.from(record.base64, 'base64')];
    const title = `${record.writer} ${JSON.stringify(record.settings)} ${record.name}`;
    if (record.malformed) {
      assert.throws(() => codec.deserialize('key', data, record.flags), /the key key/, title);
      continue;
    }
    const expected = withPlainFloats(record.php_misreads ? record.written : record.value);
    const value = codec.deserialize('key', data, record.flags);
    assert.deepEqual(notation(value), expected, title);
    // With no array around it, a whole float goes back as an integer.
    if (Object.is(value, -0)) continue;
    const stored = codec.serialize('key', value);
    assert.deepEqual(
      notation(codec.deserialize('key', stored.data, stored.flags)),
      expected,
      title,
    );
  }
});

test('serialize is written back byte for byte', () => {
  const texts = records.filter(({ flags }) => flags === 4).map(({ base64 }) => atob(base64));
  assert.ok(texts.length > 30);
  // PHP spells an exponent in its own way, and reads ours.
  for (const text of texts.filter((each) => !each.includes('E+'))) {
    assert.equal(written(read(text)), text);
  }
});

test('a whole float stays one until it is replaced', () => {
  const item = read('a:3:{s:1:"a";d:10;s:1:"b";d:-0;s:1:"c";d:2;}');
  assert.deepEqual(item, { a: 10, b: -0, c: 2 });
  item.c = 3;
  assert.equal(written(item), 'a:3:{s:1:"a";d:10;s:1:"b";d:-0;s:1:"c";i:3;}');
  const list = read('a:3:{i:0;i:1;i:1;d:1;i:2;d:2;}');
  assert.equal(written(list), 'a:3:{i:0;i:1;i:1;d:1;i:2;d:2;}');
  list.splice(0, 2, 7);
  assert.equal(written(list), 'a:2:{i:0;i:7;i:1;d:2;}');
});

test('members answer to their plain names', () => {
  const text = 'O:1:"B":3:{s:5:"\0A\0id";i:1;s:5:"\0B\0id";i:2;s:7:"\0*\0role";s:1:"r";}';
  const user = read(text);
  assert.deepEqual([user.id, user.members.get('role'), user.members.get('\0A\0id')], [2, 'r', 1]);
  assert.equal(user.ole, undefined);
  user.id += 1;
  user.members.set('role', 'w');
  assert.equal(written(user), text.replace('i:2', 'i:3').replace('"r"', '"w"'));
  assert.throws(() => (user.members.role = 'lost'), TypeError);
  assert.equal(written(new PhpObject('A', { a: 1 })), 'O:1:"A":1:{s:1:"a";i:1;}');
});

test('special words are ordinary keys', () => {
  const text = 'a:2:{s:9:"__proto__";a:1:{s:5:"admin";b:1;}s:11:"constructor";i:1;}';
  const value = read(text);
  assert.deepEqual([value.admin, Object.keys(value)], [undefined, ['__proto__', 'constructor']]);
  assert.equal(written(value), text);
  assert.equal(read('O:1:"A":1:{s:9:"__proto__";i:1;}').members.get('__proto__'), 1);
});

test('an array in two places is two arrays, unless PHP had a reference', () => {
  const data = Buffer.from('\0\0\0\x02\x14\x02\x11\x04tags\x14\0\x11\x05roles\x01\x01', 'latin1');
  const value = new PhpMemcached().deserialize('key', data, 5);
  value.roles.push('admin');
  assert.deepEqual(value, { tags: [], roles: ['admin'] });
  assert.equal(written([value.tags, value.tags]), 'a:2:{i:0;a:0:{}i:1;a:0:{}}');
  const shared = read('a:2:{i:0;a:0:{}i:1;R:2;}');
  shared[0].push(1);
  assert.equal(written(shared), 'a:2:{i:0;a:1:{i:0;i:1;}i:1;R:2;}');
});

test('deep and large values are read and written', () => {
  const deep = `${'a:1:{i:0;'.repeat(4096)}N;${'}'.repeat(4096)}`;
  assert.equal(written(read(deep)), deep);
  assert.throws(() => written([read(deep)]), /4096/);
  const large = Array.from({ length: 50_000 }, (_, id) => ({ id: -id * 1e6 - 1, name: `é${id}` }));
  assert.deepEqual(read(written(large)), large);
});

test('a getter may write a value of its own', () => {
  const outer = { a: 'x', inner: {} };
  Object.defineProperty(outer.inner, 'b', { enumerable: true, get: () => written([1]) });
  assert.deepEqual(read(written(outer)), { a: 'x', inner: { b: 'a:1:{i:0;i:1;}' } });
});

test('a value that PHP would not get back is refused', () => {
  const refused = [
    [undefined, /undefined/],
    [new Array(2), /undefined/],
    [new Date(0), /1970/],
    [new Set([1]), /Set/],
    [{ call() {} }, /Function/],
    [new Map([[1.5, 1]]), /key/],
    [new Map().set(7, 'a').set('7', 'b'), /one key to PHP/],
    [2n ** 63n, /64-bit/],
    [[2n ** 63n], /64-bit/],
    ['\ud800', /surrogate/],
  ];
  for (const [value, message] of refused) assert.throws(() => written(value), message);
});

test('a stored value that is not what its flags say is refused', () => {
  const codec = new PhpMemcached({ maxDecompressedBytes: 1000 });
  const sized = (size, block) => Buffer.concat([Buffer.from(Uint32Array.of(size).buffer), block]);
  const refused = [
    ['12 apples', 1, /integer/],
    ['', 2, /float/],
    ['yes', 3, /boolean/],
    ['s:9:"cut";', 4, /corrupt/],
    ['text', 16, /flags, 16,/],
    ['42', 768, /flags, 768,/],
    ['abc', 0x30, /cut short/],
    [sized(5, Buffer.from('noise')), 0x30, /zlib data is corrupt/],
    [sized(5, deflateSync('four')), 0x30, /size that it states/],
    [sized(5, deflateSync(Buffer.alloc(1001))), 0x30, /maxDecompressedBytes, which is 1000/],
    [sized(2 ** 32 - 1, Buffer.of(0, 65)), 0x50, /maxDecompressedBytes/],
    // FastLZ: a short run, a copy from before the start, too much, too little, and level 3.
    [sized(2, Buffer.of(1, 65)), 0x50, /FastLZ/],
    [sized(4, Buffer.of(0, 65, 0x20, 1)), 0x50, /FastLZ/],
    [sized(3, Buffer.of(0, 65, 0x20, 0)), 0x50, /FastLZ/],
    [sized(2, Buffer.of(0, 65)), 0x50, /FastLZ/],
    [sized(1, Buffer.of(0x40, 65)), 0x50, /FastLZ/],
  ];
  for (const [bytes, flags, message] of refused) {
    const expected = { name: 'UnreadableValueError', message };
    assert.throws(() => codec.deserialize('key', Buffer.from(bytes), flags), expected);
  }
  const slow = deflateSync('i:'.repeat(500_000));
  assert.throws(() => new PhpMemcache().deserialize('key', slow, 3), /at byte 2/);
});

test("an application's own flags and a padded counter are read", () => {
  assert.equal(new PhpMemcached().deserialize('key', Buffer.from('9 '), 0x70001), 9);
});

test('rows keep their own keys, from one value to the next', () => {
  const values = new PhpMemcached();
  const wide = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`k${at}`, { é: at }]));
  const rows = [{ a: 1, b: 2 }, { a: 3, c: 4 }, { b: 5, a: { a: 6 } }, wide, { ...wide }];
  for (const value of [rows, rows.toReversed(), ['shift', ...rows]]) {
    const { data, flags } = values.serialize('k', value);
    assert.deepEqual(values.deserialize('k', data, flags), value);
  }
});
