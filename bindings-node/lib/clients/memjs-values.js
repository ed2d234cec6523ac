// Makes a memjs client carry values as a PHP extension does.
'use strict';

const { PhpMemcache, PhpMemcached } = require('./values');

/**
 * @typedef {object} ValueOptions
 * @property {'php-memcache' | 'php-memcached' | PhpMemcache | PhpMemcached} [values] The extension whose values to read and write.
 * @property {number} [maxDecompressedBytes] The most that one value may expand to. 64 MiB by default.
 */

/**
 * The part of memjs 1.3 that this module touches.
 * @typedef {object} Client
 * @property {{ serializer?: unknown }} options
 * @property {object} serializer
 * @property {(key: string, callback?: GetCallback) => unknown} get
 */
/** @typedef {(error: unknown, value: any, flags: Buffer | null) => void} GetCallback */

/**
 * The format that the options name, if any. It changes nothing, so a refusal leaves the client whole.
 * @param {Client} client
 * @param {ValueOptions['values']} values
 * @param {number} [maxDecompressedBytes]
 */
function valuesFor(client, values, maxDecompressedBytes) {
  if (typeof values !== 'string' && maxDecompressedBytes !== undefined) {
    throw new RangeError(
      "the option maxDecompressedBytes needs the option values, as an extension's name",
    );
  }
  if (values === undefined) return undefined;
  if (client.options.serializer) {
    throw new RangeError("the client's serializer cannot be honoured along with the option values");
  }
  if (values instanceof PhpMemcache || values instanceof PhpMemcached) return values;
  if (values === 'php-memcache') return new PhpMemcache({ maxDecompressedBytes });
  if (values === 'php-memcached') return new PhpMemcached({ maxDecompressedBytes });
  throw new RangeError(
    `values cannot be ${values}: it takes php-memcache or php-memcached, or a PhpMemcache or PhpMemcached`,
  );
}

/** @param {Client} client @param {PhpMemcache | PhpMemcached} values */
function carryValues(client, values) {
  client.serializer = {
    ...client.serializer,
    /** @param {number} _opcode @param {unknown} value @param {Buffer | ''} extras */
    serialize(_opcode, value, extras) {
      if (extras === '') {
        throw new RangeError(
          'append and prepend cannot be used with the option values: they would corrupt a compressed or serialized value',
        );
      }
      const { data, flags } = values.serialize(undefined, value);
      extras.writeUInt32BE(flags);
      return { value: data, extras };
    },
  };

  // Not in the serializer, which memjs calls where nothing could catch an error.
  const get = client.get.bind(client);
  client.get = (key, callback) => {
    // For a promise, memjs calls back into this function.
    if (!callback) return get(key, callback);
    return get(key, (error, bytes, flags) => {
      if (!flags) return callback(error, null, null);
      let value;
      try {
        value = values.deserialize(key, bytes, flags.readUInt32BE());
      } catch (unreadable) {
        return callback(unreadable, null, null);
      }
      callback(null, value, flags);
    });
  };
}

module.exports = { carryValues, valuesFor };
