// Makes a client of the npm package memcached place keys under a scheme, by replacing its methods.
'use strict';

const { count, entriesOf, wrongType } = require('../arguments');
const { attachClient, optionsObject } = require('./attachment');
const { constants } = require('./engine/native');
const { keyReader, methodsOf, valueReader } = require('./memcached-methods');
const { formatOf } = require('./value-options');

/** @import { AttachOptions, Attachment } from './attachment' */
/** @import { Memcached } from './memcached-methods' */

/**
 * @typedef {object} Added What npm memcached lacks.
 * @property {(key: string, lifetime: number, callback: (error: any, value: any) => void) => void} gat Reads a value, and gives it another lifetime.
 * @property {(key: string, lifetime: number, callback: (error: any, data: any) => void) => void} gats The same, with the result of `gets`.
 */

/** The package's own defaults. They wait far too long, and count as not given. */
const DEFAULTS = { timeout: 5000, retry: 30_000, reconnect: 18_000_000, failures: 5 };

/** @param {Memcached} client */
function refuseSettings(client) {
  const keepsItsPlace = 'a dead server keeps its place, and the scheme says where its keys go';
  /** @type {[string, unknown, string][]} */
  const settings = [
    ['remove', client.remove, keepsItsPlace],
    ['failOverServers', client.failOverServers?.length, keepsItsPlace],
    ['redundancy', client.redundancy, 'this client never writes copies'],
    ['algorithm', client.algorithm !== 'md5', 'the scheme chooses the hash'],
    ['compatibility', client.compatibility !== 'ketama', 'the scheme chooses the points'],
  ];
  for (const [name, isSet, reason] of settings) {
    if (isSet) throw new RangeError(`the option ${name} cannot be honoured: ${reason}`);
  }
}

/** The client keeps its servers' weights only in its ring. @param {Memcached} client */
function membersOf({ servers, HashRing }) {
  if (HashRing.servers?.some(({ vnodes }) => vnodes)) {
    throw new RangeError('the option vnodes cannot be honoured: give weights instead');
  }
  const weights = new Map(HashRing.servers?.map(({ string, weight }) => [string, weight]));
  return servers.map((name) => ({ name, weight: weights.get(name) ?? 1 }));
}

/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & Added & { readonly anyring: Attachment }} The same client.
 */
function attach(client, scheme, options = {}) {
  const memcached = /** @type {Memcached} */ (client);
  if (!memcached?.HashRing) throw wrongType('the client', 'a Memcached', client);
  const given = optionsObject(options);
  refuseSettings(memcached);
  const format = formatOf(given);
  /** @param {keyof DEFAULTS} name */
  const ifGiven = (name) => (memcached[name] === DEFAULTS[name] ? undefined : memcached[name]);
  /** @param {keyof DEFAULTS} name */
  const seconds = (name) => (ifGiven(name) === undefined ? undefined : memcached[name] / 1000);
  const Stock = /** @type {new (servers: unknown) => Memcached} */ (client.constructor);

  const attached = attachClient(client, scheme, given, {
    members: membersOf(memcached),
    settings: {
      protocol: constants.TEXT_PROTOCOL,
      prefix: memcached.namespace,
      timeout: seconds('timeout'),
      idleTimeout: memcached.idle / 1000,
      maxConnections: Math.min(memcached.poolSize, 2 ** 16),
      deadTime: seconds('retry') ?? seconds('reconnect'),
      retryAttempts: count('failures', ifGiven('failures') ?? 0),
      retryTime: seconds('retry'),
      username: memcached.username,
      password: memcached.password,
    },
    tls: memcached.tls,
    reader: format ? undefined : constants.READER_NPM_MEMCACHED,
    read(servers) {
      const entries = entriesOf(servers);
      const weights = entries && Array.from(entries);
      // The client would take an empty list for localhost.
      if (!(weights ?? /** @type {string} */ (servers))?.length) return [];
      return membersOf(new Stock(weights ? Object.fromEntries(weights) : servers));
    },
    keyOf: keyReader(memcached),
    valueOf: valueReader(format),
    log: (line) => console.warn(line),
  });
  Object.assign(client, methodsOf(memcached, attached.client, format));
  Object.defineProperty(client, 'servers', { get: () => [...attached.client.members().values()] });
  attached.attachment.on('down', (server, cause) => {
    memcached.emit('issue', { server, messages: [String(cause)] });
  });
  attached.attachment.on('up', (server) => memcached.emit('reconnect', { server, messages: [] }));
  return /** @type {any} */ (client);
}

module.exports = { attach };
