// Carries out an engine's orders on Node's sockets. It knows nothing of any protocol.
'use strict';

const net = require('node:net');
const { errno } = require('node:os').constants;
// Not the globals, which a user's tests may replace.
const { clearTimeout, setImmediate, setTimeout } = require('node:timers');

const { constants, native } = require('./native');
const { Causes, Page, Replies } = require('./replies');

/** @import { ConnectionOptions } from 'node:tls' */
/** @import { Handle } from '../../addon' */
/** @typedef {{ settle(replies: Replies): void }} Call */
/** @typedef {{ name: string, isUp: boolean, line: string, cause?: Error }} Change */

/**
 * @typedef {object} DriverOptions
 * @property {ConnectionOptions} [tls] For every server, if `needsTls`. Else for those whose names ask for TLS.
 * @property {boolean} [needsTls]
 * @property {number} [keepAlive] The milliseconds after which TCP checks an idle connection.
 * @property {() => void} [beforeTurn] Submits the calls that have been kept back.
 * @property {(change: Change) => void} onChange
 */

const { CHANGE, CLOSE, ENDED, NO_PORT, OPEN, WAKE, WRITE } = constants;
/** A value that the user keeps holds its whole page in memory. */
const PAGE_BYTES = 32 << 10;
const RECORD_WORDS = 3;
/** Every socket reads into this, and its engine takes the bytes at once. */
const incoming = Buffer.allocUnsafeSlow(256 << 10);
/** @type {Page | undefined} It held one large write, which has left. A large value needs several. */
let spare;

/** What a user's function throws is uncaught, as with any callback, but cuts nothing short. @param {unknown} error */
function throwApart(error) {
  process.nextTick(() => {
    throw error;
  });
}

/** A timer that keeps neither the process nor its driver alive, unless it is told to. */
class Alarm {
  /** @type {Driver | undefined} */
  #held;
  #weak;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /** @param {Driver} driver */
  constructor(driver) {
    this.#weak = new WeakRef(driver);
  }

  /** @param {number} delay In milliseconds. */
  set(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#weak.deref()?.tick(), delay);
    if (!this.#held) this.#timer.unref();
  }

  /** @param {Driver | undefined} driver */
  hold(driver) {
    if (driver === this.#held) return;
    this.#held = driver;
    if (driver) this.#timer?.ref();
    else this.#timer?.unref();
  }
}

class Driver {
  #engine;
  #options;
  /** @type {Map<number, net.Socket>} */
  #sockets = new Map();
  /** @type {(Call | undefined)[]} By their ids. */
  #calls = [];
  #pending = 0;
  /** @type {(() => void)[]} What to tell the user on the next turn. */
  #deferred = [];
  #page = new Page(0);
  /** @type {Page | undefined} It holds a record for which the usual page had no room. */
  #overflow;
  #causes = new Causes();
  #replies = new Replies(this.#causes);
  /** The engine always has a tick planned while a call is pending, so this keeps Node running. */
  #alarm = new Alarm(this);
  #isScheduled = false;
  #isTickDue = false;

  /** @param {Handle} engine It must run its own repairs. @param {DriverOptions} options */
  constructor(engine, options) {
    this.#engine = engine;
    this.#options = options;
  }

  /** Waits for a call that has been submitted. Follow it with `schedule`. @param {number} id @param {Call} call */
  expect(id, call) {
    this.#calls[id] = call;
    this.#pending++;
  }

  /** Takes the engine's orders at the end of this turn of the event loop, so that its calls leave together. */
  schedule() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(this.#turn);
  }

  /** Runs a user's function on a later turn, so that a loop of failing calls starves nothing. @param {() => void} tell */
  defer(tell) {
    this.#deferred.push(tell);
    this.schedule();
  }

  /** Lets time pass, once the sockets have been read. Call it too after a change of servers. */
  tick() {
    this.#isTickDue = true;
    this.schedule();
  }

  /** Closes each connection once it is idle. A later call opens others. */
  close() {
    native.engineClose(this.#engine);
    this.schedule();
  }

  #turn = () => {
    if (this.#isTickDue) native.engineTick(this.#engine);
    this.#options.beforeTurn?.();
    this.#isScheduled = this.#isTickDue = false;
    this.#pump();
    if (this.#deferred.length === 0) return;
    for (const tell of this.#deferred.splice(0)) {
      try {
        tell();
      } catch (error) {
        throwApart(error);
      }
    }
  };

  /** Carries out every order. */
  #pump() {
    /** @type {any[]} For each call that has ended: the call, a page, and its replies' start and end. */
    const ended = [];
    for (;;) {
      const page = this.#page;
      const start = page.used;
      page.used = native.engineOrders(this.#engine, page.bytes, start, this.#newPage);
      this.#carryOut(page, start, ended);
      const overflow = this.#overflow;
      if (!overflow) break;
      this.#overflow = undefined;
      if (overflow.used < PAGE_BYTES) this.#page = overflow;
      this.#carryOut(overflow, 0, ended);
      const [kind, id] = overflow.words;
      const hasLeft = kind === WRITE && this.#sockets.get(id)?.writableLength === 0;
      if (hasLeft && overflow !== this.#page) spare = overflow;
    }
    this.#alarm.hold(this.#pending > 0 ? this : undefined);

    // Only now, since a callback may make a call, which may get the id of one that has just ended.
    for (let at = 0; at < ended.length; at += 4) {
      this.#replies.moveTo(ended[at + 1], ended[at + 2], ended[at + 3]);
      try {
        ended[at].settle(this.#replies);
      } catch (error) {
        throwApart(error);
      }
    }
    // The last page may be a large one.
    this.#replies.moveTo(this.#page, 0, 0);
  }

  /** @param {number} size */
  #newPage = (size) => {
    const room = spare?.bytes.length ?? 0;
    if (spare && size <= room && size > room / 2) [this.#overflow, spare] = [spare, undefined];
    else this.#overflow = new Page(Math.max(size, PAGE_BYTES));
    this.#overflow.used = size;
    return this.#overflow.bytes;
  };

  /** @param {Page} page @param {number} start @param {unknown[]} ended */
  #carryOut(page, start, ended) {
    const { words } = page;
    for (let at = start / 4; at < page.used / 4;) {
      const kind = words[at];
      const id = words[at + 1];
      const length = words[at + 2];
      const body = at + RECORD_WORDS;
      at = body + Math.ceil(length / 4);
      if (kind === ENDED) {
        ended.push(this.#calls[id], page, body, at);
        this.#calls[id] = undefined;
        this.#pending--;
      } else if (kind === WRITE) {
        if (length > 0) this.#write(id, page.view(4 * body, length));
      } else if (kind === WAKE) this.#alarm.set(id);
      else if (kind === CLOSE) this.#forget(id)?.destroy();
      else if (kind === CHANGE) this.#tell(page.view(4 * body, length).toString());
      else if (kind === OPEN) {
        const host = page.view(4 * (body + 2), length - 8).toString();
        this.#open(id, host, words[body + 1], words[body] === 1);
      }
    }
  }

  /** @param {number} id @param {Buffer} bytes */
  #write(id, bytes) {
    if (this.#sockets.get(id)?.write(bytes) === false) native.engineStalled(this.#engine, id, true);
  }

  /** @param {number} id @param {string} host @param {number} port @param {boolean} asksForTls */
  #open(id, host, port, asksForTls) {
    const engine = this.#engine;
    const { tls, needsTls, keepAlive } = this.#options;
    const isSecure = needsTls || asksForTls;
    /** @param {number} length 0 is the connection's end. */
    const received = (length) => {
      native.engineReceived(engine, id, incoming, length);
      this.#pump();
      return true;
    };
    /** @param {NodeJS.ErrnoException} error */
    const failed = (error) => {
      this.#forget(id);
      const number = errno[/** @type {keyof errno} */ (error.code)] ?? 0;
      native.engineFailed(engine, id, number, this.#causes.keep(error));
      this.schedule();
    };
    const address = port === NO_PORT ? { path: host } : { host, port };
    const options = { ...address, onread: { buffer: incoming, callback: received } };
    const servername = port === NO_PORT || net.isIP(host) ? undefined : host;
    let socket;
    try {
      socket = isSecure
        ? require('node:tls').connect({ servername, ...tls, ...options })
        : net.connect(options);
    } catch (error) {
      return failed(/** @type {Error} */ (error));
    }
    this.#sockets.set(id, socket);
    socket.setNoDelay(true).unref();
    if (keepAlive !== undefined) socket.setKeepAlive(true, keepAlive);
    socket.on('error', failed).on('end', () => received(0));
    socket.on(isSecure ? 'secureConnect' : 'connect', () => {
      native.engineOpened(engine, id);
      this.#pump();
    });
    socket.on('drain', () => {
      native.engineStalled(engine, id, false);
      this.#pump();
    });
  }

  /** @param {number} id */
  #forget(id) {
    const socket = this.#sockets.get(id);
    this.#sockets.delete(id);
    return socket;
  }

  /** @param {string} json */
  #tell(json) {
    const { name, up, line, cause, text } = JSON.parse(json);
    const change = { name, isUp: up, line, cause: this.#causes.find(cause, text) };
    // Apart from the calls, which a listener that throws must not cut short.
    process.nextTick(this.#options.onChange, change);
  }
}

module.exports = { Driver };
