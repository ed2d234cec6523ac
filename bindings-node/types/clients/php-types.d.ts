/** @param {bigint} integer */
export function fitsPhp(integer: bigint): bigint;
/** @param {string} text */
export function readBoolean(text: string): text is "1";
/** @param {string} text */
export function readFloat(text: string): number;
/** @param {string} text */
export function readInteger(text: string): number | bigint;
/** @param {Buffer} bytes */
export function readString(bytes: Buffer): string | Buffer<ArrayBuffer>;
/** @param {unknown} value */
export function serialize(value: unknown): string;
/** @param {Buffer} bytes What PHP's `serialize` wrote. */
export function unserialize(bytes: Buffer): unknown;
