// V8 ends the process when its heap cannot grow, so large values ask first.
'use strict';

const { getHeapStatistics } = require('node:v8');

const { addon } = require('../addon');

/** V8's young generation at its largest, which counts in the heap's limit but keeps nothing. */
const YOUNG_BYTES = 48 << 20;
/** The collector's threads each reserve 64 MiB of addresses from glibc when they first have work. */
const THREAD_BYTES = 320 << 20;

/** Throws unless both the heap's limit and the system leave so many bytes. @param {number} bytes */
function requireHeap(bytes) {
  const { heap_size_limit: limit, used_heap_size: used } = getHeapStatistics();
  if (used + bytes + YOUNG_BYTES > limit) {
    throw new RangeError('there is not enough memory for it under --max-old-space-size');
  }
  addon.requireMemory(bytes + YOUNG_BYTES + Math.min(16 * bytes, THREAD_BYTES));
}

module.exports = { requireHeap };
