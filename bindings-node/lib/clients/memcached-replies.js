// npm memcached reads replies as lines of text. On some of PHP's values it would give noise, hang,
// or throw where nothing can catch it. It takes a server's refusal of one command for its death.
// Here all of those become a CLIENT_ERROR, which fails that command alone.
'use strict';

/** @param {number} flags @param {number} length @param {string} line The value's first line. */
function obstacle(flags, length, line) {
  // The client takes flag 2 for JSON. To PHP it marks a zlib stream, which starts with "x", or a float.
  const hasFlag2 = (flags & 2) !== 0;
  const byPhpMemcached = (flags & 0x10) !== 0 && (flags & 0xe0) !== 0;
  if (byPhpMemcached || (hasFlag2 && line.startsWith('x'))) return 'it is compressed';
  if (hasFlag2 && /^-?[.IN]/.test(line)) return `the float ${line} is not JSON`;
  if (Buffer.byteLength(line) !== length) return 'it holds a CRLF, or is not UTF-8';
  return undefined;
}

/**
 * Puts an error in place of each refusal, and each complete reply that holds such a value.
 * @param {string[]} lines
 */
function containFailures(lines) {
  let start = 0;
  for (let at = 0; at < lines.length; at++) {
    if (!lines[at].startsWith('VALUE ')) {
      lines[at] = lines[at].replace(/^SERVER_ERROR/, 'CLIENT_ERROR');
      start = at + 1;
      continue;
    }
    if (at + 1 === lines.length) return;
    const [, key, flags, length] = lines[at++].split(' ');
    const reason = obstacle(Number(flags), Number(length), lines[at]);
    if (!reason) continue;
    const end = lines.indexOf('END', at);
    if (end < 0) return;
    const error = `CLIENT_ERROR cannot read the key ${key}: ${reason}. Use anyring/memjs`;
    lines.splice(start, end + 1 - start, error);
    at = start++;
  }
}

module.exports = { containFailures };
