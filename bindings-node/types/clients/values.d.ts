export type Limit = {
    /**
     * The most that one value may expand to. 64 MiB by default.
     */
    maxDecompressedBytes?: number | undefined;
    /**
     * The most in all of one value's arrays and objects. 2,000,000 by default.
     */
    maxEntries?: number | undefined;
};
export type Threshold = {
    /**
     * The size from which values are compressed. 0 is never.
     */
    compressThreshold?: number | undefined;
};
import { PhpCustom } from "./php-types";
import { PhpEnum } from "./php-types";
/** The format of PHP's class `Memcache`, with no "d". */
export class PhpMemcache extends PhpValues {
    /** @param {Limit & Threshold} [options] */
    constructor(options?: Limit & Threshold);
}
/** The format of PHP's class `Memcached`. It reads every serializer and compression. */
export class PhpMemcached extends PhpValues {
    /** @param {Limit & Threshold & { serializer?: string }} [options] */
    constructor(options?: Limit & Threshold & {
        serializer?: string;
    });
}
import { PhpObject } from "./php-types";
/** The format of PHP's class `Redis`. Redis has no flags, so the settings must be PHP's. */
export class PhpRedis extends PhpValues {
    /** @param {Limit & { serializer?: string, compression?: string }} [options] */
    constructor(options?: Limit & {
        serializer?: string;
        compression?: string;
    });
}
/** A session's variables, as PHP hands them to a framework's own handler. */
export class PhpSessionData extends PhpValues {
    /** @param {Limit & { serializer?: string }} [options] `serializer` is `session.serialize_handler`. */
    constructor(options?: Limit & {
        serializer?: string;
    });
}
/** One extension's format. */
export class PhpValues {
    /** @param {string} writer @param {Limit} [options] */
    constructor(writer: string, options?: Limit);
    /**
     * The bytes and flags to store.
     * @param {unknown} _key
     * @param {unknown} value
     */
    serialize(_key: unknown, value: unknown): {
        data: Buffer;
        flags: number;
    };
    /**
     * The value that was stored with these bytes and flags.
     * @param {unknown} key For the message of an error.
     * @param {Uint8Array} data
     * @param {number | null} [flags]
     */
    deserialize(key: unknown, data: Uint8Array, flags?: number | null): any;
    #private;
}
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
export class UnreadableValueError extends RangeError {
    /** @param {string} what @param {unknown} cause An error of the addon's. */
    static of(what: string, cause: unknown): unknown;
}
export { PhpCustom, PhpEnum, PhpObject };
