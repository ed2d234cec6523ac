export type Format = PhpMemcache | PhpMemcached;
export type ValueOptions = {
    /**
     * The extension whose values to read and write.
     */
    values?: "php-memcache" | "php-memcached" | Format | undefined;
    /**
     * The most that one value may expand to. 64 MiB by default.
     */
    maxDecompressedBytes?: number | undefined;
};
export function cannotJoin(): RangeError;
/** @typedef {PhpMemcache | PhpMemcached} Format */
/**
 * @typedef {object} ValueOptions
 * @property {'php-memcache' | 'php-memcached' | Format} [values] The extension whose values to read and write.
 * @property {number} [maxDecompressedBytes] The most that one value may expand to. 64 MiB by default.
 */
/** The format that the options name, if any. @param {ValueOptions} options */
export function formatOf({ values, maxDecompressedBytes }: ValueOptions): PhpMemcache | PhpMemcached | undefined;
import { PhpMemcache } from "./values";
import { PhpMemcached } from "./values";
