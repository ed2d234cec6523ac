// JavaScript's values as keys: text is its UTF-8, and an integer is what the ring makes of it.
'use strict';

const { isUint8Array } = require('node:util').types;

const { addon } = require('./addon');
const { several, text, wrongType } = require('./arguments');

/** @import { Handle } from './addon' */
/** @typedef {string | Uint8Array | number | bigint} Key A number must be an integer. */

/** How many keys cross into the addon at once. Their bytes then stay in the CPU's cache. */
const SLICE = 960;
/** The most bytes that cross at once. A longer key goes alone. */
const MOST_BYTES = 2 ** 18;
const SHORT_RUN = 32;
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
  return Uint8Array.from(addon.integerKey(ring, key));
}

/** One key as the addon takes it. @param {Handle} ring @param {unknown} key */
function shortKey(ring, key) {
  return typeof key === 'string' && key.length <= SHORT_TEXT ? key : keyBytes(ring, key);
}

/** @template {Key} K @param {Iterable<K>} keys @returns {K[]} */
function keyList(keys) {
  if (isUint8Array(keys)) throw wrongType('the keys', 'a list', keys);
  return Array.isArray(keys) ? keys : /** @type {K[]} */ ([...several('the keys', keys)]);
}

/** @param {Handle} ring @param {unknown} key */
function indexOf(ring, key) {
  if (typeof key === 'number' && Number.isSafeInteger(key)) return addon.getInteger(ring, key);
  return addon.get(ring, shortKey(ring, key));
}

function newWorkspace() {
  return {
    data: Buffer.alloc(MOST_BYTES),
    offsets: new Uint32Array(SLICE + 1),
    numbers: new Float64Array(SLICE),
    out: new Uint32Array(SLICE),
  };
}

/**
 * Where keys are packed. A key's getter may start another batch, so a batch takes this away
 * while it runs.
 * @type {ReturnType<typeof newWorkspace> | undefined}
 */
let idleWorkspace;

/**
 * Packs keys from `start` for as long as they are text and fit. This is quickest, but right
 * only for ASCII.
 * @param {Key[]} keys @param {number} start @param {number} end
 * @param {Buffer} data
 * @param {Uint32Array} offsets Gets the end of each key.
 * @returns {number} How many it packed: none if any was not ASCII.
 */
function packAscii(keys, start, end, data, offsets) {
  let [joined, count] = ['', 0];
  while (start + count < end) {
    const key = keys[start + count];
    if (typeof key !== 'string' || 3 * (joined.length + key.length) > data.length) break;
    joined += key;
    offsets[++count] = joined.length;
  }
  return data.write(joined) === joined.length ? count : 0;
}

/**
 * Packs keys of any type from `start` for as long as they fit.
 * @param {Handle} ring
 * @param {Key[]} keys @param {number} start @param {number} end
 * @param {Buffer} data
 * @param {Uint32Array} offsets Gets the end of each key.
 * @returns {number} How many it packed.
 */
function packAny(ring, keys, start, end, data, offsets) {
  const takesIntegers = addon.takesIntegers(ring);
  let [used, count] = [0, 0];
  for (const given of keys.slice(start, end)) {
    const key = isInteger(given) && !takesIntegers ? String(given) : given;
    if (typeof key === 'string') {
      if (used + 3 * key.length > data.length) break;
      used += data.write(text('a key', key), used);
    } else {
      const bytes = keyBytes(ring, key);
      if (used + bytes.length > data.length) break;
      data.set(bytes, used);
      used += bytes.length;
    }
    offsets[++count] = used;
  }
  return count;
}

/**
 * Packs keys from `start` for as long as they are safe integers.
 * @param {Key[]} keys @param {number} start @param {number} end
 * @param {Float64Array} numbers
 * @returns {number} How many it packed.
 */
function packIntegers(keys, start, end, numbers) {
  let count = 0;
  while (start + count < end) {
    const key = keys[start + count];
    if (typeof key !== 'number' || !Number.isSafeInteger(key)) break;
    numbers[count++] = key;
  }
  return count;
}

/** @param {Handle} ring @param {Key[]} keys */
function indicesOf(ring, keys) {
  const indices = new Uint32Array(keys.length);
  const workspace = idleWorkspace ?? newWorkspace();
  idleWorkspace = undefined;
  const { data, offsets, numbers, out } = workspace;
  for (let start = 0, count; start < indices.length; start += count) {
    const end = Math.min(start + SLICE, indices.length);
    // A short run of one type is not worth a call of its own.
    const enough = Math.min(end - start, SHORT_RUN);
    if ((count = packIntegers(keys, start, end, numbers)) >= enough) {
      addon.getIntegers(ring, numbers, count, out);
    } else if (
      (count = packAscii(keys, start, end, data, offsets)) >= enough ||
      (count = packAny(ring, keys, start, end, data, offsets)) > 0
    ) {
      addon.getPacked(ring, data, offsets, count, out);
    } else {
      count = 1;
      out[0] = indexOf(ring, keys[start]);
    }
    for (let place = 0; place < count; place++) indices[start + place] = out[place];
  }
  idleWorkspace = workspace;
  return indices;
}

module.exports = { indexOf, indicesOf, isInteger, keyBytes, keyList, shortKey, writtenKey };
