// What the memcached adapters share: the options of `attach`, and the object at `client.anyring`.
'use strict';

const { EventEmitter } = require('node:events');

const check = require('../arguments');
const { Ring } = require('../ring');
const { Client } = require('./engine/client');
const { constants } = require('./engine/native');

/** @import { ConnectionOptions } from 'node:tls' */
/** @import { Options } from '../arguments' */
/** @import { Change } from './engine/driver' */
/** @import { Settings } from './engine/native' */
/** @import { Replies } from './engine/replies' */
/** @import { ValueOptions } from './value-options' */

/** @typedef {ReadonlyMap<string, number> | Readonly<Record<string, number>>} Weights */
/** @typedef {string | readonly string[] | Weights | Ring} Servers */
/** @typedef {{ name: string, weight: number }} Member */
/** @typedef {{ up: boolean, failures: number, hints: number }} Health */

/**
 * @typedef {object} CommonOptions Any other field is one of the scheme's options, in camelCase.
 * @property {Weights} [weights] By server.
 * @property {boolean} [failover] Whether a dead server's keys go to others. By default, as under the scheme's program.
 * @property {number} [deadTimeout] The least number of seconds that a dead server stays out of use.
 * @property {Servers} [previous] The ring or servers that are being left.
 * @property {string} [prefix] What PHP puts before every key.
 * @property {boolean | ConnectionOptions} [tls] `true`, or the options of `tls.connect`.
 * @property {string} [username] For SASL or memcached's text login, whichever a server has.
 * @property {string} [password]
 */
/** @typedef {CommonOptions & ValueOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * What one stock client brings.
 * @typedef {object} Adapter
 * @property {Member[]} members
 * @property {Settings} settings
 * @property {unknown} tls As the stock client was given it.
 * @property {number} [keepAlive] In milliseconds.
 * @property {number} [reader] For a client that must not be given every value.
 * @property {(servers: Exclude<Servers, Ring>, client: Client) => Member[]} read Reads a new server list.
 * @property {(key: unknown) => unknown} keyOf The key to send for one that the user gave.
 * @property {(replies: Replies, key: any) => unknown} valueOf The value of a reply that is no miss. It throws for an error.
 * @property {(line: string) => void} log
 */

const { GET, MISSING } = constants;

/** A client's ring and its servers' health. It emits `down` (name, cause) and `up` (name). */
class Attachment extends EventEmitter {
  #client;
  #adapter;

  /** @param {Client} client @param {Adapter} adapter */
  constructor(client, adapter) {
    super();
    this.#client = client;
    this.#adapter = adapter;
  }

  /**
   * Reads many keys, from all their servers at once. If some fail, the first one's error has the
   * others' values as `found`.
   * @template {string | Uint8Array} K
   * @param {Iterable<K> & object} keys
   * @returns {Promise<Map<K, any>>} The keys that have values, in the order given.
   */
  getMany(keys) {
    return new Promise((resolve, reject) => {
      const all = /** @type {K[]} */ ([...check.several('the keys', keys)]);
      /** @param {Replies} replies */
      const settle = (replies) => {
        const found = new Map();
        const [error] = readAll(replies, all, this.#adapter, (key, value) => found.set(key, value));
        if (!error) return resolve(found);
        // It is not listed, since a log of the error must show no values.
        reject(Object.defineProperty(Object(error), 'found', { value: found, configurable: true }));
      };
      const { requests } = this.#client;
      const request = { settle, fail: reject };
      try {
        requests.many(request, GET, all.map(this.#adapter.keyOf));
      } catch (error) {
        requests.refuse(request, error);
      }
    });
  }

  /** The ring in use, in which the servers that have been failed over are down. */
  get ring() {
    return this.#client.ring;
  }

  /**
   * How each server stands, by name.
   * @returns {Map<string, Health>}
   */
  health() {
    return this.#client.health();
  }

  /**
   * Changes the servers. Commands in flight finish.
   * @param {Servers} servers As the client's constructor takes them, or with weights, or a Ring.
   * @param {{ previous?: Servers }} [options] `previous` is the ring or servers that are being left.
   */
  setServers(servers, options) {
    const previous = /** @type {Servers | undefined} */ (check.onlyOption('previous', options));
    const ring = this.#ringLike(servers, this.ring);
    const old = previous === undefined ? undefined : this.#ringLike(previous, ring);
    this.#client.setServers(ring, !(servers instanceof Ring), old, !(previous instanceof Ring));
  }

  /** A list gets the model's scheme. A Ring brings its own. @param {Servers} servers @param {Ring} model */
  #ringLike(servers, model) {
    const { scheme, options } = model;
    if (servers instanceof Ring) return checked(servers);
    return checked(new Ring(this.#adapter.read(servers, this.#client), scheme, options));
  }
}

/**
 * Hands `take` each value of a read of many keys, and gives the errors.
 * @template K
 * @param {Replies} replies @param {K[]} keys @param {Pick<Adapter, 'valueOf'>} adapter
 * @param {(key: K, value: unknown) => void} take
 */
function readAll(replies, keys, { valueOf }, take) {
  const errors = new Set();
  for (let at = 0; replies.hasReply; at++, replies.next()) {
    try {
      if (replies.result !== MISSING) take(keys[at], valueOf(replies, keys[at]));
    } catch (error) {
      errors.add(error);
    }
  }
  return [...errors];
}

/** @param {Ring} ring */
function checked(ring) {
  if (!ring.size) throw new RangeError('a client needs at least one server');
  return ring;
}

/** @param {Member[]} members @param {unknown} weights */
function weighted(members, weights) {
  const entries = check.entriesOf(weights);
  if (!entries) throw check.wrongType('weights', 'an object or a Map from name to weight', weights);
  const given = new Map(entries);
  const names = members.map(({ name }) => name);
  for (const name of given.keys()) {
    if (names.includes(/** @type {string} */ (name))) continue;
    throw new RangeError(`weights names ${name}, but the client's servers are ${names.join(', ')}`);
  }
  return members.map(({ name, weight }) => ({
    name,
    weight: /** @type {number} */ (given.has(name) ? given.get(name) : weight),
  }));
}

/** The options of `tls.connect`, with the certificates read once, and now. @param {unknown} tls */
function tlsOptions(tls) {
  if (tls === undefined || tls === false) return undefined;
  if (tls !== true && !check.entriesOf(tls)) {
    throw check.wrongType('tls', 'true or an object of options', typeof tls);
  }
  const options = /** @type {ConnectionOptions} */ (tls === true ? {} : optionsObject(Object(tls)));
  const address = ['host', 'port', 'path', 'socket'].find((name) => name in options);
  if (address) {
    throw new RangeError(`tls.${address} cannot be honoured: each server has its own address`);
  }
  options.secureContext ??= require('node:tls').createSecureContext(options);
  return options;
}

/** Its messages show neither. @param {unknown} username @param {unknown} password */
function checkLogin(username, password) {
  if (![username, password].every((part) => ['string', 'undefined'].includes(typeof part))) {
    throw new TypeError('the username and the password must be strings');
  }
  if ((username === undefined) !== (password === undefined)) {
    throw new RangeError('a login needs both a username and a password');
  }
}

/**
 * Gives a stock client the member `anyring`, and the client that is to make its calls.
 * @param {object} stock @param {string} scheme @param {AttachOptions} given @param {Adapter} adapter
 */
function attachClient(stock, scheme, given, adapter) {
  if ('anyring' in stock) throw new RangeError('this client is attached already');
  const { members, settings, keepAlive, reader, log } = adapter;
  const {
    weights = {},
    failover = settings.failover,
    deadTimeout: deadTime = settings.deadTime,
    prefix = settings.prefix,
    username = settings.username,
    password = settings.password,
    tls: givenTls = adapter.tls,
    previous,
    ...others
  } = given;
  if (settings.prefix && settings.prefix !== prefix) {
    throw new RangeError(`the prefix ${prefix} is not the client's namespace ${settings.prefix}`);
  }
  checkLogin(username, password);
  const all = checkedSettings({ ...settings, failover, deadTime, prefix, username, password });
  const options = { ...others, values: undefined, maxDecompressedBytes: undefined };
  const ring = new Ring(weighted(members, weights), scheme, /** @type {Options} */ (options));
  /** @param {Change} change */
  const onChange = ({ name, isUp, line, cause }) => {
    log(`anyring: ${line}`);
    if (isUp) attachment.emit('up', name);
    else attachment.emit('down', name, cause);
  };
  const tls = tlsOptions(givenTls);
  const driving = { tls, needsTls: Boolean(tls), keepAlive, onChange };
  const client = new Client(checked(ring), all, driving, reader);
  const attachment = new Attachment(client, adapter);
  if (previous !== undefined) attachment.setServers(attachment.ring, { previous });
  Object.defineProperty(stock, 'anyring', { value: attachment });
  return { client, attachment };
}

/**
 * @template {{ failover?: boolean, deadTime?: number, prefix?: string, hashTag?: string }} S
 * @param {S} settings
 */
function checkedSettings(settings) {
  const { failover, deadTime, prefix, hashTag } = settings;
  if (failover !== undefined && typeof failover !== 'boolean') {
    throw check.wrongType('failover', 'a boolean', failover);
  }
  if (deadTime !== undefined && typeof deadTime !== 'number') {
    throw check.wrongType('deadTimeout', 'a number of seconds', deadTime);
  }
  check.text('the prefix', prefix ?? '');
  check.text('hashTag', hashTag ?? '');
  return settings;
}

/** @template {object} T @param {T} options */
function optionsObject(options) {
  const entries = check.entriesOf(options);
  if (!entries) throw check.wrongType('the options', 'an object', options);
  return /** @type {T} */ (Object.fromEntries(entries));
}

module.exports = { Attachment, attachClient, checkedSettings, optionsObject, readAll };
