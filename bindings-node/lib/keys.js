// JavaScript's values as keys: text is its UTF-8, and an integer is what the ring makes of it.
'use strict';

const { isUint8Array } = require('node:util').types;

const { addon } = require('./addon');
const { several, text, wrongType } = require('./arguments');

/** @import { Handle } from './addon' */
/** @typedef {string | Uint8Array | number | bigint} Key A number must be an integer. */

/** How many keys cross into the addon at once. Their bytes then stay in the CPU's cache. */
const SLICE = 4096;

/** @param {unknown} key @returns {key is number | bigint} */
function isInteger(key) {
  return typeof key === 'bigint' || Number.isSafeInteger(key);
}

/**
 * The key's bytes whatever the ring: an integer is its decimal text.
 * @param {unknown} key
 * @returns {Uint8Array}
 */
function writtenKey(key) {
  if (typeof key === 'string') return Buffer.from(text('a key', key));
  if (isUint8Array(key)) return key;
  if (isInteger(key)) return Buffer.from(String(key));
  throw wrongType('a key', 'a string, a Uint8Array, a safe integer or a bigint', key);
}

/** @param {Handle} ring @param {unknown} key */
function keyBytes(ring, key) {
  if (!isInteger(key) || !addon.takesIntegers(ring)) return writtenKey(key);
  const bytes = addon.integerKey(ring, BigInt(key));
  if (bytes) return bytes;
  throw new RangeError(`the key ${key} does not fit in the 64 bits that this scheme takes`);
}

/** @template {Key} K @param {Iterable<K>} keys @returns {K[]} */
function keyList(keys) {
  if (isUint8Array(keys)) throw wrongType('the keys', 'a list', keys);
  return Array.isArray(keys) ? keys : /** @type {K[]} */ ([...several('the keys', keys)]);
}

/**
 * The keys in one buffer, and the offsets that cut them from it.
 * @param {Handle} ring
 * @param {Key[]} keys
 * @returns {[Uint8Array, Uint32Array]}
 */
function pack(ring, keys) {
  const offsets = new Uint32Array(keys.length + 1);
  let texts = 0;
  for (const key of keys) {
    if (typeof key !== 'string') break;
    offsets[texts + 1] = offsets[texts++] + key.length;
  }
  if (texts === keys.length) {
    // Only ASCII has as many bytes as characters, and then the offsets are right already.
    const data = Buffer.from(keys.join(''));
    if (data.length === offsets[texts]) return [data, offsets];
  }
  const parts = Array.from(keys, (key) => keyBytes(ring, key));
  parts.forEach((part, index) => (offsets[index + 1] = offsets[index] + part.length));
  return [Buffer.concat(parts), offsets];
}

/** @param {Handle} ring @param {Key[]} keys */
function indicesOf(ring, keys) {
  const indices = new Uint32Array(keys.length);
  for (let start = 0; start < indices.length; start += SLICE) {
    indices.set(addon.getPacked(ring, ...pack(ring, keys.slice(start, start + SLICE))), start);
  }
  return indices;
}

module.exports = { indicesOf, isInteger, keyBytes, keyList, pack, writtenKey };
