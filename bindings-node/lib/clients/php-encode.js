// Spells JavaScript's values as a tape, and refuses any that PHP has no form for.
'use strict';

const { isMap, isUint8Array } = require('node:util').types;

const { addon } = require('../addon');
const check = require('../arguments');
const { KINDS, MARKS, Room, TOKEN_BYTES, WORDS, forms, notes, originals } = require('./php-tape');
const { requireHeap } = require('./php-memory');
const { PhpCustom, PhpEnum, PhpObject } = require('./php-types');

/** @import { Handle } from '../addon' */
/** @import { Note } from './php-tape' */

const { NULL, BOOL, INT, FLOAT, STRING, ARRAY, OBJECT, ENUM, CUSTOM, LINK, END } = KINDS;
const USUAL_BYTES = 256 << 10;
/** The C layer's limit on a value, which also keeps offsets within a word. */
const MAX_BYTES = 512 << 20;
/** Up to this length, copying by hand beats a call into Node. */
const SHORT = 64;
const RECENT_KEYS = 256;

/** An array or object whose entries are being spelled. */
class Open {
  next = 0;
  /** @type {Set<unknown> | undefined} */
  floats;

  /** @param {object} holder @param {unknown[] | undefined} keys @param {unknown[]} values */
  constructor(holder, keys, values) {
    this.keys = keys;
    this.values = values;
    this.notes = notes.get(holder);
  }

  /** The note that still holds for this entry. @param {unknown} key @param {unknown} value */
  noteOf(key, value) {
    const noted = /** @type {Map<unknown, Note>} */ (this.notes);
    const note = noted.get(key);
    if (note && Object.is(note.value, value)) return note;
    if (this.keys || Object.is(originals.get(this.values)?.[Number(key)], value)) return undefined;
    // A list's floats stay floats when they move.
    this.floats ??= new Set([...noted.values()].filter((n) => n.isFloat).map((n) => n.value));
    return this.floats.has(value) ? { value, isFloat: true, isReference: false } : undefined;
  }
}

class Walk {
  room = new Room(Buffer.allocUnsafeSlow(USUAL_BYTES));
  text = Buffer.allocUnsafeSlow(USUAL_BYTES);
  at = WORDS;
  textLength = 0;
  /** @type {Map<object, number>} The index at which each container and reference was first met. */
  seen = new Map();
  /** @type {unknown[]} Rows repeat their keys. By its depth and place, the last key of each. */
  recentKeys = Array(RECENT_KEYS).fill(null);
  /** The first word of that key's token, or 0 if there has been none in this walk. */
  recentAt = new Int32Array(RECENT_KEYS);
  hasRows = false;

  /** @param {number} kind @param {number} length @param {number} low @param {number} high */
  push(kind, length, low, high) {
    const at = this.at;
    if (at === this.room.words.length) this.room = new Room(doubled(this.room.bytes, 0));
    const { words } = this.room;
    words[at] = kind;
    words[at + 1] = length;
    words[at + 2] = low;
    words[at + 3] = high;
    this.at = at + WORDS;
  }

  /** @param {number} float */
  float(float) {
    this.push(FLOAT, 0, 0, 0);
    this.room.floats[this.at / 2 - 1] = float;
  }

  /** @param {number} integer */
  integer(integer) {
    this.push(INT, 0, integer | 0, Math.floor(integer / 2 ** 32));
  }

  /** @param {bigint} integer */
  bigint(integer) {
    if (BigInt.asIntN(64, integer) !== integer) {
      throw new RangeError(`${integer} does not fit in PHP's 64-bit integers`);
    }
    this.push(INT, 0, Number(BigInt.asIntN(32, integer)), Number(integer >> 32n));
  }

  /** @param {string} string */
  string(string) {
    const { text, textLength: start } = this;
    const { length } = string;
    if (length <= SHORT && start + length <= text.length) {
      let bits = 0;
      for (let index = 0; index < length; index++) {
        const unit = string.charCodeAt(index);
        bits |= unit;
        text[start + index] = unit;
      }
      if (bits < 0x80) return this.endString(length);
    }
    check.text('a value', string);
    if (start + 3 * length > text.length) this.reserve(Buffer.byteLength(string));
    this.endString(this.text.write(string, start));
  }

  /** @param {string} what @param {unknown} value */
  anyString(what, value) {
    if (typeof value === 'string') return this.string(value);
    if (!isUint8Array(value)) throw check.wrongType(what, 'a string', value);
    this.reserve(value.length);
    this.text.set(value, this.textLength);
    this.endString(value.length);
  }

  /** @param {number} length */
  reserve(length) {
    const end = this.textLength + length;
    if (end > this.text.length) this.text = doubled(this.text, end);
  }

  /** @param {number} length */
  endString(length) {
    this.push(STRING, length, this.textLength, 0);
    this.textLength += length;
  }

  /** @param {unknown} key @param {number} slot */
  rowKey(key, slot) {
    const at = this.recentAt[slot];
    if (at !== 0 && this.recentKeys[slot] === key) {
      const { words } = this.room;
      return this.push(words[at], words[at + 1], words[at + 2], words[at + 3]);
    }
    this.key(key);
    // A long key would be kept alive.
    if (typeof key !== 'string' || key.length > SHORT) return;
    this.hasRows = true;
    this.recentKeys[slot] = key;
    this.recentAt[slot] = this.at - WORDS;
  }

  /** @param {unknown} key */
  key(key) {
    if (typeof key === 'string') this.string(key);
    else if (typeof key === 'number' && isInteger(key)) this.integer(key);
    else if (typeof key === 'bigint') this.bigint(key);
    else if (isUint8Array(key)) this.anyString('a key', key);
    else throw check.wrongType("an array's key", 'a string or an integer', key);
  }

  /** Notes an object that is met for the first time, and links to any other. @param {object} object */
  isNew(object) {
    const first = this.seen.get(object);
    if (first === undefined) this.seen.set(object, this.at / WORDS - 1);
    else this.push(LINK, 0, first, 0);
    return first === undefined;
  }

  /** Spells a scalar, or the start of something with entries. @param {unknown} value */
  value(value) {
    if (typeof value === 'string') this.string(value);
    else if (typeof value === 'number') {
      if (isInteger(value)) this.integer(value);
      else this.float(value);
    } else if (typeof value === 'boolean') this.push(BOOL, 0, value ? 1 : 0, 0);
    else if (value === null) this.push(NULL, 0, 0, 0);
    else if (typeof value === 'object') return this.object(value);
    else if (typeof value === 'bigint') this.bigint(value);
    else throw refusal(value);
    return undefined;
  }

  /** @param {object} value @returns {Open | undefined} */
  object(value) {
    if (value instanceof Uint8Array) return void this.anyString('a value', value);
    if (!this.isNew(value)) return undefined;
    if (Array.isArray(value)) {
      this.push(ARRAY, 0, 0, 0);
      return new Open(value, undefined, value);
    }
    const prototype = Object.getPrototypeOf(value);
    if (prototype !== Object.prototype && prototype !== null) return this.instance(value);
    this.push(ARRAY, 0, 0, 0);
    return new Open(value, Object.keys(value), Object.values(value));
  }

  /** @param {object} value @returns {Open | undefined} */
  instance(value) {
    if (isMap(value)) {
      this.push(ARRAY, 0, 0, 0);
      return openMap(value);
    }
    if (isUint8Array(value)) return void this.anyString('a value', value);
    if (!(value instanceof PhpObject || value instanceof PhpEnum || value instanceof PhpCustom)) {
      throw refusal(value);
    }
    const kind = value instanceof PhpObject ? OBJECT : value instanceof PhpEnum ? ENUM : CUSTOM;
    const form = forms.get(value) ?? 0;
    this.push(kind, 0, form | 0, Math.floor(form / 2 ** 32));
    this.anyString('className', value.className);
    if (value instanceof PhpObject) {
      if (!isMap(value.members)) throw check.wrongType('members', 'a Map', value.members);
      return openMap(value.members);
    }
    if (value instanceof PhpEnum) this.anyString('case', value.case);
    else this.anyString('data', value.data);
    return undefined;
  }

  /** @param {Note} note */
  noted(note) {
    const at = this.at;
    let inner;
    if (!note.isReference || this.isNew(note)) {
      if (note.isFloat) this.float(/** @type {number} */ (note.value));
      else inner = this.value(note.value);
    }
    if (note.isReference) this.room.words[at] |= MARKS.REFERENCE;
    return inner;
  }

  /** @param {unknown} root */
  whole(root) {
    // With no array around it, a large number is likelier a float that was read.
    if (typeof root === 'number' && !Number.isSafeInteger(root)) return this.float(root);
    const outer = [];
    for (let open = this.value(root); open;) {
      const index = open.next++;
      if (index >= open.values.length) {
        this.push(END, 0, 0, 0);
        open = outer.pop();
        continue;
      }
      const key = open.keys ? open.keys[index] : index;
      const value = open.values[index];
      if (!open.keys) this.push(INT, 0, index, 0);
      else if (outer.length === 0) this.key(key);
      else this.rowKey(key, (32 * outer.length + index) % RECENT_KEYS);
      const note = open.notes && open.noteOf(key, value);
      const inner = note ? this.noted(note) : this.value(value);
      if (inner) {
        outer.push(open);
        open = inner;
      }
    }
  }
}

/** @param {number} number */
function isInteger(number) {
  return Number.isInteger(number) && Math.abs(number) < 2 ** 63;
}

/** @param {ReadonlyMap<unknown, unknown>} map */
function openMap(map) {
  return new Open(map, [...map.keys()], [...map.values()]);
}

/** @param {unknown} value */
function refusal(value) {
  return check.wrongType(
    'a value',
    'a scalar, an array, a plain object, a Map or a PhpObject',
    value,
  );
}

/** @param {Buffer} bytes @param {number} least */
function doubled(bytes, least) {
  if (least > MAX_BYTES || bytes.length >= 2 * MAX_BYTES) {
    throw new RangeError(`it is larger than the limit of ${MAX_BYTES >> 20} MiB`);
  }
  const larger = Buffer.allocUnsafeSlow(Math.max(2 * bytes.length, least));
  // To fill it, the walk keeps a list of entries for each container, and a table of those it has met.
  requireHeap(larger.length);
  larger.set(bytes);
  return larger;
}

/** @type {Walk | undefined} Taken while in use, since a getter may encode a value of its own. */
let idle;

/** @param {Handle} codec @param {unknown} value @returns {{ data: Buffer, flags: number }} */
function encode(codec, value) {
  const walk = idle ?? new Walk();
  const { room, text } = walk;
  idle = undefined;
  try {
    walk.whole(value);
    const { buffer, bytes, words } = walk.room;
    words[0] = walk.at / WORDS - 1;
    words[1] = walk.textLength;
    const larger = addon.codecEncode(codec, bytes, walk.text);
    if (larger) return { data: larger.subarray(TOKEN_BYTES), flags: larger.readUInt32LE(4) };
    const data = Buffer.allocUnsafe(words[0]);
    data.set(new Uint8Array(buffer, TOKEN_BYTES, data.length));
    return { data, flags: words[1] >>> 0 };
  } finally {
    // What a large value made it grow is let go.
    walk.room = room;
    walk.text = text;
    walk.at = WORDS;
    walk.textLength = 0;
    if (walk.hasRows) walk.recentAt.fill(0);
    walk.hasRows = false;
    if (walk.seen.size > 0) walk.seen = new Map();
    idle = walk;
  }
}

module.exports = { encode };
