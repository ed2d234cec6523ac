// A connection to one Redis, which is opened when it must be. Every trip on it ends, in order: with
// its replies, or with an error that says whether it was sent.
'use strict';

const { Job, Trip, WatchEnded } = require('./job');
const { constants } = require('./native');
const { Outlet } = require('./outlet');

/** @import { Socket } from 'node:net' */
/** @import { Watch } from './job' */

/**
 * One connection of a stock client's, with its timers and its reconnecting turned off.
 * @typedef {object} Session
 * @property {(trip: Trip) => void} send
 * @property {() => void} close
 */
/**
 * What a session tells its line. Once it has been closed, it is not heard.
 * @typedef {object} Listener
 * @property {(socket: Socket, isWritten: boolean) => void} adopt A socket under TLS is not written to.
 * @property {() => void} ready
 * @property {(reply: unknown) => void} reply An error reply is an Error.
 * @property {() => void} renew Asks for a new connection, once this one's replies have come.
 * @property {(error: Error, isReply: boolean) => void} fail
 */
/**
 * How to reach one node. Times are in milliseconds, and are missing unless the user has set them.
 * @typedef {object} Dialer
 * @property {(listener: Listener) => Session} open
 * @property {boolean} [waitsForTurn] Whether the stock client holds its writes until the turn ends.
 * @property {number} [timeout]
 * @property {number} [connectTimeout]
 * @property {(attempts: number, cause: Error) => unknown} [retryDelay] A number asks to connect again.
 */
/**
 * @typedef {object} Owner
 * @property {(trips: Trip[], line: Line) => void} take Gets the trips that are over.
 * @property {(flush: () => void) => void} schedule Says when gathered commands are written.
 */

const { DONE, LOST, REFUSED, UNSENT } = constants;
/** Silence is counted in ticks, not by the clock, so that a blocked event loop blames no server. */
const TICKS = 10;
/** These say that this machine ran out of something, and nothing of the server. */
const SHORTAGES = ['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM'];

/** A trip that the dispatcher knows nothing of. @param {string} name */
const ownTrip = (name) => new Trip(new Job(-1, []), -1, [[name]], [undefined]);

class Line {
  /** Whether it keeps no connection while it is idle. */
  isClosing = false;
  /** @type {Watch | undefined} */
  watch;
  #dialer;
  #owner;
  #timeout;
  #isProbe;
  #keepsProcessAlive = true;
  /** @type {Session | undefined} */
  #session;
  /** @type {Listener | undefined} */
  #listener;
  /** @type {Socket | undefined} */
  #socket;
  /** @type {Outlet | undefined} */
  #outlet;
  /** @type {'closed' | 'opening' | 'open' | 'draining'} */
  #state = 'closed';
  /** @type {Trip[]} */
  #unsent = [];
  /** @type {Trip[]} Those from `#oldest` on await their replies. */
  #sent = [];
  #oldest = 0;
  #attempts = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #ticker;
  /** @type {NodeJS.Timeout | undefined} */
  #pause;
  #progress = 0;
  #silentTicks = 0;

  /** @param {Dialer} dialer @param {Owner} owner @param {number} timeout In milliseconds. */
  constructor(dialer, owner, timeout, isProbe = false) {
    this.#dialer = dialer;
    this.#owner = owner;
    this.#timeout = dialer.timeout || timeout;
    this.#isProbe = this.isClosing = isProbe;
  }

  get isIdle() {
    return !this.#unsent.length && !this.#sent.length;
  }

  /** @param {Trip} trip */
  send(trip) {
    if (!this.#ticker) this.#ticker = setInterval(this.#tick, this.#timeout / TICKS).unref();
    if (this.#state === 'open') return this.#write(trip);
    this.#unsent.push(trip);
    if (this.#state === 'closed') this.#open();
  }

  /** @param {boolean} keeps */
  keepProcessAlive(keeps) {
    this.#keepsProcessAlive = keeps;
    for (const each of [this.#socket, this.#pause]) each?.[keeps ? 'ref' : 'unref']();
  }

  /** Closes the connection once its trips are over. */
  end() {
    this.isClosing = true;
    if (this.isIdle) this.#close();
  }

  /** Fails every trip, for a reason that says nothing of the server. @param {Error} error */
  interrupt(error) {
    this.#failAll(error, REFUSED, REFUSED);
  }

  /** @param {Trip} trip */
  #write(trip) {
    const objection = trip.orders.find((order) => order?.objection)?.objection;
    if (objection) {
      trip.end(REFUSED, objection);
      return queueMicrotask(() => this.#owner.take([trip], this));
    }
    if (this.#sent.push(trip) === 1) this.#silentTicks = 0;
    this.#session?.send(trip);
  }

  #open() {
    [this.#state, this.#silentTicks] = ['opening', 0];
    /** @template {unknown[]} A @param {(...args: A) => void} act */
    const heard =
      (act) =>
      (/** @type {A} */ ...args) =>
        void (this.#listener === listener && act(...args));
    /** @type {Listener} */
    const listener = (this.#listener = {
      adopt: (socket, isWritten) => {
        if (this.#listener === listener) this.#adopt(socket, isWritten, listener);
        else socket.on('error', () => {}).destroy();
      },
      // A server that is loading is found out now, while nothing is on its way.
      ready: heard(() => this.#write(ownTrip('PING'))),
      reply: (reply) => void (this.#listener === listener && this.#take(reply)),
      renew: heard(() => this.#renew()),
      fail: heard((error, isReply) => this.#fail(error, isReply)),
    });
    try {
      if (this.watch?.isBegun)
        throw new WatchEnded('the connection that watched the keys has closed');
      this.#session = this.#dialer.open(listener);
    } catch (error) {
      queueMicrotask(() => listener.fail(/** @type {Error} */ (error), true));
    }
  }

  /** @param {Socket} socket @param {boolean} isWritten @param {Listener} listener */
  #adopt(socket, isWritten, listener) {
    this.#socket = socket;
    const schedule = this.#dialer.waitsForTurn ? process.nextTick : this.#owner.schedule;
    this.#outlet = isWritten ? new Outlet(socket, schedule) : undefined;
    this.keepProcessAlive(this.#keepsProcessAlive);
    const cut = () =>
      listener.fail(withCode('the server closed the connection', 'ECONNRESET'), false);
    socket.on('error', (error) => listener.fail(error, false));
    if (isWritten) socket.on('end', cut).on('close', cut);
  }

  /** @param {unknown} reply */
  #take(reply) {
    const trip = this.#sent[this.#oldest];
    this.#silentTicks = 0;
    if (this.#state === 'opening') return this.#greeted(reply);
    if (reply instanceof Error) {
      if (isLoading(reply)) return this.#fail(reply, true);
      // The name may stand for another server by now.
      if (reply.message.startsWith('READONLY')) this.#renew();
    }
    if (!trip || trip.replies.push(reply) < trip.lines.length) return;
    trip.digest();
    if (++this.#oldest === this.#sent.length) this.#sent.length = this.#oldest = 0;
    else if (this.#oldest > 1024 && this.#oldest > this.#sent.length / 2) {
      [this.#sent, this.#oldest] = [this.#sent.slice(this.#oldest), 0];
    }
    if (!this.#sent.length && (this.#state === 'draining' || (this.isClosing && !this.watch))) {
      this.#close();
      if (this.#unsent.length) this.#open();
    }
    this.#owner.take([trip], this);
  }

  /** Later, since a stock client may yet tell that the login or SELECT failed. @param {unknown} reply */
  #greeted(reply) {
    const listener = this.#listener;
    setImmediate(() => {
      if (this.#listener !== listener) return;
      // A user may lack the right to PING.
      if (reply instanceof Error && !/^(NOPERM|ERR unknown)/.test(reply.message)) {
        return this.#fail(reply, true);
      }
      [this.#state, this.#sent, this.#attempts] = ['open', [], 0];
      for (const trip of this.#unsent.splice(0)) this.#write(trip);
    });
  }

  #renew() {
    if (this.#state === 'open') this.#state = 'draining';
  }

  /** @param {NodeJS.ErrnoException} error @param {boolean} isReply Whether the server gave it. */
  #fail(error, isReply) {
    const isOpening = this.#state === 'opening';
    const isRefusal = (isReply && !isLoading(error)) || SHORTAGES.includes(error.code ?? '');
    if (this.#isProbe && (isReply || this.#socket?.bytesRead) && !isLoading(error)) {
      return this.#failAll(error, DONE, DONE);
    }
    if (isOpening && isRefusal) return this.#failAll(error, REFUSED, REFUSED);
    const delay = isOpening && !this.#isProbe && this.#dialer.retryDelay?.(++this.#attempts, error);
    if (typeof delay !== 'number') return this.#failAll(error, LOST, UNSENT);
    this.#close();
    [this.#state, this.#sent] = ['opening', []];
    this.#pause = setTimeout(() => ((this.#pause = undefined), this.#open()), delay);
    this.keepProcessAlive(this.#keepsProcessAlive);
  }

  /** @param {Error} error @param {number} ofSent @param {number} ofUnsent Their outcomes. */
  #failAll(error, ofSent, ofUnsent) {
    const sent = this.#state === 'opening' ? [] : this.#sent.slice(this.#oldest);
    const unsent = this.#unsent;
    [this.#sent, this.#unsent, this.#oldest, this.#attempts] = [[], [], 0, 0];
    this.#close();
    for (const trip of sent) trip.end(ofSent, error);
    for (const trip of unsent) trip.end(ofUnsent, error);
    if (sent.length + unsent.length) this.#owner.take([...sent, ...unsent], this);
  }

  #tick = () => {
    if (this.isIdle) {
      clearInterval(this.#ticker);
      return void (this.#ticker = undefined);
    }
    const progress = (this.#socket?.bytesRead ?? 0) + (this.#outlet?.progress ?? 0);
    if (progress !== this.#progress || this.#pause) this.#silentTicks = 0;
    this.#progress = progress;
    const patience =
      this.#state === 'opening'
        ? this.#dialer.connectTimeout || this.#timeout
        : this.#timeout + 1000 * this.#sent[this.#oldest].blockTime;
    if (++this.#silentTicks > (TICKS * patience) / this.#timeout) {
      this.#fail(withCode(`timed out after ${patience / 1000} s`, 'ETIMEDOUT'), false);
    }
  };

  #close() {
    const [session, socket] = [this.#session, this.#socket];
    clearTimeout(this.#pause);
    this.#session = this.#listener = this.#socket = this.#outlet = this.#pause = undefined;
    this.#state = 'closed';
    session?.close();
    socket?.destroy();
  }
}

/** @param {Error} error */
const isLoading = (error) => error.message.startsWith('LOADING');

/** @param {string} message @param {string} code */
const withCode = (message, code) => Object.assign(new Error(message), { code });

module.exports = { Line, ownTrip };
