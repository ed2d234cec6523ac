// What the memcached adapters share: a ring over a client's servers that follows their health.
'use strict';

const check = require('../arguments');
const { writtenKey } = require('../keys');
const { Ring } = require('../ring');
const { watch } = require('./health');

/** @import { Options } from '../arguments' */
/** @import { Watched } from './health' */

/**
 * @typedef {object} PoolOptions Any other field is one of the scheme's options, in camelCase.
 * @property {ReadonlyMap<string, number> | Readonly<Record<string, number>>} [weights] By server.
 * @property {boolean} [failover] If false, a dead server's keys fail instead of moving.
 * @property {string} [prefix] What PHP puts before every key.
 */

/** @typedef {Watched & { name: string, weight: number }} Server */

const MAX_KEY_BYTES = 250;
const SPACE = 0x20;
const UNDERSCORE = 0x5f;

/** The clients that have a pool. */
const attached = new WeakSet();

/** @param {Server[]} servers @param {unknown} weights */
function weighted(servers, weights) {
  const entries = check.entriesOf(weights);
  if (!entries) throw check.wrongType('weights', 'an object or a Map from name to weight', weights);
  const given = new Map(entries);
  const names = servers.map(({ name }) => name);
  for (const name of given.keys()) {
    if (names.includes(/** @type {string} */ (name))) continue;
    throw new RangeError(`weights names ${name}, but the client's servers are ${names.join(', ')}`);
  }
  return servers.map(({ name, weight }) => ({
    name,
    weight: /** @type {number} */ (given.has(name) ? given.get(name) : weight),
  }));
}

class Pool {
  #servers;
  #ring;
  #rewritesKeys;

  /**
   * @param {object} client
   * @param {Server[]} servers
   * @param {string} scheme
   * @param {PoolOptions} options
   */
  constructor(client, servers, scheme, { weights = {}, failover = true, ...options }) {
    if (attached.has(client)) throw new RangeError('this client is attached already');
    if (typeof failover !== 'boolean') throw check.wrongType('failover', 'a boolean', failover);
    this.#servers = servers.map((server) => ({ name: server.name, isDown: watch(server) }));
    this.#ring = new Ring(weighted(servers, weights), scheme, /** @type {Options} */ (options));
    if (this.#ring.options.session) {
      throw new RangeError(
        'the option session cannot be honoured: PHP keeps copies of a session, and a client would update just one',
      );
    }
    this.#rewritesKeys = this.#ring.scheme.startsWith('php-memcache');
    this.failover = failover;
    this.prefix = String(this.#ring.options.prefix ?? '');
    attached.add(client);
  }

  /** The ring as the servers stand now. It takes keys without the prefix. */
  current() {
    if (!this.failover) return this.#ring;
    const down = this.#servers.filter((server) => server.isDown());
    const known = this.#ring.down;
    if (down.length !== known.length || down.some(({ name }) => !known.includes(name))) {
      this.#ring = this.#ring.withDown(down.map(({ name }) => name));
    }
    return this.#ring;
  }

  /**
   * The key as the scheme's program sends it, or undefined if that is the key as it stands.
   * @param {string | Uint8Array} key
   * @returns {Buffer | undefined}
   */
  storedKey(key) {
    if (!this.prefix && !this.#rewritesKeys) return undefined;
    const stored = Buffer.concat([Buffer.from(this.prefix), writtenKey(key)]);
    if (!this.#rewritesKeys) return stored;
    stored.forEach((byte, index) => {
      if (byte <= SPACE) stored[index] = UNDERSCORE;
    });
    return stored.subarray(0, MAX_KEY_BYTES);
  }
}

/** @template {object} T @param {T} options */
function optionsObject(options) {
  const entries = check.entriesOf(options);
  if (!entries) throw check.wrongType('the options', 'an object', options);
  return /** @type {T} */ (Object.fromEntries(entries));
}

module.exports = { MAX_KEY_BYTES, Pool, optionsObject };
