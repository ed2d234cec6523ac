// One connection to a server, on which every request is answered: by its reply, or by an error
// that says whether it was sent.
'use strict';

const { constants, native } = require('./native');

/** @import { Socket } from 'node:net' */
/** @typedef {(outcome: number, replyOrError?: any, missed?: number[]) => void} Done `missed` has the positions of the keys that had no value. */
/**
 * @template T, B
 * @typedef {{ bytes: B, about: T, done: Done, next?: Request<T, B> }} Request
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

/**
 * @template T What a subclass keeps with each request.
 * @template [B=string | Buffer] What it writes.
 */
class Connection {
  isClosed = false;
  isReady = false;
  /** How many seconds longer than usual a reply may take. */
  extraTime = 0;
  /** @type {Socket | undefined} */
  #socket;
  #keepsProcessAlive = true;
  #timeout;
  #isEnding = false;
  #silentTicks = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #ticker;
  /** @type {Request<T, B> | undefined} */
  oldest;
  /** @type {Request<T, B> | undefined} */
  #newest;

  /** @param {number} timeout In seconds. */
  constructor(timeout) {
    this.#timeout = timeout;
  }

  /** @param {Socket} socket It is still connecting. */
  adopt(socket) {
    this.#socket = socket.setNoDelay(true);
    this.keepProcessAlive(this.#keepsProcessAlive);
    const cut = () => this.fail(withCode('the server closed the connection', 'ECONNRESET'));
    socket.on('error', (error) => this.fail(error)).on('end', cut);
    socket.on('close', cut).on('data', () => (this.#silentTicks = 0));
    return this.isClosed ? socket.destroy() : socket;
  }

  /** @param {B} bytes */
  write(bytes) {
    this.#socket?.write(/** @type {string | Buffer} */ (bytes));
  }

  /** Sends what has waited for the connection. */
  ready() {
    this.isReady = true;
    this.#silentTicks = 0;
    for (let each = this.oldest; each; each = each.next) this.write(each.bytes);
  }

  /** @param {B} bytes @param {T} about @param {Done} done */
  request(bytes, about, done) {
    /** @type {Request<T, B>} */
    const request = { bytes, about, done, next: undefined };
    if (this.#newest) this.#newest.next = request;
    else [this.oldest, this.#silentTicks] = [request, 0];
    this.#newest = request;
    this.#ticker ??= setInterval(() => this.#tick(), (1000 * this.#timeout) / TICKS).unref();
    if (this.isReady) this.write(bytes);
  }

  /** Answers the oldest request. @param {number} outcome @param {unknown} reply */
  answer(outcome, reply) {
    const request = /** @type {Request<T, B>} */ (this.oldest);
    this.oldest = request.next;
    if (!this.oldest) this.#newest = undefined;
    if (this.#isEnding) this.end();
    request.done(outcome, reply);
  }

  /** Closes the connection, and fails what is left on it. @param {NodeJS.ErrnoException} error */
  fail(error) {
    const isShortage = SHORTAGES.includes(error.code ?? '');
    this.#failAll(this.isReady ? LOST : isShortage ? REFUSED : UNSENT, error);
  }

  /** The same for a reason that says nothing of the server's health. @param {Error} error */
  refuse(error) {
    this.#failAll(REFUSED, error);
  }

  /** @param {number} outcome @param {Error} error */
  #failAll(outcome, error) {
    let request = this.oldest;
    this.oldest = this.#newest = undefined;
    this.#close();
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
    this.#keepsProcessAlive = keeps;
    if (keeps) this.#socket?.ref();
    else this.#socket?.unref();
  }

  /**
   * Finds out whether the server gives any answer, and closes the connection.
   * @param {B} bytes @param {T} about @param {Done} done
   */
  probeWith(bytes, about, done) {
    this.request(bytes, about, (outcome, error) => {
      done(this.#socket?.bytesRead ? DONE : outcome, error);
    });
    this.end();
  }

  /**
   * Sends a request for each item, and is done with all their replies, or when one fails.
   * @template I
   * @param {I[]} items @param {(item: I, done: Done) => void} send @param {Done} done
   */
  requestEach(items, send, done) {
    /** @type {unknown[] | undefined} */
    let replies = [];
    /** @type {Done} */
    const gather = (outcome, reply) => {
      const gathered = replies;
      if (!gathered) return;
      if (outcome !== DONE) replies = undefined;
      if (outcome !== DONE) done(outcome, reply);
      else if (gathered.push(reply) === items.length) done(DONE, gathered);
    };
    this.#socket?.cork();
    for (const item of items) send(item, gather);
    this.#socket?.uncork();
  }

  #tick() {
    if (!this.oldest) this.#stopTicking();
    else if (++this.#silentTicks > TICKS * (1 + this.extraTime / this.#timeout)) {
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
    this.#socket?.destroy();
  }
}

/** @param {string} message @param {string} code */
const withCode = (message, code) => Object.assign(new Error(message), { code });

module.exports = { Connection, PROBE_KEY, addressOf };
