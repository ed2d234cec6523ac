// How much a reply holds, for the metrics. anyring.h documents it, as `anyring_redis_size`.
'use strict';

/** @typedef {[items: number, nils: number, bytes: number, isError: number]} Size */

/** A new array would cost more than the measuring. */
const ROOM = new Float64Array(1024);

/** @param {unknown} reply @returns {Size} */
function sizeOf(reply) {
  if (!Array.isArray(reply)) {
    return [1, Number(reply === null), bytesIn(reply), Number(reply instanceof Error)];
  }
  let nils = 0;
  for (const item of reply) if (item === null) nils++;
  return [reply.length, nils, bytesIn(reply), 0];
}

/**
 * The sizes of the replies in these slots, end to end. They last until the next call.
 * @param {unknown[]} slots @param {number} first @param {number} count
 */
function sizesOf(slots, first, count) {
  const sizes = 4 * count <= ROOM.length ? ROOM : new Float64Array(4 * count);
  for (let at = 0; at < count; at++) sizes.set(sizeOf(slots[first + at]), 4 * at);
  return sizes;
}

/** @param {unknown} reply @returns {number} */
function bytesIn(reply) {
  if (typeof reply === 'string') return Buffer.byteLength(reply);
  if (typeof reply !== 'object' || reply === null || reply instanceof Error) return 0;
  if (reply instanceof Uint8Array) return reply.length;
  const items = Symbol.iterator in reply ? reply : Object.entries(reply);
  let bytes = 0;
  for (const item of /** @type {Iterable<unknown>} */ (items)) bytes += bytesIn(item);
  return bytes;
}

module.exports = { sizeOf, sizesOf };
