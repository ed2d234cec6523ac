// Pools that list their own servers. Give one to a client in place of its servers.
'use strict';

const check = require('../arguments');
const { native } = require('./following/native');

/** @param {unknown} given @param {string[]} names */
function readOptions(given, names) {
  const entries = check.entriesOf(given);
  if (!entries) throw check.wrongType('the options', 'an object', given);
  const options = Object.fromEntries(entries);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`unknown option ${unknown}: choose from ${names.join(', ')}`);
  if (options.interval !== undefined && typeof options.interval !== 'number') {
    throw check.wrongType('interval', 'a number of seconds', options.interval);
  }
  return options;
}

/** The memcached nodes that an ElastiCache configuration endpoint lists. */
class ElastiCache {
  /**
   * @param {string} endpoint
   * @param {{ pool?: 'host' | 'address', interval?: number }} [options] `pool` says which of a node's two names is hashed. `interval` is the seconds between two questions, by default 60.
   */
  constructor(endpoint, options = {}) {
    const { pool, interval } = readOptions(options, ['pool', 'interval']);
    /** @readonly */
    this.endpoint = check.text('the endpoint', endpoint);
    /** @readonly @type {string | undefined} */
    this.pool = pool === undefined ? undefined : check.text('pool', pool);
    /** @readonly @type {number | undefined} */
    this.interval = interval;
    native.discoveryOfEndpoint(endpoint, pool, interval);
    Object.freeze(this);
  }
}

/** A server at `port` on each of a name's addresses, as a headless service has them. */
class Dns {
  /**
   * @param {string} name @param {number} port
   * @param {{ interval?: number }} [options] `interval` is the seconds between two lookups, by default 10.
   */
  constructor(name, port, options = {}) {
    const { interval } = readOptions(options, ['interval']);
    if (!Number.isInteger(port)) throw check.wrongType('the port', 'a whole number', port);
    /** @readonly */
    this.name = check.text('the name', name);
    /** @readonly */
    this.port = port;
    /** @readonly @type {number | undefined} */
    this.interval = interval;
    native.discoveryOfName(name, port, interval);
    Object.freeze(this);
  }
}

module.exports = { Dns, ElastiCache };
