// Values as PHP's two memcached extensions store them: bytes, with flags for type and compression.
'use strict';

const { isUint8Array } = require('node:util').types;
const { deflateSync, inflateSync } = require('node:zlib');

const check = require('../arguments');
const fastlz = require('./fastlz');
const php = require('./php-types');

/** @typedef {'string' | 'integer' | 'float' | 'boolean' | 'serialized'} Type */

/**
 * @typedef {object} Format
 * @property {Record<Type, number>} types The flags of each type.
 * @property {Record<number, string>} foreignTypes Values of memcached.serializer, by their flags.
 * @property {string} falseText
 * @property {number} compressionMask
 * @property {number} zlibFlags
 * @property {number} threshold The length from which the extension compresses by default.
 * @property {(bytes: Buffer) => Buffer} compress
 * @property {(bytes: Buffer, flags: number, limit: number) => Buffer} expand
 */

/** The upper half of the flags belongs to the application. */
const EXTENSION_FLAGS = 0xffff;
/** Both extensions store a value as it is unless compression saves about this much. */
const LEAST_RATIO = 1.3;
const LENGTH_BYTES = 4;

/** @param {number} limit */
function tooLarge(limit) {
  return new RangeError(`it expands to more than maxDecompressedBytes, which is ${limit}`);
}

/** @param {Buffer} bytes @param {number} limit */
function inflate(bytes, limit) {
  try {
    return inflateSync(bytes, { maxOutputLength: limit });
  } catch (cause) {
    if (Object(cause).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limit);
    throw new RangeError('its zlib data is corrupt', { cause });
  }
}

/** @param {number} flags */
function unknownFlags(flags) {
  return new RangeError(
    `its flags, ${flags}, are not this extension's: check the option values against what wrote it`,
  );
}

/** @type {Record<string, Format>} */
const FORMATS = {
  'php-memcache': {
    types: { string: 0, serialized: 1, boolean: 0x100, integer: 0x300, float: 0x700 },
    foreignTypes: {},
    falseText: '0',
    compressionMask: 2,
    zlibFlags: 2,
    threshold: 20_000,
    compress: (bytes) => deflateSync(bytes),
    expand: (bytes, _flags, limit) => inflate(bytes, limit),
  },
  'php-memcached': {
    types: { string: 0, integer: 1, float: 2, boolean: 3, serialized: 4 },
    foreignTypes: { 5: 'igbinary', 6: 'json', 7: 'msgpack' },
    falseText: '',
    compressionMask: 0xf0,
    zlibFlags: 0x30,
    threshold: 2000,
    compress(bytes) {
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32LE(bytes.length);
      return Buffer.concat([length, deflateSync(bytes)]);
    },
    expand(bytes, flags, limit) {
      const method = { 0x30: 'zlib', 0x50: 'fastlz', 0x90: 'zstd' }[flags & 0xf0];
      if (!method) throw unknownFlags(flags);
      if (method === 'zstd') {
        throw new RangeError('it is compressed with zstd: set memcached.compression_type=fastlz');
      }
      if (bytes.length <= LENGTH_BYTES) throw new RangeError(`its ${method} data is cut short`);
      const [size, block] = [bytes.readUInt32LE(), bytes.subarray(LENGTH_BYTES)];
      if (size > limit) throw tooLarge(limit);
      const expanded = method === 'zlib' ? inflate(block, limit) : fastlz.expand(block, size);
      if (expanded.length !== size) throw new RangeError(`its ${method} data has the wrong length`);
      return expanded;
    },
  },
};

/** @type {Record<Type, (bytes: Buffer) => unknown>} */
const READERS = {
  string: php.readString,
  integer: (bytes) => php.readInteger(bytes.toString()),
  float: (bytes) => php.readFloat(bytes.toString()),
  boolean: (bytes) => php.readBoolean(bytes.toString()),
  serialized: php.unserialize,
};

/** Turns values into the bytes and flags of one extension, and back. */
class PhpValues {
  #format;
  #limit;
  #readers;

  /** @param {string} extension @param {number} [limit] The most bytes that a value may expand to. */
  constructor(extension, limit = 64 * 2 ** 20) {
    if (!Object.hasOwn(FORMATS, extension)) {
      throw new RangeError(`values cannot be ${extension}: it takes php-memcache or php-memcached`);
    }
    this.#format = FORMATS[extension];
    this.#limit = check.count('maxDecompressedBytes', limit);
    if (this.#limit === 0) throw new RangeError('maxDecompressedBytes must be at least 1');
    const types = /** @type {[Type, number][]} */ (Object.entries(this.#format.types));
    this.#readers = new Map(types.map(([type, flags]) => [flags, READERS[type]]));
    try {
      require('php-serialize');
    } catch (cause) {
      throw new Error('the option values needs a package: npm install php-serialize', { cause });
    }
  }

  /** @param {unknown} value @returns {{ bytes: Buffer, flags: number }} */
  encode(value) {
    const { types, threshold, compress, zlibFlags } = this.#format;
    const [type, content] = this.#written(value);
    const bytes = Buffer.from(content);
    if (bytes.length >= threshold) {
      const compressed = compress(bytes);
      if (compressed.length * LEAST_RATIO < bytes.length) {
        return { bytes: compressed, flags: types[type] | zlibFlags };
      }
    }
    return { bytes, flags: types[type] };
  }

  /** @param {Buffer} bytes @param {number} flags */
  decode(bytes, flags) {
    const { compressionMask, expand, foreignTypes } = this.#format;
    const type = flags & EXTENSION_FLAGS & ~compressionMask;
    if (type in foreignTypes) {
      throw new RangeError(`it is in ${foreignTypes[type]} format: set memcached.serializer=php`);
    }
    const read = this.#readers.get(type);
    if (!read) throw unknownFlags(flags);
    return read(flags & compressionMask ? expand(bytes, flags, this.#limit) : bytes);
  }

  /** @param {unknown} value @returns {[Type, string | Uint8Array]} */
  #written(value) {
    if (typeof value === 'string') return ['string', check.text('a value', value)];
    if (isUint8Array(value)) return ['string', value];
    if (typeof value === 'boolean') return ['boolean', value ? '1' : this.#format.falseText];
    if (typeof value === 'bigint') return ['integer', String(php.fitsPhp(value))];
    if (typeof value !== 'number') return ['serialized', php.serialize(value)];
    return [Number.isSafeInteger(value) ? 'integer' : 'float', String(value)];
  }
}

module.exports = { PhpValues };
