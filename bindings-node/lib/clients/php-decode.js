// Makes JavaScript's values from a tape, each the plainest that holds PHP's exactly.
'use strict';

const { addon } = require('../addon');
const { KINDS, MARKS, Room, TOKEN_BYTES, WORDS, forms, notes, originals } = require('./php-tape');
const { requireHeap } = require('./php-memory');
const { PhpCustom, PhpEnum, PhpObject } = require('./php-types');

/** @import { Handle } from '../addon' */
/** @import { Note } from './php-tape' */

const { NULL, BOOL, INT, FLOAT, STRING, ARRAY, OBJECT, ENUM, LINK, END } = KINDS;
const { LIST, TEXT_KEYS, SHARED, REFERENCE, ASCII, BINARY } = MARKS;
/** V8 copies a shorter slice of a string. A longer one would keep the whole value alive. */
const COPIED_SLICE = 13;
/** What a key or a scalar, a container, and a note or a Buffer take at most, as they grow. */
const [PLACE_BYTES, HOLDER_BYTES, NOTE_BYTES] = [40, 300, 300];

const usualRoom = new Room(Buffer.allocUnsafeSlow(256 << 10));
const setEntry = Map.prototype.set;

class Walk {
  /** @type {(string | Buffer)[]} By their numbers. */
  strings = [];
  /** @type {Map<number, Note> | undefined} By its index, each value that a link names. */
  shared;

  /** @param {Room} room */
  constructor({ bytes, words, floats }) {
    this.bytes = bytes;
    this.words = words;
    this.floats = floats;
    this.textAt = (words[0] + 1) * TOKEN_BYTES;
    /** Every byte as a character, to cut short strings from with no call into Node. */
    this.latin = words[0] > 1 ? bytes.toString('latin1', this.textAt, this.textAt + words[1]) : '';
  }

  /** @param {number} at The first word of an integer's token, or a string's. */
  key(at) {
    const { words } = this;
    const low = words[at + 2];
    const high = words[at + 3];
    if ((words[at] & 0xffff) === STRING) {
      return high === 0 ? this.string(at) : (this.strings[high] ??= this.string(at));
    }
    if (high === low >> 31) return low;
    const number = high * 2 ** 32 + (low >>> 0);
    return Number.isSafeInteger(number) ? number : (BigInt(high) << 32n) | BigInt(low >>> 0);
  }

  /** @param {number} at */
  string(at) {
    const head = this.words[at];
    const length = this.words[at + 1];
    const offset = this.words[at + 2];
    if (head & ASCII && length < COPIED_SLICE && this.latin !== '') {
      return this.latin.slice(offset, offset + length);
    }
    const start = this.textAt + offset;
    if (head & BINARY) return Buffer.from(this.bytes.subarray(start, start + length));
    return this.bytes.toString(head & ASCII ? 'latin1' : 'utf8', start, start + length);
  }

  /** @param {number} at */
  record(at) {
    const kind = this.words[at] & 0xffff;
    const name = /** @type {string} */ (this.key(at + WORDS));
    const content = /** @type {string} */ (kind === OBJECT ? '' : this.key(at + 2 * WORDS));
    if (kind === ENUM) return new PhpEnum(name, content);
    const record = kind === OBJECT ? new PhpObject(name) : new PhpCustom(name, content);
    const form = this.words[at + 3] * 2 ** 32 + (this.words[at + 2] >>> 0);
    if (form !== 0) forms.set(record, form);
    return record;
  }

  /** @param {number} at @param {unknown} value @param {object | undefined} holder @param {unknown} key */
  remember(at, value, holder, key) {
    const head = this.words[at];
    const kind = head & 0xffff;
    const linked = kind === LINK ? this.shared?.get(this.words[at + 2]) : undefined;
    const note = linked ?? { value, isFloat: kind === FLOAT, isReference: (head & REFERENCE) > 0 };
    if (head & SHARED) (this.shared ??= new Map()).set(at / WORDS - 1, note);
    if (!holder || !(head & REFERENCE || kind === FLOAT)) return;
    let noted = notes.get(holder);
    if (!noted) notes.set(holder, (noted = new Map()));
    noted.set(key, note);
  }

  whole() {
    const { words, floats } = this;
    /** @type {any[]} The holders outside the present one, each after its first word. */
    const outer = [];
    /** @type {any} */
    let holder, /** @type {any} */ key, /** @type {any} */ value, root;
    let holderHead = 0;
    let hasNotes = false;
    for (let at = WORDS; ;) {
      const start = at;
      const head = words[at];
      const kind = head & 0xffff;
      let isNoted = (head & (SHARED | REFERENCE)) !== 0;
      at += WORDS;
      if (kind === STRING || kind === INT) value = this.key(start);
      else if (kind === ARRAY) value = head & LIST ? [] : head & TEXT_KEYS ? {} : new Map();
      else if (kind === BOOL) value = words[start + 2] !== 0;
      else if (kind === NULL) value = null;
      else if (kind === LINK) value = this.shared?.get(words[start + 2])?.value;
      else if (kind === FLOAT) {
        value = floats[start / 2 + 1];
        isNoted ||= Number.isInteger(value);
      } else {
        value = this.record(start);
        at += kind === OBJECT ? WORDS : 2 * WORDS;
      }

      if (holder === undefined) root = value;
      else if (holderHead & LIST) holder.push(value);
      else if (!(holderHead & TEXT_KEYS)) setEntry.call(holder, key, value);
      else if (key !== '__proto__') holder[key] = value;
      else defineOwn(holder, key, value);
      if (isNoted) {
        this.remember(start, value, holder, key);
        hasNotes = true;
      }

      if (kind === ARRAY || kind === OBJECT) {
        outer.push(holderHead, holder);
        holderHead = head;
        holder = kind === ARRAY ? value : value.members;
      }
      while (holder !== undefined && words[at] === END) {
        if (hasNotes && holderHead & LIST && notes.has(holder)) originals.set(holder, [...holder]);
        holder = outer.pop();
        holderHead = outer.pop();
        at += WORDS;
      }
      if (holder === undefined) return root;
      key = this.key(at);
      at += WORDS;
    }
  }
}

/** @param {object} object @param {string} key @param {unknown} value */
function defineOwn(object, key, value) {
  Object.defineProperty(object, key, {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}

/** More than the value on this tape will take of V8's heap. @param {Int32Array} words */
function heapBytes(words) {
  // The text is copied once whole, and again as strings of up to two bytes a character.
  let bytes = 3 * words[1];
  for (let at = WORDS; at <= words[0] * WORDS; at += WORDS) {
    const kind = words[at] & 0xffff;
    const isNoted = kind === FLOAT || (words[at] & (SHARED | REFERENCE | BINARY)) !== 0;
    bytes +=
      (isNoted ? NOTE_BYTES : 0) + (kind >= ARRAY && kind < LINK ? HOLDER_BYTES : PLACE_BYTES);
  }
  return bytes;
}

/** @param {Handle} codec @param {Uint8Array} data @param {number} flags @returns {any} */
function decode(codec, data, flags) {
  const larger = addon.codecDecode(codec, data, flags, usualRoom.bytes);
  if (!larger) return new Walk(usualRoom).whole();
  const room = new Room(larger);
  requireHeap(heapBytes(room.words));
  return new Walk(room).whole();
}

module.exports = { decode };
