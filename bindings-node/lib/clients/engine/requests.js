// The memcached calls of one turn of the event loop, written down as src/memcached.rs reads them,
// and given to the engine in one call into the addon.
'use strict';

const { isUint8Array } = require('node:util').types;

const check = require('../../arguments');
const { isTraced } = require('../tracing');
const { Driver } = require('./driver');
const { constants, native } = require('./native');
const { trace } = require('./traced');

/** @import { Handle } from '../../addon' */
/** @import { Follower } from '../following/follower' */
/** @import { Call, DriverOptions } from './driver' */
/** @typedef {string | Uint8Array} Bytes */
/** @typedef {Call & { fail(error: unknown): void }} Request `fail` is for one that was never sent. */

const { NO_CALL } = constants;
const USUAL_BYTES = 64 << 10;
/** A request has its verb, its count of items, whether it has an initial value, and its expiry. */
const REQUEST_BYTES = 20;
/** An item has its flags, its number, and the lengths before its key and its value. */
const ITEM_BYTES = 20;
/** Up to this length, copying by hand beats a call into Node. */
const SHORT_TEXT = 48;
/** From this length, a value goes to the engine at once, which saves a copy. */
const LARGE_VALUE = 16 << 10;
/** Enough for any text that memcached takes by default. */
const SCRATCH_BYTES = 3 << 20;
const MOST_NUMBER = 2n ** 64n - 1n;

/** @type {Buffer | undefined} */
let scratch;

/**
 * An expiry in whole seconds. A fraction is rounded away from 0, which would mean never.
 * @param {string} what @param {unknown} given
 */
function seconds(what, given) {
  if (typeof given !== 'number') throw check.wrongType(what, 'a number of seconds', given);
  if (!Number.isFinite(given)) throw new RangeError(`${what} cannot be ${given}`);
  return given < 0 ? Math.floor(given) : Math.ceil(given);
}

/** An amount or a token. @param {string} what @param {unknown} given */
function unsigned(what, given) {
  if (Number.isSafeInteger(given) && Number(given) >= 0) return Number(given);
  const digits = ['string', 'bigint'].includes(typeof given) && /^\d{1,20}$/.test(String(given));
  if (digits && BigInt(String(given)) <= MOST_NUMBER) return BigInt(String(given));
  throw check.wrongType(what, 'a whole number from 0 to 2^64 - 1', given);
}

class Requests {
  driver;
  /** @type {Follower | undefined} */
  follower;
  #isHeld = false;
  #client;
  #engine;
  #bytes = Buffer.allocUnsafeSlow(USUAL_BYTES);
  #view = new DataView(this.#bytes.buffer);
  /** Where the whole requests end, and where the one that is being written does. */
  #length = 0;
  #at = 0;
  /** @type {Request[]} */
  #waiting = [];
  #ids = new Uint32Array(256);

  /** @param {Handle} engine @param {DriverOptions} options @param {Handle} client Names a trace's server. */
  constructor(engine, options, client) {
    this.#client = client;
    this.#engine = engine;
    this.driver = new Driver(engine, { ...options, beforeTurn: () => this.submit() });
  }

  // Each of these four throws if an argument is of no use, and then leaves nothing behind.
  // Each is traced before it writes a byte, since a subscriber may make a call of its own.

  /**
   * A command for one key, with no value.
   * @param {Request} request @param {number} verb @param {unknown} key @param {number} [expiry]
   * @param {number | bigint} [amount] @param {number | bigint} [initial]
   */
  one(request, verb, key, expiry = 0, amount = 0, initial = undefined) {
    if (isTraced()) trace(request, this.#client, verb, key);
    this.#begin(verb, 1, expiry, initial);
    this.#item(key, '', 0, amount);
    this.#end(request);
  }

  /** @param {Request} request @param {number} verb @param {readonly unknown[]} keys */
  many(request, verb, keys) {
    if (isTraced()) trace(request, this.#client, verb);
    this.#begin(verb, keys.length, 0, undefined);
    for (let at = 0; at < keys.length; at++) this.#item(keys[at], '', 0, 0);
    this.#end(request);
  }

  /**
   * @param {Request} request @param {number} verb @param {unknown} key @param {Bytes} value
   * @param {number} flags @param {number} expiry @param {number | bigint} [token]
   */
  store(request, verb, key, value, flags, expiry, token = 0) {
    if (isTraced()) trace(request, this.#client, verb, key);
    const isLarge = value.length >= LARGE_VALUE && !this.follower?.isHolding;
    this.#begin(verb, 1, expiry, undefined);
    this.#item(key, isLarge ? '' : value, flags, token);
    this.#end(request);
    if (isLarge) this.submit(typeof value === 'string' ? briefly(value) : value);
  }

  /** A command for every server. @param {Request} request @param {number} verb @param {string} argument */
  everywhere(request, verb, argument) {
    if (isTraced()) trace(request, this.#client, verb);
    this.#begin(verb, 1, 0, undefined);
    this.#item('', check.text('the kind of statistics', argument), 0, 0);
    this.#end(request);
  }

  /** Tells a request of an error in its arguments. @param {Request} request @param {unknown} error */
  refuse(request, error) {
    this.driver.defer(() => request.fail(error));
  }

  /** Gives the engine the requests so far. @param {Uint8Array} [lastValue] That of the last one. */
  submit(lastValue) {
    if (this.#waiting.length === 0 || this.#isHeld) return;
    this.follower?.resume();
    if (!this.follower?.isHolding) return this.#send(lastValue);
    this.follower.hold(this.#release);
    this.#isHeld = true;
  }

  /** @param {Error} [error] */
  #release = (error) => {
    this.#isHeld = false;
    this.driver.schedule();
    if (!error) return this.#send();
    for (const request of this.#waiting.splice(0)) this.refuse(request, error);
    this.#length = this.#at = 0;
  };

  /** @param {Uint8Array} [lastValue] */
  #send(lastValue) {
    const waiting = this.#waiting;
    const ids = waiting.length > this.#ids.length ? new Uint32Array(waiting.length) : this.#ids;
    const reasons = native.memcachedSubmit(this.#engine, this.#bytes, this.#length, ids, lastValue);
    for (let at = 0, refused = 0; at < waiting.length; at++) {
      if (ids[at] !== NO_CALL) this.driver.expect(ids[at], waiting[at]);
      else this.refuse(waiting[at], new RangeError(reasons?.[refused++]));
    }
    this.#waiting = [];
    this.#length = this.#at = 0;
    if (this.#bytes.length > 16 * USUAL_BYTES) this.#resize(USUAL_BYTES);
  }

  /** @param {number} verb @param {number} count @param {number} expiry @param {number | bigint | undefined} initial */
  #begin(verb, count, expiry, initial) {
    const at = (this.#at = this.#length);
    this.#reserve(REQUEST_BYTES + 8);
    const view = this.#view;
    view.setUint32(at, verb, true);
    view.setUint32(at + 4, count, true);
    view.setUint32(at + 8, initial === undefined ? 0 : 1, true);
    view.setFloat64(at + 12, expiry, true);
    this.#at += REQUEST_BYTES;
    if (initial !== undefined) this.#number(initial);
  }

  /** @param {unknown} key @param {Bytes} value @param {number} flags @param {number | bigint} number */
  #item(key, value, flags, number) {
    if (typeof key !== 'string' && !isUint8Array(key)) {
      throw check.wrongType('a key', 'a string or a Buffer', key);
    }
    // A character of a string has at most three bytes.
    this.#reserve(ITEM_BYTES + 3 * (key.length + value.length));
    this.#view.setUint32(this.#at, flags, true);
    this.#at += 4;
    this.#number(number);
    if (this.#put(key) > key.length) check.text('a key', key);
    this.#put(value);
  }

  /** @param {number | bigint} number */
  #number(number) {
    if (typeof number === 'bigint') this.#view.setBigUint64(this.#at, number, true);
    else {
      this.#view.setUint32(this.#at, number >>> 0, true);
      this.#view.setUint32(this.#at + 4, number / 2 ** 32, true);
    }
    this.#at += 8;
  }

  /** Writes the length and the bytes, and gives the length. @param {Bytes} given */
  #put(given) {
    const bytes = this.#bytes;
    const start = this.#at + 4;
    let { length } = given;
    if (typeof given !== 'string') bytes.set(given, start);
    else if (length > SHORT_TEXT || !copyAscii(given, bytes, start)) {
      length = bytes.write(given, start);
    }
    this.#view.setUint32(this.#at, length, true);
    this.#at = start + length;
    return length;
  }

  /** @param {Request} request */
  #end(request) {
    this.#length = this.#at;
    this.#waiting.push(request);
    this.driver.schedule();
  }

  /** @param {number} more */
  #reserve(more) {
    if (this.#at + more > this.#bytes.length) this.#resize(2 * this.#at + more);
  }

  /** @param {number} size */
  #resize(size) {
    const bytes = Buffer.allocUnsafeSlow(size);
    this.#bytes.copy(bytes, 0, 0, this.#at);
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer);
  }
}

/** The text's bytes, until the next call. Fresh memory would cost more than the copy. @param {string} text */
function briefly(text) {
  if (3 * text.length > SCRATCH_BYTES) return Buffer.from(text);
  scratch ??= Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  return scratch.subarray(0, scratch.write(text));
}

/** Gives whether the text was all ASCII. @param {string} text @param {Buffer} bytes @param {number} start */
function copyAscii(text, bytes, start) {
  let allBits = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    bytes[start + at] = code;
    allBits |= code;
  }
  return allBits < 0x80;
}

module.exports = { Requests, seconds, unsigned };
