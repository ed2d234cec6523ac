export type ValueOptions = {
    /**
     * The extension whose values to read and write.
     */
    values?: PhpMemcache | "php-memcache" | PhpMemcached | "php-memcached" | undefined;
    /**
     * The most that one value may expand to. 64 MiB by default.
     */
    maxDecompressedBytes?: number | undefined;
};
/**
 * The part of memjs 1.3 that this module touches.
 */
export type Client = {
    options: {
        serializer?: unknown;
    };
    serializer: object;
    get: (key: string, callback?: GetCallback) => unknown;
};
export type GetCallback = (error: unknown, value: any, flags: Buffer | null) => void;
/** @param {Client} client @param {PhpMemcache | PhpMemcached} values */
export function carryValues(client: Client, values: PhpMemcache | PhpMemcached): void;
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
export function valuesFor(client: Client, values: ValueOptions["values"], maxDecompressedBytes?: number): PhpMemcache | PhpMemcached | undefined;
import { PhpMemcache } from "./values";
import { PhpMemcached } from "./values";
