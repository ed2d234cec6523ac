// Makes a client of the npm package memcached place keys under a scheme.
'use strict';

const { isUtf8 } = require('node:buffer');

const { text, wrongType } = require('../arguments');
const { schemes } = require('../schemes');
const { containFailures } = require('./memcached-replies');
const { Pool, optionsObject } = require('./pool');

/** @import { PoolOptions } from './pool' */
/** @typedef {PoolOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * The part of memcached 2.2 that this module touches. Its settings are fields too.
 * @typedef {object} Internals
 * @property {string[]} servers
 * @property {string} namespace
 * @property {{ get: (key: string) => string, servers?: { string: string, weight: number, vnodes: number }[] }} HashRing
 * @property {Record<string, { failed: boolean } | undefined>} issues
 * @property {(error: unknown, socket: Socket) => void} connectionIssue
 * @property {(socket: Socket) => void} rawDataReceived
 */
/** @typedef {Internals & Record<string, any>} Client */
/** @typedef {{ serverAddress: string, bufferArray: string[], end?: () => void }} Socket */
/** @typedef {(this: unknown, error: unknown, result: any) => void} Callback */

/** The package's own defaults for when to give a server up. */
const DEFAULTS = { retries: 5, failures: 5, reconnect: 18_000_000 };
/** How often a command asks for a free connection, as under the package's own defaults. */
const MAX_WAITS = DEFAULTS.retries;
/** The server of a key that has none. The client fails its commands, as for any dead server. */
const NOWHERE = '(none for this key)';
const KEYED_METHODS =
  'add append cas decr decrement del delete get getMulti gets incr increment prepend replace set touch';

/**
 * Whether a command found every connection busy or still opening, and so was never sent.
 * @param {unknown} error
 */
const foundNoConnection = (error) => /pool is full/.test(String(error));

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
    return { name, weight: weights.get(name) ?? 1, host, port: Number(port), hasFailed };
  });
}

/**
 * Makes the client's record of failures fit to move keys by.
 * @param {Client} client
 */
function trackHealth(client) {
  // By default it takes two minutes to notice a death, and soon gives the server up for five hours.
  if (client.retries === DEFAULTS.retries) client.retries = 1;
  if (client.failures === DEFAULTS.failures && client.reconnect === DEFAULTS.reconnect) {
    Object.assign(client, { failures: Number.MAX_SAFE_INTEGER, failuresTimeout: 0 });
  }
  const report = client.connectionIssue.bind(client);
  client.connectionIssue = (error, socket) => {
    // A server with every connection busy is not dead. And the client would take a second report
    // of one death, from a concurrent command, for the last straw.
    if (foundNoConnection(error) || client.issues[socket.serverAddress]?.failed) socket.end?.();
    else report(error, socket);
  };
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
    const send = withFailover(pool, original);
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
 * A method that sends its command again if it fails and its keys have failed over since. One that
 * found no connection gets back the retries that `trackHealth` took away.
 * @param {Pool} pool @param {(...all: unknown[]) => void} method
 */
function withFailover(pool, method) {
  /** @param {string | string[]} keys @param {unknown[]} rest @param {Callback} callback */
  return function send(keys, rest, callback, attempt = 1) {
    const before = pool.current();
    const moved = (/** @type {string} */ key) => pool.current().get(key) !== before.get(key);
    /** @type {Callback} */
    const answer = function (error, result) {
      const waits = attempt < MAX_WAITS && foundNoConnection(error);
      const failsOver = error && attempt < MAX_WAITS + before.size && [keys].flat().some(moved);
      if (waits || failsOver) send(keys, rest, callback, attempt + 1);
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
  trackHealth(memcached);

  const parse = memcached.rawDataReceived.bind(client);
  memcached.rawDataReceived = (socket) => {
    containFailures(socket.bufferArray);
    parse(socket);
  };
  return client;
}

module.exports = { attach };
