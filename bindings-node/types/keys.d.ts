/**
 * A number must be an integer.
 */
export type Key = string | Uint8Array | number | bigint;
/** @param {Handle} ring @param {unknown} key */
export function indexOf(ring: Handle, key: unknown): number;
/** @param {Handle} ring @param {Key[]} keys */
export function indicesOf(ring: Handle, keys: Key[]): Uint32Array<ArrayBuffer>;
/** @param {unknown} key @returns {key is number | bigint} */
export function isInteger(key: unknown): key is number | bigint;
/** @param {Handle} ring @param {unknown} key */
export function keyBytes(ring: Handle, key: unknown): Uint8Array<ArrayBufferLike>;
/** @template {Key} K @param {Iterable<K>} keys @returns {K[]} */
export function keyList<K extends Key>(keys: Iterable<K>): K[];
/** One key as the addon takes it. @param {Handle} ring @param {unknown} key */
export function shortKey(ring: Handle, key: unknown): string | Uint8Array<ArrayBufferLike>;
/**
 * The key's bytes whatever the ring: an integer is its decimal text.
 * @param {unknown} key
 * @returns {Uint8Array}
 */
export function writtenKey(key: unknown): Uint8Array;
import type { Handle } from './addon';
