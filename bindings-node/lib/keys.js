// JavaScript's values as keys: text is its UTF-8, and an integer is what the ring makes of it.
'use strict';

const { isUint8Array } = require('node:util').types;

const { addon } = require('./addon');
const { several, text, wrongType } = require('./arguments');

/** @import { Handle } from './addon' */
/** @typedef {string | Uint8Array | number | bigint} Key A number must be an integer. */

/** How many keys cross into the addon at once. Their bytes then stay in the CPU's cache. */
const SLICE = 960;
/** The most bytes that cross at once, well below what a string or an offset can hold. */
const MOST_BYTES = 2 ** 24;
/** The longest string that the addon has room for on its stack. */
const SHORT_TEXT = 256;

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
  if (bytes) return Uint8Array.from(bytes);
  throw new RangeError(`the key ${key} does not fit in the 64 bits that this scheme takes`);
}

/** @template {Key} K @param {Iterable<K>} keys @returns {K[]} */
function keyList(keys) {
  if (isUint8Array(keys)) throw wrongType('the keys', 'a list', keys);
  return Array.isArray(keys) ? keys : /** @type {K[]} */ ([...several('the keys', keys)]);
}

/** @param {Handle} ring @param {unknown} key */
function indexOf(ring, key) {
  if (typeof key === 'string' && key.length <= SHORT_TEXT && key.isWellFormed()) {
    return addon.getShortText(ring, key);
  }
  if (typeof key === 'number' && Number.isSafeInteger(key)) return addon.getInteger(ring, key);
  return addon.getBytes(ring, keyBytes(ring, key));
}

/**
 * The keys in one buffer if they are all ASCII text, which is quickest to pack.
 * @param {Key[]} keys
 * @param {Uint32Array} offsets Gets the end of each key.
 */
function packAscii(keys, offsets) {
  let joined = '';
  for (let place = 0; place < keys.length; place++) {
    const key = keys[place];
    if (typeof key !== 'string' || joined.length + key.length > MOST_BYTES) return undefined;
    joined += key;
    offsets[place + 1] = joined.length;
  }
  const data = Buffer.from(joined);
  return data.length === joined.length ? data : undefined;
}

/**
 * The keys in one buffer, unless they are too long.
 * @param {Handle} ring
 * @param {Key[]} keys
 * @param {Uint32Array} offsets Gets the end of each key.
 */
function packAny(ring, keys, offsets) {
  const parts = Array.from(keys, (key) => keyBytes(ring, key));
  let end = 0;
  parts.forEach((part, place) => (offsets[place + 1] = end += part.length));
  return end <= MOST_BYTES ? Buffer.concat(parts) : undefined;
}

/** @param {Handle} ring @param {Key[]} keys */
function indicesOf(ring, keys) {
  const indices = new Uint32Array(keys.length);
  const offsets = new Uint32Array(Math.min(keys.length, SLICE) + 1);
  for (let start = 0; start < indices.length; start += SLICE) {
    const slice = keys.slice(start, start + SLICE);
    const out = indices.subarray(start, start + SLICE);
    const data = packAscii(slice, offsets) ?? packAny(ring, slice, offsets);
    if (data) addon.getPacked(ring, data, offsets, out);
    else slice.forEach((key, place) => (out[place] = indexOf(ring, key)));
  }
  return indices;
}

module.exports = { indexOf, indicesOf, isInteger, keyBytes, keyList, writtenKey };
