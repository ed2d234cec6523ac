// What both Redis clients make of their arguments.
'use strict';

const { readFileSync } = require('node:fs');

const check = require('../../arguments');
const { Ring } = require('../../ring');
const { schemes } = require('../../schemes');
const { Dns } = require('../discovery');
const { isSource, listedPrevious } = require('../following/follower');
const { native } = require('./native');

/** @typedef {ConstructorParameters<typeof Ring>[0] | string | Ring} Listed */
/** @typedef {Listed | Dns} Servers */
/**
 * @typedef {object} OwnOptions Any other field is the scheme's option, in camelCase, or the stock client's.
 * @property {string} [prefix] Is put before every key, and hashed if the scheme's program hashes it.
 * @property {string} [hashTag] `'{}'` places a key by the text in its first braces, and `''` by all of it.
 * @property {Listed} [previous] The ring or servers that are being left.
 * @property {boolean} [failover] Says that the data is only a cache, so a dead node's keys go to others.
 * @property {number} [deadTimeout] The least number of seconds that a dead node stays out of use.
 * @property {boolean} [splitTransactions] Makes each node's share of a `multi` a transaction of its own, unless keys are watched.
 */
/** @typedef {OwnOptions & { servers: Servers, ring: Ring, model: string }} Setup `model` is the name whose settings stand for all the nodes'. */
/**
 * What a node's name says. Times are in milliseconds.
 * @typedef {object} Endpoint
 * @property {string} [host]
 * @property {number} [port]
 * @property {string} [path]
 * @property {number} [family]
 * @property {import('node:tls').ConnectionOptions} [tls]
 * @property {string} [username]
 * @property {string} [password]
 * @property {number} [db]
 * @property {string} [name]
 * @property {number} [protocol]
 * @property {number} [timeout]
 * @property {number} [connectTimeout]
 */

/** @param {string} text */
function number(text) {
  if (!(Number(text) >= 0)) throw new RangeError('it is not a number from 0 up');
  return Number(text);
}

/**
 * A URL's parameters, under redis-py's names and ioredis's.
 * @type {Record<string, (text: string) => Endpoint>}
 */
const PARAMETERS = {
  socket_timeout: (text) => ({ timeout: 1000 * number(text) }),
  commandTimeout: (text) => ({ timeout: number(text) }),
  socket_connect_timeout: (text) => ({ connectTimeout: 1000 * number(text) }),
  connectTimeout: (text) => ({ connectTimeout: number(text) }),
  client_name: (name) => ({ name }),
  connectionName: (name) => ({ name }),
  protocol: (text) => ({ protocol: number(text) }),
  family: (text) => ({ family: number(text) }),
  ssl_ca_certs: (path) => ({ tls: { ca: readFileSync(path) } }),
  ssl_certfile: (path) => ({ tls: { cert: readFileSync(path) } }),
  ssl_keyfile: (path) => ({ tls: { key: readFileSync(path) } }),
  ssl_cert_reqs: (text) => ({ tls: { rejectUnauthorized: text !== 'none' } }),
  // Here the method that is called decides between text and bytes.
  decode_responses: () => ({}),
};

/** @param {string} name @returns {Endpoint} */
function endpointOf(name) {
  const { tls, ...given } = JSON.parse(native.redisEndpointJson(name));
  /** @type {Endpoint} */
  let endpoint = { ...given, ...(tls && { tls: {} }) };
  for (const [field, text] of Object.entries(JSON.parse(native.redisUrlSettingsJson(name)))) {
    try {
      if (!Object.hasOwn(PARAMETERS, field)) throw new RangeError('there is no such setting');
      const own = PARAMETERS[field](text);
      endpoint = { ...endpoint, ...own, ...(own.tls && { tls: { ...endpoint.tls, ...own.tls } }) };
    } catch (cause) {
      const where = given.path ?? `${given.host}:${given.port}`;
      const why = /** @type {Error} */ (cause).message;
      const advice = "Correct it, or make each node's client in connect";
      throw new RangeError(`${field} in the URL of ${where} cannot be honoured: ${why}. ${advice}`);
    }
  }
  return endpoint;
}

/**
 * Our own settings, and the options that are left.
 * @param {Servers} servers @param {unknown} scheme A name, or with a Ring, the options.
 * @param {unknown} given
 * @returns {[Setup, Record<string, any>]}
 */
function readArguments(servers, scheme, given = typeof scheme === 'object' ? scheme : {}) {
  const entries = check.entriesOf(given);
  if (!entries) throw check.wrongType('the options', 'an object', given);
  const { prefix, hashTag, previous, failover, deadTimeout, splitTransactions, ...rest } =
    Object.fromEntries(entries);
  for (const [name, flag] of Object.entries({ failover, splitTransactions })) {
    if (flag !== undefined && typeof flag !== 'boolean')
      throw check.wrongType(name, 'a boolean', flag);
  }
  if (deadTimeout !== undefined && typeof deadTimeout !== 'number') {
    throw check.wrongType('deadTimeout', 'a number of seconds', deadTimeout);
  }
  listedPrevious(previous);
  check.text('the prefix', prefix ?? '');
  check.text('hashTag', hashTag ?? '');

  const name = typeof scheme === 'string' ? scheme : undefined;
  const wanted = servers instanceof Ring ? servers.scheme : name;
  const known = schemes().find((each) => each.name === wanted)?.options ?? {};
  const [options, left] = [true, false].map((isKnown) =>
    Object.fromEntries(
      Object.entries(rest).filter(
        ([field, value]) => value !== undefined && Object.hasOwn(known, field) === isKnown,
      ),
    ),
  );
  const ring = isDns(servers)
    ? new Ring([], /** @type {string} */ (name), options)
    : ringOf(servers, name, options);
  const model = isDns(servers) ? `${servers.name}:${servers.port}` : ring.names[0];
  const own = { prefix, hashTag, previous, failover, deadTimeout, splitTransactions };
  return [{ servers, ring, model, ...own }, left];
}

/**
 * A client's last two arguments, with more options.
 * @template {object} T @param {string | T | undefined} scheme @param {T | undefined} options @param {T} [more]
 * @returns {[string | undefined, T]}
 */
function overridden(scheme, options, more) {
  const all = /** @type {T} */ ({ ...(typeof scheme === 'object' ? scheme : options), ...more });
  return [typeof scheme === 'string' ? scheme : undefined, all];
}

/** @param {unknown} servers @returns {servers is Dns} */
function isDns(servers) {
  if (!isSource(servers) || servers instanceof Dns) return servers instanceof Dns;
  throw new TypeError('ElastiCache lists memcached nodes, and this client is for Redis');
}

/** @param {Listed} servers @param {string} [scheme] @param {Record<string, any>} [options] */
function ringOf(servers, scheme, options = {}) {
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
  return ring;
}

/** @param {object} options @param {string[]} fields @param {string} why */
function refuse(options, fields, why) {
  const given = Object.entries(options).find(([field, value]) => value && fields.includes(field));
  if (given) throw new RangeError(`${given[0]} ${why}`);
}

const PER_NODE = 'cannot be given for all nodes: set it in connect';
const NOT_SHARDED = "cannot be honoured over shards: use it on a node's own client";

module.exports = {
  NOT_SHARDED,
  PER_NODE,
  endpointOf,
  isDns,
  overridden,
  readArguments,
  refuse,
  ringOf,
};
