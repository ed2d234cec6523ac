// How much a reply holds, for the metrics. anyring.h documents it, as `anyring_redis_size`.
'use strict';

/** A new array would cost more than the measuring. */
const ROOM = new Float64Array(1024);

/** The bytes in a string, none in a number, -1 for nil, and NaN for any other reply. @param {unknown} reply */
function lengthOf(reply) {
  if (reply === null) return -1;
  return typeof reply !== 'object' || reply instanceof Uint8Array ? bytesIn(reply) : NaN;
}

/**
 * The sizes of the replies in these slots, end to end. They last until the next call.
 * @param {unknown[]} slots @param {number} first @param {number} count
 */
function sizesOf(slots, first, count) {
  const sizes = 4 * count <= ROOM.length ? ROOM : new Float64Array(4 * count);
  for (let at = 0; at < count; at++) {
    const reply = slots[first + at];
    const items = Array.isArray(reply) ? reply : [reply];
    let [nils, bytes] = [0, 0];
    for (const item of items) {
      if (item === null) nils++;
      else bytes += bytesIn(item);
    }
    sizes[4 * at] = items.length;
    sizes[4 * at + 1] = nils;
    sizes[4 * at + 2] = bytes;
    sizes[4 * at + 3] = Number(reply instanceof Error);
  }
  return sizes;
}

/** @param {unknown} reply @returns {number} */
function bytesIn(reply) {
  if (typeof reply === 'string') return Buffer.byteLength(reply);
  if (reply instanceof Uint8Array) return reply.length;
  if (typeof reply !== 'object' || reply === null || reply instanceof Error) return 0;
  const items = Symbol.iterator in reply ? reply : Object.entries(reply);
  let bytes = 0;
  for (const item of /** @type {Iterable<unknown>} */ (items)) bytes += bytesIn(item);
  return bytes;
}

module.exports = { lengthOf, sizesOf };
