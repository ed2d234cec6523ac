// The options that make a memcached client carry values as a PHP extension does.
'use strict';

const { PhpMemcache, PhpMemcached } = require('./values');

/** @typedef {PhpMemcache | PhpMemcached} Format */
/**
 * @typedef {object} ValueOptions
 * @property {'php-memcache' | 'php-memcached' | Format} [values] The extension whose values to read and write.
 * @property {number} [maxDecompressedBytes] The most that one value may expand to. 64 MiB by default.
 */

/** The format that the options name, if any. @param {ValueOptions} options */
function formatOf({ values, maxDecompressedBytes }) {
  if (typeof values !== 'string' && maxDecompressedBytes !== undefined) {
    throw new RangeError(
      "the option maxDecompressedBytes needs the option values, as an extension's name",
    );
  }
  if (values === undefined) return undefined;
  if (values instanceof PhpMemcache || values instanceof PhpMemcached) return values;
  if (values === 'php-memcache') return new PhpMemcache({ maxDecompressedBytes });
  if (values === 'php-memcached') return new PhpMemcached({ maxDecompressedBytes });
  throw new RangeError(
    `values cannot be ${values}: it takes php-memcache or php-memcached, or a PhpMemcache or PhpMemcached`,
  );
}

const cannotJoin = () =>
  new RangeError(
    'append and prepend cannot be used with the option values: they would corrupt a compressed or serialized value',
  );

module.exports = { cannotJoin, formatOf };
