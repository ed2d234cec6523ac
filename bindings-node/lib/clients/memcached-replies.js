// npm memcached reads replies as lines of text. On some of PHP's values it would give noise, hang,
// or throw where nothing can catch it. It takes a server's refusal of one command for its death.
// Here all of those become a CLIENT_ERROR, which fails that command alone.
'use strict';

const { isUtf8 } = require('node:buffer');

const CRLF = '\r\n';

/** @param {number} flags @param {Buffer} value */
function obstacle(flags, value) {
  // The client takes flag 2 for JSON. To PHP it marks a zlib stream, which starts with "x", or a float.
  const start = (flags & 2) !== 0 ? value.toString('latin1', 0, 32) : '';
  const byPhpMemcached = (flags & 0x10) !== 0 && (flags & 0xe0) !== 0;
  if (byPhpMemcached || start.startsWith('x')) return 'it is compressed';
  if (/^-?[.IN]/.test(start)) return `the float ${start} is not JSON`;
  if (value.includes(CRLF)) return 'it holds a CRLF';
  if (!isUtf8(value)) return 'it is not UTF-8';
  return undefined;
}

/** Cuts one connection's bytes into replies that the client can read. */
class Replies {
  #unread = Buffer.alloc(0);
  /** A reply that has not ended yet. The client would forget its start between two chunks. */
  #body = '';
  /** @type {string | undefined} */
  #error;

  /**
   * The text of the replies that this chunk completes.
   * @param {Buffer} chunk
   */
  read(chunk) {
    const bytes = Buffer.concat([this.#unread, chunk]);
    let replies = '';
    let at = 0;
    for (let lineEnd; (lineEnd = bytes.indexOf(CRLF, at)) >= 0;) {
      const line = bytes.toString('utf8', at, lineEnd);
      const next = lineEnd + CRLF.length;
      if (!line.startsWith('VALUE ')) {
        if (/^(STAT|ITEM) /.test(line)) this.#body += line + CRLF;
        else replies += this.#endedBy(line) + CRLF;
        at = next;
        continue;
      }
      const [, key, flags, length] = line.split(' ');
      const valueEnd = next + Number(length);
      if (!(valueEnd + CRLF.length <= bytes.length)) break;
      const value = bytes.subarray(next, valueEnd);
      const reason = obstacle(Number(flags), value);
      if (reason) this.#error ??= `cannot read the key ${key}: ${reason}. Use anyring/memjs`;
      else this.#body += line + CRLF + value.toString() + CRLF;
      at = valueEnd + CRLF.length;
    }
    this.#unread = bytes.subarray(at);
    return replies;
  }

  /** @param {string} line */
  #endedBy(line) {
    const error = /^SERVER_ERROR (.*)/.exec(line)?.[1] ?? this.#error;
    const reply = error ? `CLIENT_ERROR ${error}` : this.#body + line;
    this.#body = '';
    this.#error = undefined;
    return reply;
  }
}

module.exports = { Replies };
