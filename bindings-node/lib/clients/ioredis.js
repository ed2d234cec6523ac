// ioredis's commands over several standalone servers, with keys placed by a named scheme.
'use strict';

const { Redis, ReplyError } = require('ioredis');

const check = require('../arguments');
const { hotKeysOf, metricsOf, prometheusOf } = require('./metrics');
const { Driver } = require('./redis/driver');
const { dialerOf, resends } = require('./redis/ioredis-session');
const { RedisValues } = require('./redis/ioredis-values');
const { CrossNodeError, WatchEnded } = require('./redis/job');
const { PER_NODE, endpointOf, overridden, readArguments, refuse } = require('./redis/settings');

/** @import { ChainableCommander, Command, RedisOptions } from 'ioredis' */
/** @import { IoredisOrder } from './redis/ioredis-session' */
/** @import { Finish } from './redis/job' */
/** @import { Labels } from './metrics' */
/** @import { Health } from './redis/pool' */
/** @import { Listed, OwnOptions, Servers } from './redis/settings' */

/**
 * @typedef {object} IoredisOptions
 * @property {import('./values').PhpRedis} [values] Reads and writes values as phpredis does.
 * @property {(name: string) => Redis} [connect] Makes the client whose settings a node needs.
 */
/** @typedef {OwnOptions & IoredisOptions & RedisOptions & Readonly<Record<string, unknown>>} ShardedOptions */

/** The commands that concern this client, and go to no server as they are. */
const LOCAL = /^(multi|exec|discard|watch|unwatch|quit)$/i;

/** An ioredis client that never connects by itself. It emits `down` (name, cause) and `up` (name). */
class ShardedRedis extends Redis {
  #driver;
  #clientOf;
  #clients;
  #values;
  #arguments;
  /** @type {IoredisOrder[] | undefined} The commands since MULTI. */
  #transaction;
  /** @type {IoredisOrder[] | undefined} Those of the pipeline that is being given. */
  #pipeline;
  /** @type {((error: Error) => void) | undefined} Fails that pipeline as a whole. */
  #failPipeline;

  /**
   * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
   * @param {string | ShardedOptions} [scheme] A Ring brings its own.
   * @param {ShardedOptions} [options]
   */
  constructor(servers, scheme, options) {
    const [setup, { values, connect, ...stock }] = readArguments(servers, scheme, options);
    refuse(stock, connect ? Object.keys(stock) : ['host', 'port', 'path', 'sentinels'], PER_NODE);
    refuse(stock, ['autoResendUnfulfilledCommands'], 'cannot be honoured: no write is sent twice');
    /** @type {Map<string, Redis>} */
    const clients = new Map();
    /** @param {string} name */
    const clientOf = (name) => {
      const client = clients.get(name) ?? (connect ? connect(name) : defaultClient(name, stock));
      if (!(client instanceof Redis))
        throw check.wrongType("connect's result", "ioredis's Redis", client);
      clients.set(name, client);
      return client;
    };
    const { keyPrefix, scripts, showFriendlyErrorStack } = clientOf(setup.model).options;
    super({ lazyConnect: true, keyPrefix, scripts, showFriendlyErrorStack });
    /** @type {Redis['status']} */
    this.status = 'ready';
    this.#clients = clients;
    this.#clientOf = clientOf;
    this.#arguments = { servers, scheme, options };
    this.#driver = new Driver(setup, { dial: (name) => dialerOf(clientOf(name)), emitter: this });
    if (values !== undefined) {
      this.#values = new RedisValues(values, this.getBuiltinCommands());
      this.#values.packOn(this);
    }
  }

  /** The ring in use, in which the nodes that have been failed over are down. */
  get ring() {
    return this.#driver.pool.ring;
  }

  /** Each node's own client, by name. It connects when it is first used. */
  get clients() {
    return new Map(this.#driver.pool.names().map((name) => [name, this.#clientOf(name)]));
  }

  /** The client of the node that has this key. @param {string | Buffer} key */
  clientFor(key) {
    return this.#clientOf(this.#driver.pool.place(this.options.keyPrefix ?? '', key));
  }

  /** How each node stands, by name. @returns {Map<string, Health>} */
  health() {
    return this.#driver.pool.health();
  }

  /** Each server's counts and latency, by its name with any password hidden. */
  metrics() {
    return metricsOf(this.#driver.pool.router);
  }

  /** The keys that recent calls have had most often, the hottest first. @param {number} [count] 10 by default. */
  hotKeys(count) {
    return hotKeysOf(this.#driver.pool.router, count);
  }

  /** The metrics in Prometheus's text format. @param {Labels} [labels] To go beside `server`. */
  prometheus(labels) {
    return prometheusOf(this.#driver.pool.router, labels);
  }

  /**
   * Changes the servers. Commands in flight finish.
   * @param {Servers} servers @param {{ previous?: Listed }} [options]
   */
  setServers(servers, options) {
    this.#driver.setServers(servers, options);
  }

  /** @param {Command} command @param {unknown} [stream] Given for a pipeline's commands. */
  sendCommand(command, stream) {
    this.#values?.unpackOn(command);
    const { name, resolve, reject } = command;
    const args = /** @type {(string | Buffer)[]} */ (command.args);
    /** @type {IoredisOrder} */
    const order = { name, args, queued: undefined, command, resolve, reject, trip: undefined };
    if (LOCAL.test(name)) this.#runLocal(order, Boolean(stream));
    else if (this.#transaction) {
      this.#transaction.push(order);
      // Its caller may wait for this before going on to EXEC.
      if (!stream) resolve('QUEUED');
    } else if (this.#pipeline) this.#pipeline.push(order);
    else this.#driver.run([order], this.#settleOrResend);
    return command.promise;
  }

  /**
   * Queues commands, and sends all nodes their shares at once.
   * @param {unknown[][]} [commands] @returns {ChainableCommander}
   */
  pipeline(commands) {
    const pipeline = this.#filled(super.pipeline(), commands);
    const exec = pipeline.exec.bind(pipeline);
    /** @type {ReturnType<typeof exec> | undefined} */
    let results;
    pipeline.exec = (callback) => {
      // In a pipeline that has had MULTI, it only queues EXEC.
      let own = results;
      own ??= new Promise((resolve, reject) => {
        [this.#pipeline, this.#failPipeline] = [[], reject];
        try {
          results = exec();
          if (results instanceof Promise) results.then(resolve, reject);
          this.#sendPipeline();
        } finally {
          this.#pipeline = undefined;
        }
      });
      if (results && !(results instanceof Promise))
        return ((results = undefined), /** @type {any} */ (pipeline));
      return withCallback((results = own), callback);
    };
    return pipeline;
  }

  /**
   * One transaction, which must stay on one node.
   * @param {any} [commands] @param {{ pipeline: boolean }} [options] @returns {any}
   */
  multi(commands, options) {
    const isBare = (Array.isArray(commands) ? options : (options ?? commands))?.pipeline === false;
    if (!isBare) return this.#filled(super.multi(), Array.isArray(commands) ? commands : undefined);
    if (this.#values) throw new RangeError('multi({ pipeline: false }) cannot be used with values');
    return super.multi({ pipeline: false });
  }

  /** Each node is connected to when it is first needed. @param {(error: Error | null) => void} [callback] */
  connect(callback) {
    return withCallback(Promise.resolve(), callback);
  }

  /** Closes the connections once their commands are answered. A command that blocks fails. */
  disconnect() {
    this.#driver.close(new Error('Connection is closed.'));
    for (const client of this.#clients.values()) if (client.status !== 'wait') client.disconnect();
  }

  /** Another client of the same servers. @param {any} [override] @returns {any} */
  duplicate(override) {
    const { servers, scheme, options } = this.#arguments;
    const twin = new ShardedRedis(servers, ...overridden(scheme, options, override));
    if (this.#driver.lastChange) twin.setServers(...this.#driver.lastChange);
    return twin;
  }

  /** @returns {Promise<never>} */
  async monitor() {
    throw new CrossNodeError('MONITOR has no key to choose a node by: send it to one of `clients`');
  }

  /** @param {ChainableCommander} pipeline @param {unknown[][]} [commands] */
  #filled(pipeline, commands = []) {
    this.#values?.packOn(pipeline);
    for (const [name, ...args] of commands) /** @type {any} */ (pipeline)[String(name)](...args);
    return pipeline;
  }

  #sendPipeline() {
    const [orders, fail] = [this.#pipeline?.splice(0), this.#failPipeline];
    if (!orders?.length) return;
    this.#driver.run(orders, (_, replies, error) => {
      if (error) fail?.(error);
      settle(orders, replies, error);
    });
  }

  /** @param {IoredisOrder} order @param {boolean} isPipelined */
  #runLocal(order, isPipelined) {
    this.#sendPipeline();
    const [name, queued] = [order.name.toUpperCase(), this.#transaction];
    const refusal = (/** @type {string} */ why) => order.reject(new ReplyError(`ERR ${why}`));
    if (name === 'QUIT') {
      return void this.#driver.idle().then(() => (this.disconnect(), order.resolve('OK')));
    }
    if (name === 'WATCH') {
      if (queued) return refusal('WATCH inside MULTI is not allowed');
      return this.#driver.watch(order, settle);
    }
    if (name === 'UNWATCH' && queued) return refusal('UNWATCH inside MULTI is not allowed');
    if (name === 'MULTI' && queued) return refusal('MULTI calls can not be nested');
    if ((name === 'EXEC' || name === 'DISCARD') && !queued) return refusal(`${name} without MULTI`);
    this.#transaction = name === 'MULTI' ? [] : undefined;
    if (name === 'EXEC' && queued) {
      return this.#driver.transact(queued, (_, replies, error) => {
        if (isPipelined) settle(queued, queued.map(queueReply));
        if (error instanceof WatchEnded) order.resolve(null);
        else settle([order], [replies], error);
      });
    }
    if (name !== 'MULTI') this.#driver.unwatch();
    for (const each of queued ?? []) each.resolve('QUEUED');
    order.resolve('OK');
  }

  /** @type {Finish} */
  #settleOrResend = (orders, replies, error) => {
    const reply = replies?.[0];
    if (reply instanceof Error && resends.has(reply)) this.#driver.run(orders, settle);
    else settle(orders, replies, error);
  };
}

/** @param {IoredisOrder[]} orders @param {unknown[] | undefined} replies @param {Error} [error] */
function settle(orders, replies, error) {
  for (let at = 0; at < orders.length; at++) {
    const { command, resolve, reject } = orders[at];
    const reply = error ?? replies?.[at];
    command.resolve = resolve;
    command.reject = reject;
    if (reply instanceof Error) reject(reply);
    else resolve(reply);
  }
}

/** As text, which `values` leaves alone. @param {IoredisOrder} order */
const queueReply = ({ queued }) => (queued instanceof Error ? queued : 'QUEUED');

/**
 * @template T
 * @param {Promise<T>} promise @param {(error: any, result?: any) => void} [callback]
 */
function withCallback(promise, callback) {
  if (callback) promise.then((result) => process.nextTick(callback, null, result), callback);
  return promise;
}

/** What a URL says comes before the options for all nodes. @param {string} node @param {RedisOptions} options */
function defaultClient(node, options) {
  const { tls, name, timeout, ...endpoint } = endpointOf(node);
  return new Redis({
    ...options,
    .../** @type {RedisOptions} */ (endpoint),
    ...(tls && { tls: { ...Object(options.tls), ...tls } }),
    ...(name && { connectionName: name }),
    ...(timeout && { commandTimeout: timeout }),
    lazyConnect: true,
  });
}

module.exports = { CrossNodeError, ShardedRedis };
