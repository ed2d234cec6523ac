// Expands a FastLZ block. No package on npm reads level 2, which PHP writes from 64 KiB up.
'use strict';

/** In level 2, this distance says that 16 more bits follow. */
const FAR = 8191;

/**
 * A block is a series of literal runs and copies of earlier output. Each starts with a byte of
 * three bits for the copy's length, or 0 for a run, and five for its distance or the run's length.
 * @param {Uint8Array} block
 * @param {number} size The length of the result. A block that gives any other is refused.
 */
function expand(block, size) {
  const corrupt = () => new RangeError('its FastLZ data is corrupt');
  const output = Buffer.alloc(size);
  let [read, written] = [1, 0];
  const next = () => {
    if (read >= block.length) throw corrupt();
    return block[read++];
  };
  // The first instruction is always a run, so its top bits are free to hold the level.
  const level = (block[0] >> 5) + 1;
  if (level > 2) throw corrupt();

  for (let instruction = block[0] & 31; ; instruction = next()) {
    let length = instruction >> 5;
    if (length === 0) {
      for (let left = instruction + 1; left > 0; left--) output[written++] = next();
    } else {
      for (let more = length === 7; more;) {
        const extra = next();
        length += extra;
        more = level === 2 && extra === 255;
      }
      let distance = ((instruction & 31) << 8) | next();
      if (level === 2 && distance === FAR) distance += (next() << 8) | next();
      const end = written + length + 2;
      if (distance >= written || end > size) throw corrupt();
      // Byte by byte, because a copy may overlap its own output.
      for (; written < end; written++) output[written] = output[written - distance - 1];
    }
    if (read === block.length) break;
  }
  if (written !== size) throw corrupt();
  return output;
}

module.exports = { expand };
