// ioredis's commands over several standalone servers, with keys placed by a named scheme.
'use strict';

const { EventEmitter } = require('node:events');
const { Readable } = require('node:stream');

const { Redis } = require('ioredis');

const check = require('../arguments');
const { Ring } = require('../ring');
const { schemes } = require('../schemes');
const { checkedSettings, optionsObject } = require('./attachment');
const { IoredisConnection } = require('./ioredis-connection');
const { Commander, ShardedPipeline, settle, withCallback } = require('./ioredis-pipeline');
const { constants, native } = require('./native');
const { CrossNodeError, prefixed } = require('./redis-batch');
const { Shards } = require('./redis-shards');
const { RedisValues } = require('./redis-values');
const { Router } = require('./router');

/** @import { ChainableCommander, Command, RedisCommander, RedisOptions } from 'ioredis' */
/** @import { Health } from './attachment' */
/** @typedef {ConstructorParameters<typeof Ring>[0] | string | Ring} Servers */

/**
 * @typedef {object} OwnOptions Any other field is the scheme's option, in camelCase, or ioredis's.
 * @property {string} [prefix] Is put before every key, and hashed if the scheme's program hashes it.
 * @property {string} [hashTag] `'{}'` places a key by the text in its first braces, and `''` by all of it.
 * @property {Servers} [previous] The ring or servers that are being left.
 * @property {import('./values').PhpRedis} [values] Reads and writes values as phpredis does.
 * @property {boolean} [failover] Says that the data is only a cache, so a dead node's keys go to others.
 * @property {number} [deadTimeout] The least number of seconds that a dead node stays out of use.
 * @property {(name: string) => Redis} [connect] Makes the client whose settings a node needs.
 */
/** @typedef {OwnOptions & RedisOptions & Readonly<Record<string, unknown>>} ShardedOptions */
/** @typedef {{ match?: string, type?: string, count?: number }} ScanOptions */
/** @typedef {Pick<Redis, 'defineCommand' | 'options' | `${'h' | 's' | 'z'}scan${'' | 'Buffer'}Stream`>} Extras */

const PER_NODE_OPTIONS = ['host', 'port', 'path', 'sentinels'];

const Base =
  /** @type {new () => Omit<RedisCommander, 'multi' | 'quit' | 'unwatch'> & Extras & EventEmitter} */ (
    Commander
  );

/** It emits `down` (name, cause) and `up` (name). */
class ShardedRedis extends Base {
  #router;
  #shards;
  #connect;
  #failover;
  #prefix;
  #hasAddresses;
  #values;
  /** @type {Map<string, Redis>} */
  #clients = new Map();

  /**
   * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
   * @param {string | ShardedOptions} [scheme] A Ring brings its own.
   * @param {ShardedOptions} [options]
   */
  constructor(servers, scheme, options = typeof scheme === 'object' ? scheme : {}) {
    super();
    Reflect.apply(EventEmitter, this, []);
    const name = typeof scheme === 'string' ? scheme : undefined;
    const {
      prefix,
      hashTag,
      previous,
      values,
      failover = false,
      deadTimeout,
      connect,
      ...rest
    } = optionsObject(options);
    const [ringOptions, stock] = splitOptions(
      servers instanceof Ring ? servers.scheme : name,
      rest,
    );
    for (const field of PER_NODE_OPTIONS.filter((each) => each in stock)) {
      throw new RangeError(`${field} cannot be given for all nodes: set it in connect`);
    }
    if (values !== undefined) {
      this.#values = new RedisValues(values, Commander.prototype.getBuiltinCommands());
      this.#values.packOn(this);
    }
    this.#failover = failover;
    this.#hasAddresses = !connect;
    this.#connect = connect ?? ((/** @type {string} */ node) => defaultClient(node, stock));
    const ring = this.#ringOf(servers, name, ringOptions);
    const { commandTimeout, socketTimeout, keyPrefix, scripts } = this.#client(
      ring.names[0],
    ).options;
    const timeout = (commandTimeout ?? socketTimeout ?? 0) / 1000;
    this.#router = new Router(
      ring,
      !(servers instanceof Ring),
      checkedSettings({
        protocol: constants.REDIS,
        failover,
        prefix,
        hashTag,
        timeout,
        deadTime: deadTimeout,
      }),
      (node, limit) => new IoredisConnection(this.#client(node), limit),
      (line) => console.warn(line),
    );
    this.#router.emitter = this;
    this.#prefix = String(this.ring.options.prefix ?? prefix ?? '');
    this.#shards = new Shards(this.#router, this.#prefix, failover);
    if (previous !== undefined) this.#setRings(ring, !(servers instanceof Ring), previous);
    this.options = { keyPrefix };
    for (const [command, script] of Object.entries(scripts ?? {}))
      this.defineCommand(command, script);
  }

  /** The ring in use, in which the nodes that have been failed over are down. */
  get ring() {
    return this.#router.ring;
  }

  /** Each node's own client, by name. It connects when it is first used. */
  get clients() {
    return new Map(Array.from(this.#router.members().keys(), (name) => [name, this.#client(name)]));
  }

  /** The client of the node that has this key. @param {string | Buffer} key */
  clientFor(key) {
    const stored = prefixed(this.#prefix + (this.options.keyPrefix ?? ''), key);
    return this.#client(this.#router.place(stored));
  }

  /** How each node stands, by name. @returns {Map<string, Health>} */
  health() {
    return this.#router.health();
  }

  /**
   * Changes the servers. Commands in flight finish.
   * @param {Servers} servers @param {{ previous?: Servers }} [options]
   */
  setServers(servers, options) {
    const ring = this.#ringLike(servers, this.ring);
    const previous = /** @type {Servers | undefined} */ (check.onlyOption('previous', options));
    this.#setRings(ring, !(servers instanceof Ring), previous);
  }

  /** @param {Command} command */
  sendCommand(command) {
    this.#values?.unpackOn(command);
    if (this.#shards.read(command, settle)) return command.promise;
    const manner = command.name.toLowerCase() === 'watch' ? 'watch' : 'alone';
    this.#shards.run([command], manner).then(
      (replies) => settle(command, replies?.[0]),
      (error) => command.reject(error),
    );
    return command.promise;
  }

  /**
   * Queues commands, and sends all nodes their shares at once.
   * @param {unknown[][]} [commands] @returns {ChainableCommander}
   */
  pipeline(commands) {
    return this.#queue('pipeline', commands);
  }

  /**
   * The same as one transaction, which must stay on one node.
   * @param {unknown[][]} [commands] @returns {ChainableCommander}
   */
  multi(commands) {
    if (commands && !Array.isArray(commands))
      throw check.wrongType('commands', 'an array', commands);
    return this.#queue('transaction', commands);
  }

  /** @param {(error: Error | null, reply?: 'OK') => void} [callback] */
  unwatch(callback) {
    this.#shards.unwatch();
    return withCallback(Promise.resolve(/** @type {const} */ ('OK')), callback);
  }

  /** Arrays of keys, from each node in turn. @param {ScanOptions} [options] */
  scanStream(options) {
    return Readable.from(this.#scan(options, String));
  }

  /** @param {ScanOptions} [options] */
  scanBufferStream(options) {
    return Readable.from(this.#scan(options, (key) => key));
  }

  /**
   * Closes the connections once the commands so far are answered. A later command opens others.
   * @param {(error: Error | null, reply?: 'OK') => void} [callback]
   */
  quit(callback) {
    const closing = this.#shards.settled().then(() => this.disconnect());
    return withCallback(
      closing.then(() => /** @type {const} */ ('OK')),
      callback,
    );
  }

  /** The same without waiting. A command that blocks fails. */
  disconnect() {
    this.#shards.unwatch();
    this.#shards.closeLoans(true);
    this.#router.close();
    for (const client of this.#clients.values()) if (client.status !== 'wait') client.disconnect();
  }

  /** @param {'pipeline' | 'transaction'} manner @param {unknown[][]} [commands] */
  #queue(manner, commands) {
    const run = (/** @type {Command[]} */ orders) => this.#shards.run(orders, manner);
    return ShardedPipeline.of(this, run, this.#values, commands);
  }

  /** @param {ScanOptions} options @param {(key: Buffer) => unknown} convert */
  async *#scan({ match, type, count } = {}, convert) {
    const given = Object.entries({ match, type, count }).filter(([, value]) => value !== undefined);
    for (const [name, server] of this.#router.members()) {
      let [cursor, keys] = ['0', /** @type {Buffer[]} */ ([])];
      try {
        do {
          [cursor, keys] = await this.#shards.ask(server, [
            'scan',
            cursor,
            ...given.flat().map(String),
          ]);
          yield keys.map((key) => convert(key));
        } while (String(cursor) !== '0');
      } catch (error) {
        if (!this.#failover || this.health().get(name)?.up) throw error;
      }
    }
  }

  /** @param {Ring} ring @param {boolean} isList @param {Servers | undefined} previous */
  #setRings(ring, isList, previous) {
    const old = previous === undefined ? undefined : this.#ringLike(previous, ring);
    this.#router.setServers(ring, isList, old, !(previous instanceof Ring));
    this.#shards.closeLoans(false);
  }

  /** A list gets the model's scheme. A Ring brings its own. @param {Servers} servers @param {Ring} model */
  #ringLike(servers, model) {
    return servers instanceof Ring
      ? this.#ringOf(servers)
      : this.#ringOf(servers, model.scheme, model.options);
  }

  /** @param {Servers} servers @param {string} [scheme] @param {Record<string, any>} [options] */
  #ringOf(servers, scheme, options = {}) {
    let ring;
    if (servers instanceof Ring) {
      ring = servers;
      /** @type {Record<string, unknown>} */
      const own = { scheme: ring.scheme, ...ring.options };
      for (const [name, value] of Object.entries({ scheme: scheme ?? ring.scheme, ...options })) {
        if (own[name] !== value)
          throw new RangeError(`${name} is ${value} here, but not in the ring that was given`);
      }
    } else if (typeof servers === 'string') ring = Ring.parse(servers, scheme, options);
    else ring = new Ring(servers, /** @type {string} */ (scheme), options);
    if (!ring.size) throw new RangeError('a client needs at least one server');
    if (this.#hasAddresses) ring.names.forEach((name) => native.redisEndpointJson(name));
    return ring;
  }

  /** @param {string} name */
  #client(name) {
    const client = this.#clients.get(name) ?? this.#connect(name);
    if (!(client instanceof Redis))
      throw check.wrongType("connect's result", "ioredis's Redis", client);
    this.#clients.set(name, client);
    return client;
  }
}

// ioredis mixes them in likewise.
const scans = ['hscan', 'sscan', 'zscan'].flatMap((scan) => [
  `${scan}Stream`,
  `${scan}BufferStream`,
]);
for (const [source, names] of /** @type {[any, string[]][]} */ ([
  [EventEmitter.prototype, Object.keys(EventEmitter.prototype)],
  [Redis.prototype, [...scans, 'createScanStream']],
])) {
  Object.assign(
    ShardedRedis.prototype,
    Object.fromEntries(names.map((name) => [name, source[name]])),
  );
}

/** @param {string} name @param {RedisOptions} options */
function defaultClient(name, options) {
  const { tls, ...endpoint } = JSON.parse(native.redisEndpointJson(name));
  return new Redis({
    ...(tls && { tls: {} }),
    ...options,
    ...endpoint,
    lazyConnect: true,
  });
}

/**
 * The scheme's options, and ioredis's.
 * @param {string | undefined} scheme @param {Record<string, unknown>} options
 */
function splitOptions(scheme, options) {
  const known = schemes().find(({ name }) => name === scheme)?.options ?? {};
  const entries = Object.entries(options);
  return [true, false].map((isKnown) =>
    Object.fromEntries(entries.filter(([name]) => Object.hasOwn(known, name) === isKnown)),
  );
}

module.exports = { CrossNodeError, ShardedRedis };
