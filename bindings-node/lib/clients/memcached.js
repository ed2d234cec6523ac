// Makes a client of the npm package memcached place keys under a scheme.
'use strict';

const { isUtf8 } = require('node:buffer');

const { text, wrongType } = require('../arguments');
const { schemes } = require('../schemes');
const {
  MAX_TRIES,
  PROBE,
  foundNoConnection,
  lostConnection,
  watchConnections,
} = require('./memcached-connections');
const { Pool, optionsObject } = require('./pool');

/** @import { Connections } from './memcached-connections' */
/** @import { PoolOptions } from './pool' */
/** @typedef {PoolOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * The part of memcached 2.2 that this module touches. Its settings are fields too.
 * @typedef {object} Internals
 * @property {string[]} servers
 * @property {string} namespace
 * @property {{ get: (key: string) => string, servers?: { string: string, weight: number, vnodes: number }[] }} HashRing
 */
/** @typedef {Internals & Connections & Record<string, any>} Client */
/** @typedef {(this: unknown, error: unknown, result: any) => void} Callback */

/** The server of a key that has none. The client fails its commands, as for any dead server. */
const NOWHERE = '(none for this key)';
const KEYED_METHODS =
  'add append cas decr decrement del delete get getMulti gets incr increment prepend replace set touch';
/** A second run of these would change the value, or the answer. */
const RUN_ONCE = /^(add|append|cas|decr|incr|prepend)/;

/** @param {Client} client @param {AttachOptions} options */
function refuseSettings(client, options) {
  const keepsItsPlace = 'a dead server keeps its place, and the scheme says where its keys go';
  /** @type {[string, unknown, string][]} */
  const settings = [
    ['remove', client.remove, keepsItsPlace],
    ['failOverServers', client.failOverServers?.length, keepsItsPlace],
    ['redundancy', client.redundancy, 'this client never writes copies'],
    ['algorithm', client.algorithm !== 'md5', 'the scheme chooses the hash'],
    ['compatibility', client.compatibility !== 'ketama', 'the scheme chooses the points'],
    ['vnodes', client.HashRing.servers?.some(({ vnodes }) => vnodes), 'give weights instead'],
    ['values', options.values, 'this client cannot carry bytes. Use anyring/memjs'],
  ];
  for (const [name, isSet, reason] of settings) {
    if (isSet) throw new RangeError(`the option ${name} cannot be honoured: ${reason}`);
  }
}

/**
 * Where a scheme has a prefix, that is the client's namespace. To any other it is part of the key.
 * @param {Client} client @param {string} scheme @param {PoolOptions} options
 */
function withPrefix({ namespace }, scheme, options) {
  if (!namespace || !schemes().find(({ name }) => name === scheme)?.options.prefix) return options;
  if ((options.prefix ?? namespace) !== namespace) {
    throw new RangeError(`the prefix ${options.prefix} is not the client's namespace ${namespace}`);
  }
  return { ...options, prefix: namespace };
}

/** @param {Client} client */
function serversOf(client) {
  const weights = new Map(client.HashRing.servers?.map(({ string, weight }) => [string, weight]));
  return client.servers.map((name) => {
    const [, host = name, port = '11211'] = /(.+):(\d+)$/.exec(name) ?? [];
    const address = `${host}:${port}`;
    const hasFailed = () => Boolean(client.issues[address]?.failed);
    return {
      name,
      weight: weights.get(name) ?? 1,
      host,
      port: Number(port),
      request: PROBE,
      hasFailed,
    };
  });
}

/**
 * Routes by the pool, and sends each key as the scheme's program would.
 * @param {Client} client @param {Pool} pool
 */
function placeKeys(client, pool) {
  // The client puts its namespace before each key, so that carries the prefix.
  if (pool.prefix) client.namespace = String(pool.storedKey(''));
  const prefixLength = pool.prefix ? client.namespace.length : 0;
  client.HashRing = { get: (key) => pool.current().get(key.slice(prefixLength)) ?? NOWHERE };
  Object.defineProperty(client.issues, NOWHERE, { value: { failed: true } });

  /** @param {unknown} given */
  const rewrite = (given) => {
    const key = text('a key', String(given));
    const stored = pool.storedKey(key);
    if (!stored) return key;
    if (isUtf8(stored)) return stored.toString().slice(prefixLength);
    throw new RangeError(`PHP cuts the key ${key} inside a character, and this client sends text`);
  };

  for (const method of KEYED_METHODS.split(' ')) {
    const original = client[method].bind(client);
    const send = withResending(pool, original, !RUN_ONCE.test(method));
    /** @param {unknown} key @param {any[]} rest */
    client[method] = (key, ...rest) => {
      // With no callback the client sends nothing.
      if (typeof rest.at(-1) !== 'function') return original(key, ...rest);
      const callback = rest.pop();
      if (method === 'get' && Array.isArray(key)) return client.getMulti(key, callback);
      let sent;
      try {
        sent = Array.isArray(key) ? key.map(rewrite) : rewrite(key);
      } catch (error) {
        return callback(error);
      }
      const isMulti = method === 'getMulti';
      send(
        sent,
        rest,
        isMulti ? underOwnKeys(/** @type {string[]} */ (key), [...sent], callback) : callback,
      );
    };
  }
}

/**
 * A method that sends its command again if it never had a connection, or if it failed and its keys
 * have failed over since. One that may run twice is also sent again if its connection broke.
 * @param {Pool} pool @param {(...all: unknown[]) => void} method @param {boolean} mayRunTwice
 */
function withResending(pool, method, mayRunTwice) {
  /** @param {string | string[]} keys @param {unknown[]} rest @param {Callback} callback */
  return function send(keys, rest, callback, attempt = 1) {
    const before = pool.current();
    const moved = (/** @type {string} */ key) => pool.current().get(key) !== before.get(key);
    /** @type {Callback} */
    const answer = function (error, result) {
      const needsConnection = foundNoConnection(error) || (mayRunTwice && lostConnection(error));
      const reconnects = needsConnection && attempt < MAX_TRIES;
      const failsOver = error && attempt < MAX_TRIES + before.size && [keys].flat().some(moved);
      if (reconnects || failsOver) send(keys, rest, callback, attempt + 1);
      else callback.call(this, error, result);
    };
    method(keys, ...rest, answer);
  };
}

/**
 * A callback for the keys that were sent, which answers by those that were given.
 * @param {string[]} given @param {string[]} sent @param {Callback} callback
 * @returns {Callback}
 */
function underOwnKeys(given, sent, callback) {
  return (error, found) => {
    const hits = given.flatMap((key, at) =>
      Object.hasOwn(found, sent[at]) ? [[key, found[sent[at]]]] : [],
    );
    callback(error, Object.fromEntries(hits));
  };
}

/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T} The same client.
 */
function attach(client, scheme, options = {}) {
  const memcached = /** @type {Client} */ (client);
  if (!memcached?.HashRing) throw wrongType('the client', 'a Memcached', client);
  const given = optionsObject(options);
  refuseSettings(memcached, given);
  const pool = new Pool(client, serversOf(memcached), scheme, withPrefix(memcached, scheme, given));

  placeKeys(memcached, pool);
  watchConnections(memcached);
  return client;
}

module.exports = { attach };
