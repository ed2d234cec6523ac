// One connection to a memcached, on which every request is answered: by its reply, or by an error
// that says whether it was sent.
'use strict';

const { constants, native } = require('./native');

/** @import { Socket } from 'node:net' */
/** @import { StoredKey } from './native' */
/** @typedef {(outcome: number, replyOrError?: any) => void} Done */
/**
 * @template T
 * @typedef {{ bytes: string | Buffer, about: T, done: Done, next?: Request<T> }} Request
 */

const { DONE, LOST, REFUSED, UNSENT } = constants;
/** Silence is counted in ticks, not by the clock, so that a blocked event loop blames no server. */
const TICKS = 10;
/** These say that this machine ran out of something, and nothing of the server. */
const SHORTAGES = ['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM'];
/** A probe reads this key, because proxies hang up on most other commands. */
const PROBE_KEY = 'anyring-probe';

/** @param {string} name */
const addressOf = (name) => native.address(name, 11211);

/** @template T What a subclass keeps with each request. */
class Connection {
  isClosed = false;
  /** @type {Socket} */
  #socket;
  #timeout;
  #isReady = false;
  #isEnding = false;
  #silentTicks = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #ticker;
  /** @type {Request<T> | undefined} */
  oldest;
  /** @type {Request<T> | undefined} */
  #newest;

  /** @param {Socket} socket It is still connecting. @param {number} timeout In seconds. */
  constructor(socket, timeout) {
    this.#socket = socket.setNoDelay(true);
    this.#timeout = timeout;
    const cut = () => this.fail(withCode('the server closed the connection', 'ECONNRESET'));
    socket.on('error', (error) => this.fail(error)).on('end', cut);
    socket.on('close', cut).on('data', () => (this.#silentTicks = 0));
  }

  /** Sends what has waited for the connection. */
  ready() {
    this.#isReady = true;
    this.#silentTicks = 0;
    for (let each = this.oldest; each; each = each.next) this.#socket.write(each.bytes);
  }

  /** @param {string | Buffer} bytes @param {T} about @param {Done} done */
  request(bytes, about, done) {
    /** @type {Request<T>} */
    const request = { bytes, about, done, next: undefined };
    if (this.#newest) this.#newest.next = request;
    else [this.oldest, this.#silentTicks] = [request, 0];
    this.#newest = request;
    this.#ticker ??= setInterval(() => this.#tick(), (1000 * this.#timeout) / TICKS).unref();
    if (this.#isReady) this.#socket.write(bytes);
  }

  /** Answers the oldest request. @param {number} outcome @param {unknown} reply */
  answer(outcome, reply) {
    const request = /** @type {Request<T>} */ (this.oldest);
    this.oldest = request.next;
    if (!this.oldest) this.#newest = undefined;
    if (this.#isEnding) this.end();
    request.done(outcome, reply);
  }

  /** Closes the connection, and fails what is left on it. @param {NodeJS.ErrnoException} error */
  fail(error) {
    let request = this.oldest;
    this.oldest = this.#newest = undefined;
    this.#close();
    const isShortage = SHORTAGES.includes(error.code ?? '');
    const outcome = this.#isReady ? LOST : isShortage ? REFUSED : UNSENT;
    for (; request; request = request.next) request.done(outcome, error);
  }

  /** @param {string} what */
  garbled(what) {
    this.fail(withCode(`the server's reply is garbage: ${what}`, 'EPROTO'));
  }

  /** Closes it once its requests are answered. */
  end() {
    this.#isEnding = true;
    if (!this.oldest) this.#close();
  }

  /** @param {boolean} keeps */
  keepProcessAlive(keeps) {
    if (keeps) this.#socket.ref();
    else this.#socket.unref();
  }

  /**
   * Finds out whether the server gives any answer, and closes the connection.
   * @param {string | Buffer} bytes @param {T} about @param {Done} done
   */
  probeWith(bytes, about, done) {
    this.request(bytes, about, (outcome, error) => {
      done(this.#socket.bytesRead > 0 ? DONE : outcome, error);
    });
    this.end();
  }

  /**
   * Sends a request for each key, and is done when all are, or when one fails.
   * @param {StoredKey[]} keys @param {(key: StoredKey, done: Done) => void} send @param {Done} done
   */
  requestEach(keys, send, done) {
    let left = keys.length;
    /** @type {Done} */
    const count = (outcome, error) => {
      if (left > 0 && (outcome !== DONE || left === 1)) done(outcome, error);
      left = outcome === DONE ? left - 1 : 0;
    };
    this.#socket.cork();
    for (const key of keys) send(key, count);
    this.#socket.uncork();
  }

  #tick() {
    if (!this.oldest) this.#stopTicking();
    else if (++this.#silentTicks > TICKS) {
      this.fail(withCode(`timed out after ${this.#timeout} s`, 'ETIMEDOUT'));
    }
  }

  #stopTicking() {
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  #close() {
    this.isClosed = true;
    this.#stopTicking();
    this.#socket.destroy();
  }
}

/** @param {string} message @param {string} code */
const withCode = (message, code) => Object.assign(new Error(message), { code });

module.exports = { Connection, PROBE_KEY, addressOf };
