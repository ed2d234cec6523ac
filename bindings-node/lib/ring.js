// The Ring class.
'use strict';

const { addon } = require('./addon');
const check = require('./arguments');
const { diff } = require('./diff');
const { indexOf, indicesOf, keyBytes, keyList, shortKey } = require('./keys');
const { Native } = require('./native');
const { defaultsOf } = require('./schemes');

/** @import { Handle } from './addon' */
/** @import { Factor, Node, Nodes, Options } from './arguments' */
/** @import { Key } from './keys' */

/**
 * @typedef {object} Description
 * @property {Options} options
 * @property {readonly Readonly<Omit<Node, 'tokens'> & { weight: number, tokens?: readonly bigint[] }>[]} nodes
 */

/** In `indexMany`'s answer, a key that has no node. */
const NO_NODE = 0xffffffff;
/** Given as the scheme, it says that the other arguments are a finished handle and its names. */
const BUILT = Symbol('built');

/** @type {(ring: Ring) => Handle} */
let handleOf;

/** Where the addon writes a key's replicas. It grows to suit the largest ring. */
let replicaIndices = new Uint32Array(64);

/** @param {number} length */
function roomFor(length) {
  if (replicaIndices.length < length) replicaIndices = new Uint32Array(length);
  return replicaIndices;
}

/** @param {Handle} handle */
function namesOf(handle) {
  return addon.joinedNames(handle).split('\0').slice(0, -1);
}

/** The Ring object of a handle. @param {Handle} handle @param {string[]} [names] */
function wrap(handle, names = namesOf(handle)) {
  return new Ring(
    /** @type {any} */ (handle),
    /** @type {any} */ (BUILT),
    /** @type {any} */ (names),
  );
}

/** @param {string} json @returns {Description} */
function describe(json) {
  const { scheme, options, nodes } = JSON.parse(json, (field, value) =>
    Object.freeze(field === 'tokens' ? value.map(BigInt) : value),
  );
  const entries = Object.entries(options).map(([name, value]) => [check.camelCase(name), value]);
  // A document leaves out some options that are at their defaults.
  return { options: Object.freeze(Object.fromEntries([...defaultsOf(scheme), ...entries])), nodes };
}

/** An immutable placement of keys on nodes, under a named scheme. */
class Ring extends Native {
  /** @type {Handle} */
  #handle;
  /** @type {string[]} */
  #names;
  /** @type {readonly string[] | undefined} */
  #frozenNames;
  /** @type {Description | undefined} */
  #description;
  /** @type {readonly string[] | undefined} */
  #down;

  static {
    handleOf = (ring) => {
      if (#handle in Object(ring)) return ring.#handle;
      throw check.wrongType('the ring', 'a Ring', ring);
    };
  }

  /**
   * @param {Nodes} nodes Names or nodes, or a Map or object from name to weight.
   * @param {string} scheme The placement rule. It has no default: see `schemes()`.
   * @param {Options} [options] The scheme's options, in camelCase.
   */
  constructor(nodes, scheme, options = {}) {
    super();
    const isBuilt = /** @type {unknown} */ (scheme) === BUILT;
    this.#handle = isBuilt ? /** @type {any} */ (nodes) : addon.build(scheme ?? '', nodes, options);
    this.#names = isBuilt ? /** @type {any} */ (options) : namesOf(this.#handle);
  }

  /**
   * A ring from a server list, another program's configuration, or a ring's JSON document.
   * @param {string} text
   * @param {string | null} [scheme] Needed unless the text names it.
   * @param {Options & { pool?: string }} [options] The scheme's, and which of the text's pools.
   */
  static parse(text, scheme = '', options = {}) {
    const list = check.text('the server list', text);
    return wrap(addon.parse(scheme ?? '', list, options));
  }

  /**
   * The ring that `toJson` wrote, in any language.
   * @param {string} text
   */
  static fromJson(text) {
    return wrap(addon.fromJson(check.text('the document', text)));
  }

  /** The whole ring as the text of one versioned JSON document. */
  toJson() {
    return addon.toJson(this.#handle);
  }

  /**
   * Makes `JSON.stringify` write that document.
   * @returns {unknown}
   */
  toJSON() {
    return JSON.parse(this.toJson());
  }

  /**
   * The name of the key's node, or undefined if it has none.
   * @param {Key} key
   * @returns {string | undefined}
   */
  get(key) {
    return this.#names[indexOf(this.#handle, key)];
  }

  /**
   * What `get` gives for each key, many times faster.
   * @param {Iterable<Key>} keys
   */
  getMany(keys) {
    return this.#named(this.indexMany(keys));
  }

  /**
   * Each key's index into `nodes`, or `NO_NODE`.
   * @param {Iterable<Key>} keys
   * @returns {Uint32Array}
   */
  indexMany(keys) {
    return indicesOf(this.#handle, keyList(keys));
  }

  /**
   * Each node's name with its keys in their order, for multi-gets. Keys with no node are left out.
   * @template {Key} K
   * @param {Iterable<K>} keys
   */
  group(keys) {
    const list = keyList(keys);
    /** @type {Map<string, K[]>} */
    const groups = new Map();
    /** Each node's group, by index. @type {K[][]} */
    const byIndex = new Array(Math.min(this.size, 4 * list.length));
    const indices = indicesOf(this.#handle, list);
    for (let place = 0; place < indices.length; place++) {
      const index = indices[place];
      if (index === NO_NODE) continue;
      if (byIndex[index]) byIndex[index].push(list[place]);
      else groups.set(this.#names[index], (byIndex[index] = [list[place]]));
    }
    return groups;
  }

  /**
   * Up to `n` distinct names for the key, best first.
   * @param {Key} key
   * @param {number} n
   */
  replicas(key, n) {
    const out = roomFor(this.size);
    const count = addon.replicas(this.#handle, shortKey(this.#handle, key), n, out);
    /** @type {string[]} */
    const names = new Array(count);
    for (let at = 0; at < count; at++) names[at] = this.#names[out[at]];
    return names;
  }

  /**
   * The key's `n` replicas as they are with every node up. In place of one that is down comes
   * the live `node` that stands in for it, if any can, with the name that it `covers`.
   * @param {Key} key
   * @param {number} n
   * @returns {{ node: string | undefined, covers: string | undefined }[]}
   */
  preferenceList(key, n) {
    const out = roomFor(2 * this.size);
    const list = [];
    const count = addon.preferenceList(this.#handle, shortKey(this.#handle, key), n, out);
    for (let at = 0; at < count; at++) {
      const [home, serving] = [out[2 * at], out[2 * at + 1]];
      const covers = home === serving ? undefined : this.#names[home];
      list.push({ node: this.#names[serving], covers });
    }
    return list;
  }

  /**
   * The caches that a request for a hot key passes, from a leaf of the key's own tree up to the
   * one that asks the origin.
   * @param {Key} key
   * @param {number} arity
   * @param {number | bigint} [leaf] Any number, and by default a random one.
   * @returns {{ position: number, node: string | undefined }[]}
   */
  treePath(key, arity, leaf = Math.floor(Math.random() * 2 ** 52)) {
    const hops = addon.treePath(this.#handle, shortKey(this.#handle, key), arity, leaf);
    return hops.map(([position, index]) => ({ position, node: this.#names[index] }));
  }

  /**
   * A name for each of a whole set of keys, with no node above `factor` times its part of them.
   * @param {Iterable<Key>} keys
   * @param {Factor} [factor]
   */
  assign(keys, factor) {
    const bytes = Array.from(keyList(keys), (key) => keyBytes(this.#handle, key));
    const indices = new Uint32Array(bytes.length);
    addon.assign(this.#handle, bytes, check.factor(factor), indices);
    return this.#named(indices);
  }

  /**
   * A ring in which exactly these nodes are down. The scheme fails over as its program does.
   * @param {Iterable<string | Node>} names
   */
  withDown(names) {
    return wrap(addon.withDown(this.#handle, names), this.#names);
  }

  /**
   * A ring with more nodes, at the end of the list.
   * @param {Nodes} nodes
   */
  withAdded(nodes) {
    return this.#changed(addon.withAdded(this.#handle, nodes));
  }

  /**
   * A ring without these nodes.
   * @param {Iterable<string | Node>} names
   */
  withRemoved(names) {
    return this.#changed(addon.withRemoved(this.#handle, names));
  }

  /**
   * A ring in which one node has another weight, and keeps its place in the list.
   * @param {string} name
   * @param {number} weight
   */
  withWeight(name, weight) {
    return wrap(addon.withWeight(this.#handle, name, weight), this.#names);
  }

  /** Each node's fraction of all keys, by name. */
  shares() {
    /** @type {Map<string, number>} */
    const shares = new Map();
    const byIndex = new Float64Array(this.size);
    addon.shares(this.#handle, byIndex);
    byIndex.forEach((share, index) => {
      shares.set(this.#names[index], share + (shares.get(this.#names[index]) ?? 0));
    });
    return shares;
  }

  /**
   * What moves from this ring to `next`, whatever their schemes.
   * @param {Ring} next
   */
  diff(next) {
    return diff(this.#handle, handleOf(next));
  }

  /**
   * Each of these keys that `next` places differently.
   * @template {Key} K
   * @param {Ring} next
   * @param {Iterable<K>} keys
   */
  moves(next, keys) {
    handleOf(next);
    const list = keyList(keys);
    const [from, to] = [this.getMany(list), next.getMany(list)];
    return list.flatMap((key, at) =>
      from[at] === to[at] ? [] : [{ key, from: from[at], to: to[at] }],
    );
  }

  /** The nodes, in the order given. */
  get nodes() {
    return this.#described().nodes;
  }

  /** The nodes' names, in the same order. */
  get names() {
    return (this.#frozenNames ??= Object.freeze([...this.#names]));
  }

  get scheme() {
    return addon.scheme(this.#handle);
  }

  /** Every option of the scheme, given or default. */
  get options() {
    return this.#described().options;
  }

  /** The names of the nodes that are down. */
  get down() {
    return (this.#down ??= Object.freeze(addon.down(this.#handle).map((at) => this.#names[at])));
  }

  /** Whether an integer key is taken as 64 bits, and not as its decimal text. */
  get takesIntegers() {
    return addon.takesIntegers(this.#handle);
  }

  /** A short text that is equal for equal rings in every language, to log and compare. */
  get fingerprint() {
    return addon.fingerprint(this.#handle);
  }

  /** How many nodes there are, down ones included. */
  get size() {
    return this.#names.length;
  }

  /** @param {string} name */
  has(name) {
    return typeof name === 'string' && name.isWellFormed() && addon.contains(this.#handle, name);
  }

  /** @param {unknown} other */
  equals(other) {
    return other instanceof Ring && addon.equal(this.#handle, other.#handle);
  }

  /** @returns {IterableIterator<string>} */
  [Symbol.iterator]() {
    return this.#names.values();
  }

  toString() {
    const down = this.down.length > 0 ? `, ${this.down.length} down` : '';
    return `Ring(${this.scheme}, ${this.size} nodes${down}, ${this.fingerprint})`;
  }

  /** A ring made from this one, with this one's strings for the names it keeps. @param {Handle} handle */
  #changed(handle) {
    const [old, kept] = [this.#names, new Uint32Array(addon.nodeCount(handle))];
    addon.indicesIn(handle, this.#handle, kept);
    /** @type {string[]} */
    const names = new Array(kept.length);
    for (let at = 0; at < kept.length; at++) {
      names[at] = kept[at] === NO_NODE ? addon.nodeName(handle, at) : old[kept[at]];
    }
    return wrap(handle, names);
  }

  #described() {
    return (this.#description ??= describe(this.toJson()));
  }

  /** @param {ArrayLike<number>} indices */
  #named(indices) {
    const all = this.#names;
    /** @type {(string | undefined)[]} */
    const names = new Array(indices.length);
    for (let place = 0; place < indices.length; place++) {
      const index = indices[place];
      names[place] = index < all.length ? all[index] : undefined;
    }
    return names;
  }
}

Object.defineProperty(Ring.prototype, Symbol.for('nodejs.util.inspect.custom'), {
  value: Ring.prototype.toString,
});

module.exports = { NO_NODE, Ring, handleOf, wrap };
