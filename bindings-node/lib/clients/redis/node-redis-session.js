// One connection by node-redis, which opens it, logs in, writes commands and reads replies. Its
// timers and its reconnecting are turned off.
'use strict';

const channels = require('node:diagnostics_channel');
const net = require('node:net');

const { ErrorReply, RESP_TYPES, createClient } = require('redis');

const { NOT_SHARDED, refuse } = require('./settings');

/** @import { Order, Trip } from './job' */
/** @import { Dialer, Listener } from './line' */
/** @typedef {Record<string, any>} Options node-redis's, whose types differ between its releases. */
/** @typedef {Order & { options: Options | undefined, isSent: boolean }} NodeRedisOrder */

/** Our own commands' replies may be a value on its way to another server. */
const AS_BYTES = { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } };

/** @type {Map<unknown, any>} */
const models = new Map();

/** `createClient` builds a class of every command, which takes milliseconds. @param {any} RESP */
function plainClient(RESP) {
  if (!models.has(RESP)) models.set(RESP, createClient({ RESP }));
  return models.get(RESP);
}

class NodeRedisSession {
  /** @type {any} */
  #client;
  #listener;
  #isClosed = false;

  /** @param {Options | Promise<Options>} options @param {Listener} listener */
  constructor(options, listener) {
    this.#listener = listener;
    Promise.resolve(options)
      .then((own) => this.#isClosed || this.#connect(own).then(listener.ready))
      .catch(this.#fail);
  }

  /** @param {Trip} trip */
  send(trip) {
    const orders = /** @type {(NodeRedisOrder | undefined)[]} */ (trip.orders);
    for (let at = 0; at < orders.length; at++) {
      const order = orders[at];
      const words = trip.lines[at] ?? [order?.name, .../** @type {Order} */ (order).args];
      if (order) order.isSent = true;
      // EXEC's reply holds those of the caller's commands.
      const { options } = order ??
        (words[0] === 'EXEC' ? orders[at - 1] : undefined) ?? { options: AS_BYTES };
      const own = options?.typeMapping && { typeMapping: options.typeMapping };
      this.#client.sendCommand(words, own).then(this.#listener.reply, this.#takeError);
    }
  }

  close() {
    this.#isClosed = true;
    if (this.#client?.isOpen) this.#client.destroy();
  }

  /** @param {Options} options */
  #connect(options) {
    const socket = { ...options.socket, reconnectStrategy: false, connectTimeout: 0 };
    delete socket.socketTimeout;
    // Only the socket can tell a slow reply from none. Node names each that is opened, but for TLS.
    if (socket.tls) {
      const { path, host, port = 6379, family, lookup } = socket;
      socket.socket = net.connect(path ? { path } : { host, port, family, lookup, noDelay: true });
      this.#listener.adopt(socket.socket, false);
    }
    /** @type {net.Socket[]} */
    const opened = [];
    const note = (/** @type {any} */ message) => socket.tls || opened.push(message.socket);
    this.#client = plainClient(options.RESP)
      .duplicate({
        ...options,
        socket,
        commandOptions: { timeout: undefined },
        commandsQueueMaxLength: undefined,
        maintNotifications: 'disabled',
      })
      .on('error', this.#fail);
    channels.subscribe('net.client.socket', note);
    try {
      return this.#client.connect();
    } finally {
      channels.unsubscribe('net.client.socket', note);
      // Only now, since connecting gives a socket its own `write` back.
      for (const each of opened) this.#listener.adopt(each, true);
    }
  }

  /** Later, so that the replies which came before it are taken first. @param {Error} error */
  #fail = (error) => void setImmediate(this.#listener.fail, error, error instanceof ErrorReply);

  /** @param {Error} error */
  #takeError = (error) => {
    if (error instanceof ErrorReply) this.#listener.reply(error);
    else this.#listener.fail(error, false);
  };
}

/**
 * @param {Options} options
 * @param {() => Promise<Options>} [locate] Gives the address each time, as a Sentinel does.
 * @returns {Dialer}
 */
function dialerOf(options, locate) {
  refuse(options, ['clientSideCache', 'emitInvalidate'], NOT_SHARDED);
  if (options.maintNotifications === 'enabled')
    refuse(options, ['maintNotifications'], NOT_SHARDED);
  const { reconnectStrategy: strategy, socketTimeout, connectTimeout } = options.socket ?? {};
  /** @param {Options} address */
  const at = (address) => ({ ...options, socket: { ...options.socket, ...address } });
  const { host = 'localhost', port = 6379, path } = options.socket ?? {};
  return {
    open: (listener) => new NodeRedisSession(locate?.().then(at) ?? options, listener),
    endpoint: { database: options.database, ...(!locate && { host, port, path }) },
    timeout: options.commandOptions?.timeout ?? socketTimeout,
    connectTimeout,
    waitsForTurn: true,
    retryDelay: (attempts, cause) =>
      !options.disableOfflineQueue &&
      (typeof strategy === 'function' ? strategy(attempts - 1, cause) : strategy),
  };
}

module.exports = { dialerOf };
