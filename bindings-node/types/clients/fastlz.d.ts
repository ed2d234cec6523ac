/**
 * A block is a series of literal runs and copies of earlier output. Each starts with a byte of
 * three bits for the copy's length, or 0 for a run, and five for its distance or the run's length.
 * @param {Uint8Array} block
 * @param {number} size The length of the result. A block that gives any other is refused.
 */
export function expand(block: Uint8Array, size: number): Buffer<ArrayBuffer>;
