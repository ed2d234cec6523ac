// The replies to a call, read where src/engine.rs wrote them.
'use strict';

const { constants } = require('./native');

const { CAUSE_CLOSED, CAUSE_GARBAGE, CAUSE_NONE, CAUSE_TIMEOUT } = constants;
const [RESULT, FLAGS, LOW, HIGH, SERVER, LENGTH, HEADER_WORDS] = [0, 1, 2, 3, 4, 5, 6];
/** For each cause that the engine finds by itself, the code that a socket would give. */
const CODES = {
  [CAUSE_TIMEOUT]: 'ETIMEDOUT',
  [CAUSE_CLOSED]: 'ECONNRESET',
  [CAUSE_GARBAGE]: 'EPROTO',
};
const MOST_CAUSES = 1000;

/** Memory that the addon writes to. Values are views of it, so it is written only once. */
class Page {
  used = 0;

  /** @param {number} size */
  constructor(size) {
    this.bytes = Buffer.allocUnsafeSlow(size);
    this.buffer = this.bytes.buffer;
    this.words = new Uint32Array(this.buffer, 0, size >>> 2);
  }

  /** @param {number} start @param {number} length */
  view(start, length) {
    return Buffer.from(this.buffer, start, length);
  }
}

/** The engine keeps only the words of a socket's error. This finds the error again. */
class Causes {
  /** @type {Map<string, Error>} */
  #byWords = new Map();

  /** Gives the words to tell the engine. @param {Error} error */
  keep(error) {
    // A host with several addresses fails with an error for each, and no message.
    const all = error instanceof AggregateError ? error.errors : [error];
    const words = all.map(({ message }) => message.trim()).join(', ');
    if (this.#byWords.size === MOST_CAUSES) this.#byWords.clear();
    this.#byWords.set(words, error);
    return words;
  }

  /** @param {number} kind @param {string} words @returns {NodeJS.ErrnoException | undefined} */
  find(kind, words) {
    if (kind === CAUSE_NONE) return undefined;
    return this.#byWords.get(words) ?? Object.assign(new Error(words), { code: CODES[kind] });
  }
}

/** A cursor over one call's replies. It starts at the first, and lasts while the call settles. */
class Replies {
  #causes;
  #page = new Page(0);
  #at = 0;
  #end = 0;
  /** @type {Map<string, Error> | undefined} The keys that fail alike share an error. */
  #errors;

  /** @param {Causes} causes */
  constructor(causes) {
    this.#causes = causes;
  }

  /** @param {Page} page @param {number} start @param {number} end Both count words. */
  moveTo(page, start, end) {
    this.#page = page;
    this.#at = start;
    this.#end = end;
    this.#errors = undefined;
  }

  /** Another cursor at the same reply, which moves by itself. */
  copy() {
    const copy = new Replies(this.#causes);
    copy.moveTo(this.#page, this.#at, this.#end);
    return copy;
  }

  /** Whether it is at a reply, and not past the last. */
  get hasReply() {
    return this.#at < this.#end;
  }

  next() {
    this.#at += HEADER_WORDS + Math.ceil(this.#word(LENGTH) / 4);
  }

  /** DONE, MISSING, NOT_STORED, CHANGED, REFUSED, FAILED or UNREADABLE. */
  get result() {
    return this.#word(RESULT);
  }

  get flags() {
    return this.#page.bytes.readUInt32BE(4 * (this.#at + FLAGS));
  }

  /** The flags as four bytes, the highest first. */
  flagBytes() {
    return this.#page.view(4 * (this.#at + FLAGS), 4);
  }

  /** A counter, as near as a number can be. */
  get number() {
    return this.#word(HIGH) * 2 ** 32 + this.#word(LOW);
  }

  /** A token for `cas`, in decimal. */
  token() {
    return String((BigInt(this.#word(HIGH)) << 32n) | BigInt(this.#word(LOW)));
  }

  /** The id of the server, if the command went to all of them. */
  get server() {
    return this.#word(SERVER);
  }

  data() {
    return this.#page.view(4 * (this.#at + HEADER_WORDS), this.#word(LENGTH));
  }

  text() {
    const start = 4 * (this.#at + HEADER_WORDS);
    return this.#page.bytes.toString('utf8', start, start + this.#word(LENGTH));
  }

  /** Why a reply has FAILED. */
  get reason() {
    return this.#word(LOW);
  }

  /** The error of a reply that has FAILED, with `cause`, `code` and `outcomeUnknown`. */
  failure() {
    const text = this.text();
    let error = (this.#errors ??= new Map()).get(text);
    if (error) return /** @type {Error} */ (error);
    const [message, words] = text.split('\0');
    const cause = this.#causes.find(this.#word(HIGH), words);
    const about = { code: cause?.code, outcomeUnknown: this.reason === constants.REASON_UNKNOWN };
    error = Object.assign(new Error(message, { cause }), about);
    this.#errors.set(text, error);
    return /** @type {Error} */ (error);
  }

  /** @param {number} field */
  #word(field) {
    return this.#page.words[this.#at + field];
  }
}

module.exports = { Causes, Page, Replies };
