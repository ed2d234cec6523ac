// One connection by ioredis, which opens it, logs in, writes commands and reads replies. Its timers
// and its reconnecting are turned off, since it would send a lost command again.
'use strict';

const net = require('node:net');
const tls = require('node:tls');

const { AbstractConnector, Command, Redis, ReplyError, SentinelConnector } = require('ioredis');

const { NOT_SHARDED, refuse } = require('./settings');

/** @import { RedisOptions } from 'ioredis' */
/** @import { Order, Trip } from './job' */
/** @import { Dialer, Listener } from './line' */
/**
 * @typedef {object} Own
 * @property {Command} command
 * @property {(reply: unknown) => void} resolve The command's, which has another while it is sent.
 * @property {(error: Error) => void} reject
 * @property {Trip} [trip] The last that took the command itself.
 */
/** @typedef {Order & Own} IoredisOrder */

/** @type {RedisOptions} */
const PLAIN = {
  lazyConnect: true,
  retryStrategy: null,
  reconnectOnError: null,
  autoResendUnfulfilledCommands: false,
  enableOfflineQueue: false,
  enableAutoPipelining: false,
  enableReadyCheck: false,
  maintNotifications: 'disabled',
  connectTimeout: 0,
  disconnectTimeout: 0,
  commandTimeout: undefined,
  socketTimeout: undefined,
};
const DEFAULTS = new Redis({ lazyConnect: true }).options;

/** @type {WeakSet<Error>} The error replies after which `reconnectOnError` wants another try. */
const resends = new WeakSet();

/** ioredis's own is not exported. */
class PlainConnector extends AbstractConnector {
  #options;

  /** @param {RedisOptions} options */
  constructor(options) {
    super(0);
    this.#options = options;
  }

  async connect() {
    const { path, host, port, family, tls: secure } = this.#options;
    const address = /** @type {any} */ (path ? { path } : { host, port, family });
    return secure ? tls.connect({ ...address, ...Object(secure) }) : net.connect(address);
  }
}

class IoredisSession {
  #redis;
  #listener;
  #reconnectOnError;

  /** @param {Redis} model Its settings are copied. @param {Listener} listener */
  constructor(model, listener) {
    const { Connector, sentinels, reconnectOnError } = model.options;
    const Base = /** @type {typeof PlainConnector} */ (
      Connector ?? (sentinels ? SentinelConnector : PlainConnector)
    );
    class Adopting extends Base {
      /** @param {[]} args */
      async connect(...args) {
        const socket = await super.connect(...args);
        listener.adopt(socket, true);
        return socket;
      }
    }
    this.#listener = listener;
    this.#reconnectOnError = reconnectOnError;
    this.#redis = model.duplicate({ ...PLAIN, Connector: /** @type {any} */ (Adopting) });
    // An error reply to the login or to SELECT comes here. ioredis would go on in the wrong database.
    const fail = (/** @type {Error} */ error) => listener.fail(error, error instanceof ReplyError);
    this.#redis.on('ready', listener.ready).on('error', fail).connect().catch(fail);
  }

  /** @param {Trip} trip */
  send(trip) {
    for (let at = 0; at < trip.lines.length; at++) {
      const command = commandFor(trip, at);
      command.resolve = this.#listener.reply;
      command.reject = this.#takeError;
      const traced = /** @type {Promise<unknown>} */ (this.#redis.sendCommand(command));
      if (traced !== command.promise) traced.catch(() => {});
    }
  }

  close() {
    this.#redis.disconnect();
  }

  /** Any other error than a reply is the connection's, and comes as an event too. @param {Error} error */
  #takeError = (error) => {
    if (!(error instanceof ReplyError)) return;
    let wish;
    try {
      wish = this.#reconnectOnError?.(error);
    } finally {
      if (wish === 2) resends.add(error);
      if (wish) this.#listener.renew();
      this.#listener.reply(error);
    }
  };
}

/**
 * The caller's own command where that can be, since it knows its script and how to shape its reply.
 * @param {Trip} trip @param {number} at
 */
function commandFor(trip, at) {
  const order = /** @type {IoredisOrder | undefined} */ (trip.orders[at]);
  const words = trip.lines[at];
  const args = words?.slice(1) ?? /** @type {IoredisOrder} */ (order).args;
  if (!order || args.length !== order.args.length || order.trip?.isOver === false) {
    return new Command(String(words?.[0] ?? order?.name), args);
  }
  const { command } = order;
  order.trip = trip;
  if (command.args !== args) {
    command.args = args;
    command.stringifyArguments();
  }
  return command;
}

/** @param {Redis} model @returns {Dialer} */
function dialerOf(model) {
  const { options } = model;
  refuse(options, ['monitor', 'blockingTimeout', 'himportFieldsets'], NOT_SHARDED);
  if (options.maintNotifications === 'enabled')
    refuse(options, ['maintNotifications'], NOT_SHARDED);
  /** @template {keyof RedisOptions} K @param {K} name */
  const own = (name) => (options[name] === DEFAULTS[name] ? undefined : options[name]);
  const { retryStrategy, maxRetriesPerRequest: most, enableOfflineQueue } = options;
  const waits =
    enableOfflineQueue && (own('retryStrategy') || own('maxRetriesPerRequest') !== undefined);
  const { host, port, path, db: database, sentinels } = options;
  return {
    open: (listener) => new IoredisSession(model, listener),
    endpoint: sentinels ? { database } : { host, port, path, database },
    timeout: options.commandTimeout ?? options.socketTimeout,
    connectTimeout: own('connectTimeout'),
    retryDelay: (attempts) => waits && attempts <= (most ?? Infinity) && retryStrategy?.(attempts),
  };
}

module.exports = { dialerOf, resends };
