// What the adapters share: the options of `attach`, and the object at `client.anyring`.
'use strict';

const { EventEmitter } = require('node:events');

const check = require('../arguments');
const { Ring } = require('../ring');
const { addressOf } = require('./connection');
const { Router } = require('./router');

/** @import { Options } from '../arguments' */
/** @import { Settings } from './native' */
/** @import { Link } from './router' */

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
 */

/**
 * What one stock client brings.
 * @template {Link} C
 * @typedef {object} Adapter
 * @property {Member[]} members
 * @property {Settings} settings
 * @property {(servers: Exclude<Servers, Ring>, inUse: Ring) => Member[]} read Reads a new server list.
 * @property {(name: string, timeout: number) => C} open
 * @property {(line: string) => void} log
 */

/** A client's ring and its servers' health. It emits `down` (name, cause) and `up` (name). */
class Attachment extends EventEmitter {
  #router;
  #read;

  /** @param {Router<any>} router @param {Adapter<any>['read']} read */
  constructor(router, read) {
    super();
    this.#router = router;
    router.emitter = this;
    this.#read = read;
  }

  /** The ring in use, in which the servers that have been failed over are down. */
  get ring() {
    return this.#router.ring;
  }

  /**
   * How each server stands, by name.
   * @returns {Map<string, Health>}
   */
  health() {
    return this.#router.health();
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
    this.#router.setServers(ring, !(servers instanceof Ring), old, !(previous instanceof Ring));
  }

  /** A list gets the model's scheme. A Ring brings its own. @param {Servers} servers @param {Ring} model */
  #ringLike(servers, model) {
    const { scheme, options } = model;
    return checked(
      servers instanceof Ring ? servers : new Ring(this.#read(servers, this.ring), scheme, options),
    );
  }
}

/** @param {Ring} ring */
function checked(ring) {
  if (!ring.size) throw new RangeError('a client needs at least one server');
  ring.names.forEach(addressOf);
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

/**
 * Gives a client its router, and the member `anyring`.
 * @template {Link} C
 * @param {object} client @param {string} scheme @param {CommonOptions} given @param {Adapter<C>} adapter
 */
function attachRouter(client, scheme, given, { members, settings, read, open, log }) {
  if ('anyring' in client) throw new RangeError('this client is attached already');
  const {
    weights = {},
    failover = settings.failover,
    deadTimeout = settings.deadTime,
    prefix = settings.prefix,
    previous,
    ...options
  } = given;
  if (settings.prefix && settings.prefix !== prefix) {
    throw new RangeError(`the prefix ${prefix} is not the client's namespace ${settings.prefix}`);
  }
  const all = checkedSettings({ ...settings, failover, deadTime: deadTimeout, prefix });
  const ring = checked(
    new Ring(weighted(members, weights), scheme, /** @type {Options} */ (options)),
  );
  const router = new Router(ring, true, all, open, log);
  const attachment = new Attachment(router, read);
  if (previous !== undefined) attachment.setServers(attachment.ring, { previous });
  Object.defineProperty(client, 'anyring', { value: attachment });
  return { router, attachment };
}

/** @param {Settings} settings */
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

module.exports = { Attachment, attachRouter, checkedSettings, optionsObject };
