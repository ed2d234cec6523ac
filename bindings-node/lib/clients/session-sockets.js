// Carries out the steps of a native session call, on Node's sockets.
'use strict';

const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');
const tls = require('node:tls');

const { addon } = require('../addon');

/** @import { Handle } from '../addon' */
/** @typedef {[event: string, data?: Uint8Array, flags?: number]} Event */

const NOTHING = Buffer.alloc(0);

/** A socket that is asked for one thing at a time. Only such a wait keeps the process alive. */
class Connection {
  /** @type {Event[]} What came while nobody was waiting. */
  #events = [];
  /** @type {((event: Event) => void) | undefined} */
  #waiter;
  #socket;
  seconds = 0;

  /** @param {net.Socket} socket @param {string} opened The name of the socket's event for that. */
  constructor(socket, opened) {
    this.#socket = socket.unref().setNoDelay();
    socket.on(opened, () => this.#tell(['opened']));
    socket.on('data', (data) => this.#tell(['received', data]));
    socket.on('end', () => this.#tell(['received']));
    socket.on('error', (error) => this.#tell(failure(error.message || Object(error).code)));
  }

  /** An idle connection hears nothing, unless the server has closed it. */
  get isQuiet() {
    return this.#events.length === 0;
  }

  /** @param {Uint8Array} data @param {boolean} inBackground @returns {Event | Promise<Event>} */
  exchange(data, inBackground) {
    if (data.length > 0) this.#socket.write(data);
    return this.#events.shift() ?? this.#wait(inBackground);
  }

  /** @param {boolean} inBackground @returns {Promise<Event>} */
  #wait(inBackground) {
    return new Promise((resolve) => {
      // After a blocked event loop the reply may be there already, so sockets get a turn first.
      const expire = () => this.#waiter === waiter && this.#tell(failure('timed out'));
      const timer = setTimeout(() => setImmediate(expire), this.seconds * 1000);
      if (inBackground) timer.unref();
      const waiter = (/** @type {Event} */ event) => (clearTimeout(timer), resolve(event));
      this.#waiter = waiter;
    });
  }

  /** @param {Event} event */
  #tell(event) {
    const waiter = this.#waiter;
    this.#waiter = undefined;
    if (waiter) waiter(event);
    else this.#events.push(event);
  }

  close() {
    this.#socket.destroy();
  }
}

/** @param {unknown} reason @returns {Event} */
function failure(reason) {
  return ['failed', Buffer.from(String(reason))];
}

/** The idle connections to a site's servers. */
class Sockets {
  /** @type {Connection[][]} By server. */
  #idle = [];
  #sessions;
  #tlsOptions;
  #tell;
  isClosed = false;

  /** @param {Handle} sessions @param {tls.ConnectionOptions} tlsOptions @param {(name: string, isUp: boolean) => void} tell */
  constructor(sessions, tlsOptions, tell) {
    this.endpoints = addon.sessionsEndpoints(sessions);
    this.#sessions = sessions;
    this.#tlsOptions = tlsOptions;
    this.#tell = tell;
  }

  /**
   * Goes on until the call is over or needs the user, and gives that step and its item.
   * @param {Handle} call
   * @param {Event} [event]
   * @returns {Promise<[step: string, data: Buffer, flags: number]>}
   */
  async run(call, event = ['ready'], inBackground = false) {
    /** @type {Connection | undefined} */
    let connection;
    let server = 0;
    for (;;) {
      const now = performance.now() / 1000;
      const next = addon.sessionCallResume(call, event[0], event[1] ?? NOTHING, event[2] ?? 0, now);
      const [step, number, seconds, , flags] = next;
      const data = next[3] ?? NOTHING;
      event = ['ready'];
      if (step === 'exchange' && connection) {
        event = await connection.exchange(data, inBackground);
      } else if (step === 'connect' || step === 'reconnect') {
        server = number;
        const reused = this.#reuse(server, step === 'reconnect');
        connection = reused ?? this.#open(server);
        connection.seconds = seconds;
        if (!reused) event = await connection.exchange(NOTHING, inBackground);
        if (event[0] === 'failed') connection.close();
      } else if (step === 'release' && connection && !this.isClosed) {
        (this.#idle[server] ??= []).push(connection);
      } else if (step === 'release' || step === 'close') {
        connection?.close();
      } else if (step === 'sleep' && !(inBackground && this.isClosed)) {
        await sleep(seconds * 1000, undefined, { ref: !inBackground });
      } else if (step === 'down' || step === 'up') {
        console.warn(`anyring: ${data}`);
        // Apart from this call, which must go on whatever a listener does.
        queueMicrotask(() => this.#tell(this.endpoints[number][0], step === 'up'));
      } else if (step === 'repair') {
        const repair = addon.sessionCallNew(this.#sessions, 'repair', NOTHING, number, 0);
        this.run(repair, undefined, true).catch((error) => console.warn(`anyring: ${error}`));
      } else {
        return [step, data, flags];
      }
    }
  }

  close() {
    this.isClosed = true;
    for (const connection of this.#idle.splice(0).flat()) connection.close();
  }

  /** @param {number} server @param {boolean} isFresh */
  #reuse(server, isFresh) {
    for (let connection; (connection = this.#idle[server]?.pop());) {
      if (!isFresh && connection.isQuiet) return connection;
      connection.close();
    }
    return undefined;
  }

  /** @param {number} server */
  #open(server) {
    const [, host, port, hasTls] = this.endpoints[server];
    if (!hasTls)
      return new Connection(net.connect(port ? { host, port } : { path: host }), 'connect');
    const servername = net.isIP(host) ? undefined : host;
    return new Connection(
      tls.connect({ servername, ...this.#tlsOptions, host, port }),
      'secureConnect',
    );
  }
}

module.exports = { Sockets };
