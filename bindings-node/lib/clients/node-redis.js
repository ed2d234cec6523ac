// node-redis's commands over several standalone servers, with keys placed by a named scheme.
//
// The client is a stock one that never connects. Its commands all call its `sendCommand`, which
// is replaced, as are the few methods that concern a connection.
'use strict';

const { AbortError, ClientClosedError, TimeoutError, createClient } = require('redis');

const check = require('../arguments');
const { hotKeysOf, metricsOf, prometheusOf } = require('./metrics');
const { Driver } = require('./redis/driver');
const { CrossNodeError } = require('./redis/job');
const { newMulti } = require('./redis/node-redis-multi');
const { dialerOf } = require('./redis/node-redis-session');
const { PER_NODE, endpointOf, overridden, readArguments, refuse } = require('./redis/settings');

/** @import { RedisClientOptions, RedisClientType } from 'redis' */
/** @import { Ring } from '../ring' */
/** @import { HotKey, Labels, Metrics } from './metrics' */
/** @import { Finish } from './redis/job' */
/** @import { Held, Hold } from './redis/node-redis-multi' */
/** @import { Options } from './redis/node-redis-session' */
/** @import { Health } from './redis/pool' */
/** @import { Listed, OwnOptions, Servers } from './redis/settings' */

/**
 * @typedef {object} NodeRedisOptions
 * @property {(name: string) => object} [connect] Makes a node's client, whose settings are copied, or its Sentinel.
 */
/** @typedef {OwnOptions & NodeRedisOptions & RedisClientOptions & Readonly<Record<string, unknown>>} ShardedOptions */
/**
 * It also emits `down` (name, cause) and `up` (name).
 * @typedef {object} Sharded
 * @property {Ring} ring The ring in use, in which the nodes that have been failed over are down.
 * @property {Map<string, RedisClientType>} clients Each node's own client, by name. Connect it before use.
 * @property {(key: string | Buffer) => RedisClientType} clientFor The client of the node that has this key.
 * @property {() => Map<string, Health>} health How each node stands, by name.
 * @property {() => Map<string, Metrics>} metrics Each node's counts and latency, by its name with any password hidden.
 * @property {(count?: number) => HotKey[]} hotKeys The keys that recent calls have had most often, the hottest first.
 * @property {(labels?: Labels) => string} prometheus The metrics in Prometheus's text format.
 * @property {(servers: Servers, options?: { previous?: Listed }) => void} setServers Commands in flight finish.
 */

/** The options that shape commands and replies, and so are the same for all nodes. */
const OF_COMMANDS = ['RESP', 'modules', 'functions', 'scripts', 'keyPrefix', 'unstableResp3'];
/** The stock methods that would use the connection without `sendCommand`. */
const KEYLESS = ['monitor', 'reset', 'createPool', 'legacy'].concat(
  ...['', 'p', 's'].map((kind) =>
    ['Subscribe', 'Unsubscribe'].map((verb) => (kind ? kind + verb : verb.toLowerCase())),
  ),
);
/** The command options of a client from `withCommandOptions` and its like. */
const OPTIONS = Symbol('command options');

/** Each node's own client or Sentinel. */
class Nodes {
  /** @type {Map<string, any>} */
  all = new Map();
  /** @type {Map<string, Promise<unknown>>} */
  #sentinels = new Map();
  #connect;
  #common;
  /** @type {any} Copying a client is much quicker than making one. */
  #model;

  /** @param {NodeRedisOptions['connect']} connect @param {Options} common */
  constructor(connect, common) {
    this.#connect = connect;
    this.#common = common;
  }

  /** @param {string} name */
  get(name) {
    const node = this.all.get(name) ?? this.#connect?.(name) ?? this.#newClient(name);
    if (typeof node?.sendCommand !== 'function') {
      throw check.wrongType("connect's result", 'a client or Sentinel of node-redis', node);
    }
    this.all.set(name, node);
    return node;
  }

  /** @param {string} name */
  dial(name) {
    const node = this.get(name);
    if (node.getMasterNode) return dialerOf(this.#common, () => this.#primary(name));
    const common = this.#common;
    const commandOptions = { ...common.commandOptions, ...node.options?.commandOptions };
    return dialerOf({ ...common, ...node.options, commandOptions, url: undefined });
  }

  async close() {
    this.#sentinels.clear();
    await Promise.all([...this.all.values()].map((node) => node.isOpen && node.destroy()));
  }

  /** @param {string} name */
  #newClient(name) {
    this.#model ??= createClient({ ...this.#common });
    return this.#model.duplicate(this.#optionsOf(name));
  }

  /** @param {string} name */
  async #primary(name) {
    const sentinel = this.get(name);
    if (!sentinel.isOpen) this.#sentinels.set(name, sentinel.on('error', () => {}).connect());
    await this.#sentinels.get(name);
    const { host, port } = sentinel.getMasterNode();
    return { host, port };
  }

  /** What a URL says comes before the options for all nodes. @param {string} node @returns {Options} */
  #optionsOf(node) {
    if (this.#connect) throw check.wrongType("connect's result", 'a client', undefined);
    const { username, password, db, name, protocol, timeout, tls, ...address } = endpointOf(node);
    const common = this.#common;
    if (protocol && protocol !== common.RESP) {
      throw new RangeError(
        `protocol in a URL must be given for all nodes too, as RESP: ${protocol}`,
      );
    }
    const own = Object.entries({ username, password, database: db, name });
    return {
      ...common,
      // The model has made a provider of the common password, which would come first.
      credentialsProvider: password ? undefined : common.credentialsProvider,
      ...Object.fromEntries(own.filter(([, value]) => value !== undefined)),
      // A copy would take the model's default timeout for the user's own.
      commandOptions: { ...common.commandOptions, ...(timeout && { timeout }) },
      socket: { ...common.socket, ...address, ...(tls && { ...tls, tls: true }) },
    };
  }
}

/** @type {Finish} */
function settle([{ resolve, reject }], replies, error) {
  const reply = error ?? replies?.[0];
  if (reply instanceof Error) reject(reply);
  else resolve(reply);
}

/**
 * As in node-redis, a signal or a timeout ends a command only until it is sent.
 * @param {Held} order @param {Options} options @param {Promise<unknown>} result
 */
function heed(order, { abortSignal, timeout, rejectInFlight, asap }, result) {
  /** @param {Error} error */
  const end = (error) => {
    if (!order.isSent) order.objection = error;
    if (!order.isSent || rejectInFlight) order.reject(error);
  };
  if (asap) end(new RangeError('asap cannot be honoured: commands on one key keep their order'));
  const abort = () => end(new AbortError());
  if (abortSignal?.aborted) abort();
  abortSignal?.addEventListener('abort', abort);
  const timer = timeout && setTimeout(() => end(new TimeoutError()), timeout);
  const over = () => (clearTimeout(timer), abortSignal?.removeEventListener('abort', abort));
  result.then(over, over);
}

/**
 * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
 * @param {string | ShardedOptions} [scheme] A Ring brings its own.
 * @param {ShardedOptions} [options]
 * @returns {RedisClientType & Sharded}
 */
function createShardedClient(servers, scheme, options) {
  const [setup, { connect, ...common }] = readArguments(servers, scheme, options);
  refuse({ ...common, ...common.socket }, ['url', 'host', 'port', 'path'], PER_NODE);
  const nodes = new Nodes(connect, common);
  /** @type {Options} */
  const first = { ...common, ...nodes.get(setup.model).options };
  // Its `timeout` is the wait for a reply, which a line sees to.
  const commandOptions = { ...first.commandOptions, timeout: undefined };
  const shaping = OF_COMMANDS.flatMap((name) => (name in first ? [[name, first[name]]] : []));
  /** @type {any} */
  const client = createClient({ ...Object.fromEntries(shaping), commandOptions }).duplicate();
  const driver = new Driver(setup, { dial: (name) => nodes.dial(name), emitter: client });
  const scripts = new Map(
    Object.values(first.scripts ?? {}).map((each) => [each.SHA1, each.SCRIPT]),
  );
  let [isOpen, isClosed] = [false, false];
  /** @type {Held[] | undefined} While it is set, commands are put here and not sent. */
  let held;

  /** @this {any} @param {(string | Buffer)[]} words @param {Options} [given] */
  function sendCommand(words, given) {
    const own = this[OPTIONS];
    const options = given && own !== commandOptions ? { ...own, ...given } : (given ?? own);
    /** @type {Held} */
    let order = /** @type {any} */ (undefined);
    const result = new Promise((resolve, reject) => {
      if (isClosed) throw new ClientClosedError();
      if (driver.count >= first.commandsQueueMaxLength) throw new Error('The queue is full');
      for (const word of words) {
        if (typeof word !== 'string' && !Buffer.isBuffer(word)) {
          throw check.wrongType('an argument', 'a string or a Buffer', word);
        }
      }
      const [name, args] = [String(words[0]), words.slice(1)];
      order = {
        name,
        args,
        queued: undefined,
        options,
        isSent: false,
        objection: undefined,
        resolve,
        reject,
      };
    });
    if (!order) return result;
    if (options.abortSignal || options.timeout || options.asap) heed(order, options, result);
    if (order.objection) return result;
    if (held) held.push(order);
    else if (order.name === 'WATCH') driver.watch(order, settle);
    else if (order.name === 'UNWATCH') (driver.unwatch(), order.resolve('OK'));
    else driver.run([order], settle);
    return result;
  }

  /** @type {Hold} */
  function hold(call) {
    held = [];
    try {
      const result = Promise.resolve(call());
      return [held[0], result];
    } finally {
      held = undefined;
    }
  }

  function destroy() {
    [isOpen, isClosed] = [false, true];
    driver.close(new ClientClosedError());
    client.emit('end');
    return nodes.close();
  }

  async function close() {
    isClosed = true;
    await driver.idle();
    await destroy();
  }

  const { withCommandOptions } = client;
  /** @type {Record<string, Function>} */
  const methods = {
    sendCommand,
    multi() {
      return newMulti(this, driver, hold, scripts);
    },
    /** Each node is connected to when it is first needed. */
    async connect() {
      [isOpen, isClosed] = [true, false];
      client.emit('connect');
      client.emit('ready');
      return this;
    },
    close,
    destroy,
    quit: () => close().then(() => 'OK'),
    disconnect: destroy,
    /** @this {any} @param {Options} more */
    withCommandOptions(more) {
      const all = { ...this[OPTIONS], ...more };
      return Object.assign(withCommandOptions.call(this, all), { [OPTIONS]: all });
    },
    /** @param {unknown} typeMapping */
    withTypeMapping(typeMapping) {
      return this.withCommandOptions({ typeMapping });
    },
    /** @param {AbortSignal} abortSignal */
    withAbortSignal(abortSignal) {
      return this.withCommandOptions({ abortSignal });
    },
    /** @param {ShardedOptions} [more] */
    duplicate(more) {
      const twin = createShardedClient(servers, ...overridden(scheme, options, more));
      if (driver.lastChange) twin.setServers(...driver.lastChange);
      return twin;
    },
    ref: () => driver.pool.keepProcessAlive(true),
    unref: () => driver.pool.keepProcessAlive(false),
    health: () => driver.pool.health(),
    metrics: () => metricsOf(driver.pool.router),
    hotKeys: (/** @type {number} */ count) => hotKeysOf(driver.pool.router, count),
    prometheus: (/** @type {Labels} */ labels) => prometheusOf(driver.pool.router, labels),
    setServers: driver.setServers.bind(driver),
    clientFor: (/** @type {string | Buffer} */ key) =>
      nodes.get(driver.pool.place(first.keyPrefix ?? '', key)),
  };
  for (const name of KEYLESS) {
    methods[name] = () => {
      throw new CrossNodeError(`${name} has no key to choose a node by: use one of \`clients\``);
    };
  }
  for (const [name, method] of Object.entries(methods)) {
    for (const spelling of [name, name.toUpperCase()]) {
      if (spelling === name || spelling in client) client[spelling] = method;
    }
  }
  client[OPTIONS] = commandOptions;
  return Object.defineProperties(client, {
    ring: { get: () => driver.pool.ring },
    clients: { get: () => new Map(driver.pool.names().map((name) => [name, nodes.get(name)])) },
    isOpen: { get: () => isOpen },
    isReady: { get: () => isOpen },
    isWatching: { get: () => driver.isWatching },
  });
}

module.exports = { CrossNodeError, createShardedClient };
