// The documented interface of the npm package hashring, with its placement.
'use strict';

const { wrongType } = require('../arguments');
const { Native } = require('../native');
const { Continuum } = require('./hashring-continuum');

/** @import { Algorithm, Server } from './hashring-continuum' */

/** @typedef {number | { weight?: number, vnodes?: number }} Share A weight, or a number of digests. */
/** @typedef {{ host: string, port: number | string, weight?: number, vnodes?: number }} Address */
/** @typedef {string | readonly (string | Address)[] | Readonly<Record<string, Share>>} Servers */
/**
 * @typedef {{
 *   'vnode count'?: number,
 *   compatibility?: 'ketama' | 'hash_ring',
 *   replicas?: number,
 *   'default port'?: number | null,
 *   'max cache size'?: number,
 * }} Options There is no cache, so its size has no effect.
 */

/** @param {unknown} name @param {Share} [share] @returns {Server} */
function serverOf(name, share = 1) {
  if (typeof name !== 'string') throw wrongType('a server', 'a string such as "host:port"', name);
  const { weight, vnodes } = typeof share === 'object' ? share : { weight: share, vnodes: 0 };
  const [host, port] = name.split(':');
  return {
    string: name,
    host,
    port: Number(port),
    weight: Number(weight) || 1,
    vnodes: Number(vnodes) || 0,
  };
}

/**
 * As in hashring, the object's other fields are kept, and its host and port stay as given.
 * @param {string | Address} entry
 * @returns {Server}
 */
function listedServer(entry) {
  if (typeof entry !== 'object' || entry === null) return serverOf(entry);
  if (entry.host === undefined) throw wrongType('a server', 'a string or { host, port }', entry);
  return { ...entry, string: `${entry.host}:${entry.port}`, weight: Number(entry.weight) || 1 };
}

/** @param {Servers | undefined} servers */
function parse(servers) {
  if (!servers) return [];
  if (Array.isArray(servers)) return servers.map(listedServer);
  if (typeof servers !== 'object') return [serverOf(servers)];
  if (Symbol.iterator in servers) {
    throw wrongType('the servers', 'a string, an array or a plain object', servers);
  }
  return Object.entries(servers).map(([name, share]) => serverOf(name, share));
}

/** hashring takes any value as a key, by its text. @param {unknown} key */
function keyText(key) {
  return (key + '').toWellFormed();
}

/** A ring that changes in place. */
class HashRing extends Native {
  /** The release of hashring that this matches. */
  static version = '3.2.0';

  /** @type {Server[]} */
  #servers = [];
  /** @type {Continuum} */
  #continuum;
  /** Who holds a server's points since `swap`. @type {Map<string, string>} */
  #heirs = new Map();

  /**
   * @param {Servers} [servers]
   * @param {Algorithm | null} [algorithm] A hash that `node:crypto` has, or a function. MD5 by default.
   * @param {Options | null} [options]
   */
  constructor(servers, algorithm, options) {
    super();
    const { compatibility, replicas = 4, 'vnode count': vnodes = 40 } = options ?? {};
    const words = compatibility ? (compatibility === 'hash_ring' ? 3 : 4) : Number(replicas);
    /** @type {Algorithm} */
    this.algorithm = algorithm || 'md5';
    /** The digests for a server of average weight. */
    this.vnode = vnodes;
    /** The points that each digest gives. */
    this.replicas = words <= 0 ? 1 : words;
    /** The port that is left out of the hash. */
    this.defaultport = options?.['default port'] || null;
    this.#servers = parse(servers);
    this.#continuum = new Continuum(this.#servers, this);
  }

  /** The servers, in order. @returns {readonly Readonly<Server>[]} */
  get servers() {
    return this.#servers;
  }

  /** How many points there are. */
  get size() {
    return this.#continuum.size;
  }

  /** Every point, ascending. */
  get ring() {
    return this.#continuum
      .points()
      .map(({ value, server }) => ({ value, server: this.#holder(server) }));
  }

  /**
   * The key's server, or undefined if there is none.
   * @param {string | number} key
   */
  get(key) {
    const server = this.#continuum.get(keyText(key));
    return server === undefined ? undefined : this.#holder(server);
  }

  /**
   * The servers going up from the key.
   * @param {string | number} key
   * @param {number} [size] At most this many. By default, as many as there are servers.
   * @param {boolean} [unique] If false, one for each point.
   */
  range(key, size, unique = true) {
    const all = this.#servers.length;
    const wanted = size || all;
    // A swap can make two servers one, and then more are needed to fill the list.
    const enough = Number.isInteger(wanted) && wanted > 0 ? wanted + this.#heirs.size : all;
    /** @type {string[]} */
    const found = [];
    for (const server of this.#continuum.walk(
      keyText(key),
      unique ? Math.min(enough, all) : undefined,
    )) {
      const holder = this.#holder(server);
      if (!(unique && found.includes(holder)) && found.push(holder) === wanted) break;
    }
    return found;
  }

  /**
   * Whether the server has a point on the ring.
   * @param {string} server
   */
  has(server) {
    return this.#continuum.owners().some((owner) => this.#holder(owner) === server);
  }

  /**
   * Each server's points, ascending.
   * @param {readonly string[]} [servers] All of them by default.
   */
  points(servers) {
    const names = Array.isArray(servers) ? servers : this.#servers.map(({ string }) => string);
    /** @type {Record<string, number[]>} */
    const points = Object.create(null);
    for (const name of names) points[name] = [];
    for (const { server, value } of this.#continuum.points()) {
      points[this.#holder(server)]?.push(value);
    }
    return points;
  }

  /**
   * Adds the servers that are not there yet.
   * @param {Servers} servers
   */
  add(servers) {
    // An object, as in hashring: it lists names such as "7" first, and order settles ties.
    /** @type {Record<string, Server>} */
    const byName = Object.create(null);
    for (const server of this.#servers) byName[server.string] = server;
    for (const server of parse(servers)) byName[server.string] ??= server;
    return this.#arrange(Object.entries(byName).map(([name, share]) => serverOf(name, share)));
  }

  /**
   * Removes one server: as in hashring, the last if several are given.
   * @param {Servers} server
   */
  remove(server) {
    const name = parse(server).at(-1)?.string;
    if (name === undefined) throw wrongType('the server to remove', 'a name', server);
    return this.#arrange(this.#servers.filter(({ string }) => string !== name));
  }

  /**
   * Gives one server's keys to another. The next `add`, `remove` or `continuum` hashes the new name.
   * @param {string} from
   * @param {string} to
   */
  swap(from, to) {
    const { string, host, port } = serverOf(to);
    for (const owner of this.#continuum.owners()) {
      if (this.#holder(owner) === from) this.#heirs.set(owner, to);
    }
    this.#servers = this.#servers.map((server) =>
      server.string === from ? { ...server, string, host, port } : server,
    );
    return this;
  }

  /** Lays the points out afresh. */
  continuum() {
    return this.#arrange(this.#servers);
  }

  /** Drops the points and keeps the servers, until the next `add`, `remove` or `continuum`. */
  reset() {
    this.#continuum = new Continuum([], this);
    return this;
  }

  /** Drops the points and the servers. */
  end() {
    return this.#arrange([]);
  }

  /** @param {Server[]} servers */
  #arrange(servers) {
    this.#continuum = new Continuum(servers, this);
    this.#servers = servers;
    this.#heirs.clear();
    return this;
  }

  /** @param {string} server */
  #holder(server) {
    return this.#heirs.get(server) ?? server;
  }
}

module.exports = HashRing;
