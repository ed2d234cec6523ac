// PHP's types as JavaScript's, each the plainest that holds the value exactly.
'use strict';

const { isUtf8 } = require('node:buffer');
const { isUint8Array } = require('node:util').types;

const check = require('../arguments');

/** @param {Buffer} bytes */
function readString(bytes) {
  return isUtf8(bytes) ? bytes.toString() : Buffer.from(bytes);
}

/** @param {string} text */
function readInteger(text) {
  // memcached pads a counter with spaces when it gets shorter.
  if (!/^-?\d{1,20} *$/.test(text)) throw new RangeError('it is marked as an integer but is none');
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

/** @param {string} text */
function readFloat(text) {
  if (/^-?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^(-?nan|-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)? *)$/i.test(text)) return Number(text);
  throw new RangeError('it is marked as a float but is none');
}

/** @param {string} text */
function readBoolean(text) {
  if (!/^[01]?$/.test(text)) throw new RangeError('it is marked as a boolean but is none');
  return text === '1';
}

/** @param {bigint} integer */
function fitsPhp(integer) {
  if (BigInt.asIntN(64, integer) === integer) return integer;
  throw new RangeError(`${integer} does not fit in PHP's 64-bit integers`);
}

/**
 * Rewrites every string and number as a string that starts with its type. Left to itself,
 * php-serialize loses the order of integer keys, the key __proto__, -0, INF and NAN.
 * @param {string} text
 */
function tagScalars(text) {
  const scalar = /s:(\d+):"|([id]:[^;]*);/g;
  let [tagged, copied] = ['', 0];
  for (let match; (match = scalar.exec(text));) {
    const [, length, number] = match;
    tagged += text.slice(copied, match.index);
    tagged += length ? `s:${Number(length) + 2}:"s:` : `s:${number.length}:"${number}";`;
    copied = scalar.lastIndex;
    scalar.lastIndex += Number(length ?? 0);
  }
  return tagged + text.slice(copied);
}

/** @param {unknown} item @returns {unknown} */
function untag(item) {
  if (typeof item === 'string') {
    const content = item.slice(2);
    if (item[0] === 's') return readString(Buffer.from(content, 'latin1'));
    return item[0] === 'i' ? readInteger(content) : readFloat(content);
  }
  if (typeof item !== 'object' || item === null) return item;
  /** @type {[unknown, unknown][]} */
  const entries = Object.entries(item).map(([key, value]) => [untag(key), untag(value)]);
  if (entries.every(([key], index) => key === index)) return entries.map(([, value]) => value);
  // An object would put integer keys in ascending order.
  const allText = entries.every(([key]) => typeof key === 'string');
  return allText ? Object.fromEntries(entries) : new Map(entries);
}

/** @param {Buffer} bytes What PHP's `serialize` wrote. */
function unserialize(bytes) {
  const tagged = Buffer.from(tagScalars(bytes.toString('latin1')), 'latin1');
  const noClasses = Object.create(null);
  try {
    return untag(require('php-serialize').unserialize(tagged, noClasses, { encoding: 'latin1' }));
  } catch (cause) {
    const [, name] = /^Class (.*) not found/.exec(/** @type {Error} */ (cause).message) ?? [];
    const what = name
      ? `a PHP object of class ${name}`
      : 'a PHP enum or reference, or corrupt data';
    throw new RangeError(`it holds ${what}: have PHP store plain arrays and scalars`, { cause });
  }
}

/**
 * The value in the types that php-serialize writes exactly. Any other is refused.
 * @param {unknown} value
 * @returns {unknown}
 */
function writable(value) {
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') return check.text('a value', value);
  if (typeof value === 'bigint') return fitsPhp(value);
  if (typeof value === 'number') {
    // It would spell the others INFINITY, or as integers that PHP cannot hold.
    if (Math.abs(value) < 2 ** 63) return Number.isInteger(value) ? BigInt(value) : value;
    if (Number.isNaN(value) || (Number.isFinite(value) && Math.abs(value) >= 1e21)) return value;
    throw new RangeError(`the number ${value} cannot be written inside an array`);
  }
  if (isUint8Array(value)) {
    if (isUtf8(value)) return Buffer.from(value).toString();
    throw new RangeError('bytes that are not UTF-8 cannot be written inside an array');
  }
  if (Array.isArray(value)) return Array.from(value, writable);
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value ?? 0));
  const entries = (isPlain || value instanceof Map) && check.entriesOf(value);
  if (!entries)
    throw check.wrongType('a value', 'a scalar, an array, a plain object or a Map', value);
  return new Map(Array.from(entries, ([key, item]) => [writableKey(key), writable(item)]));
}

/** @param {unknown} key */
function writableKey(key) {
  const written = writable(key);
  if (typeof written === 'string' || typeof written === 'bigint') return written;
  throw check.wrongType("an array's key", 'a string or an integer', key);
}

/** @param {unknown} value */
function serialize(value) {
  return require('php-serialize').serialize(writable(value));
}

module.exports = {
  fitsPhp,
  readBoolean,
  readFloat,
  readInteger,
  readString,
  serialize,
  unserialize,
};
