// The tape of tokens that the addon reads and writes, as include/anyring.h lays it out, and what
// must be remembered of a value that was read, to write it back as PHP had it.
'use strict';

/** A token's kind, in the low half of its first word. */
const KINDS = /** @type {const} */ ({
  NULL: 0,
  BOOL: 1,
  INT: 2,
  FLOAT: 3,
  STRING: 4,
  ARRAY: 5,
  OBJECT: 6,
  ENUM: 7,
  CUSTOM: 8,
  LINK: 9,
  END: 10,
});

/** A token's marks, in the high half. */
const MARKS = {
  LIST: 2 << 16,
  TEXT_KEYS: 4 << 16,
  SHARED: 8 << 16,
  REFERENCE: 16 << 16,
  ASCII: 64 << 16,
  BINARY: 128 << 16,
};

/** A token has four words: kind and marks, length, and the two halves of its value. */
const WORDS = 4;
const TOKEN_BYTES = 16;

/** Memory for tokens, after one token's worth of header, seen in each of the ways it is used. */
class Room {
  /** @param {Buffer} bytes They start their own ArrayBuffer. */
  constructor(bytes) {
    this.bytes = bytes;
    this.buffer = bytes.buffer;
    this.words = new Int32Array(bytes.buffer, 0, bytes.length >>> 2);
    this.floats = new Float64Array(bytes.buffer, 0, bytes.length >>> 3);
  }
}

/**
 * What one place of an array or object held when it was read. It counts while the place still
 * holds that. The places of one PHP reference share one.
 * @typedef {{ value: unknown, isFloat: boolean, isReference: boolean }} Note
 */

/** @type {WeakMap<object, Map<unknown, Note>>} For a container, by key. */
const notes = new WeakMap();
/** @type {WeakMap<unknown[], unknown[]>} A list with notes, as it was read. */
const originals = new WeakMap();
/** @type {WeakMap<object, number>} A record's form, unless it is 0. */
const forms = new WeakMap();

module.exports = { KINDS, MARKS, Room, TOKEN_BYTES, WORDS, forms, notes, originals };
