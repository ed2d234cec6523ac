// Values as PHP's extensions store them: bytes, and for memcached, flags.
'use strict';

const { isUint8Array } = require('node:util').types;

const { addon } = require('../addon');
const check = require('../arguments');
const { decode } = require('./php-decode');
const { encode } = require('./php-encode');
const { PhpCustom, PhpEnum, PhpObject } = require('./php-types');

/**
 * @typedef {object} Limit
 * @property {number} [maxDecompressedBytes] The most that one value may expand to. 64 MiB by default.
 * @property {number} [maxEntries] The most in all of one value's arrays and objects. 2,000,000 by default.
 */
/**
 * @typedef {object} Threshold
 * @property {number} [compressThreshold] The size from which values are compressed. 0 is never.
 */

/** A stored value is corrupt, too large, or in a format that the client was not set to read. */
class UnreadableValueError extends RangeError {
  name = 'UnreadableValueError';

  /** @param {string} what @param {unknown} cause An error of the addon's. */
  static of(what, cause) {
    if (!(cause instanceof RangeError)) return cause;
    const reason = cause.message
      .replace(/max_size, (\d+) bytes/, 'maxDecompressedBytes, which is $1')
      .replace(/max_entries, (\d+)/, 'maxEntries, which is $1');
    return new UnreadableValueError(`cannot read ${what}: ${reason}`);
  }
}

/** One extension's format. */
class PhpValues {
  #codec;

  /** @param {string} writer @param {Limit} [options] */
  constructor(writer, options = {}) {
    const texts = check.optionTexts(options).map(([name, value]) => {
      if (name !== 'max_decompressed_bytes') return /** @type {[string, string]} */ ([name, value]);
      const limit = check.count('maxDecompressedBytes', options.maxDecompressedBytes);
      if (limit === 0) throw new RangeError('maxDecompressedBytes must be at least 1');
      return /** @type {[string, string]} */ (['max_size', String(Math.min(limit, 2 ** 31 - 1))]);
    });
    this.#codec = addon.codecNew(writer, texts);
  }

  /**
   * The bytes and flags to store.
   * @param {unknown} _key
   * @param {unknown} value
   */
  serialize(_key, value) {
    return encode(this.#codec, value);
  }

  /**
   * The value that was stored with these bytes and flags.
   * @param {unknown} key For the message of an error.
   * @param {Uint8Array} data
   * @param {number | null} [flags]
   */
  deserialize(key, data, flags) {
    if (!(data instanceof Uint8Array || isUint8Array(data))) {
      throw check.wrongType('the data', 'a Buffer', data);
    }
    flags ??= 0;
    if (flags !== flags >>> 0) throw check.wrongType('the flags', 'a 32-bit number', flags);
    try {
      return decode(this.#codec, data, flags);
    } catch (cause) {
      throw UnreadableValueError.of(`the key ${key}`, cause);
    }
  }
}

/** The format of PHP's class `Memcache`, with no "d". */
class PhpMemcache extends PhpValues {
  /** @param {Limit & Threshold} [options] */
  constructor(options) {
    super('php-memcache', options);
  }
}

/** The format of PHP's class `Memcached`. It reads every serializer and compression. */
class PhpMemcached extends PhpValues {
  /** @param {Limit & Threshold & { serializer?: string }} [options] */
  constructor(options) {
    super('php-memcached', options);
  }
}

/** The format of PHP's class `Redis`. Redis has no flags, so the settings must be PHP's. */
class PhpRedis extends PhpValues {
  /** @param {Limit & { serializer?: string, compression?: string }} [options] */
  constructor(options) {
    super('phpredis', options);
  }
}

/** A session's variables, as PHP hands them to a framework's own handler. */
class PhpSessionData extends PhpValues {
  /** @param {Limit & { serializer?: string }} [options] `serializer` is `session.serialize_handler`. */
  constructor(options) {
    super('session', options);
  }
}

module.exports = {
  PhpCustom,
  PhpEnum,
  PhpMemcache,
  PhpMemcached,
  PhpObject,
  PhpRedis,
  PhpSessionData,
  PhpValues,
  UnreadableValueError,
};
