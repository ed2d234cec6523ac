// The classes that route on top of a ring.
/// <reference lib="esnext.disposable" preserve="true" />
'use strict';

const { addon } = require('./addon');
const check = require('./arguments');
const { shortKey } = require('./keys');
const { Native } = require('./native');
const { handleOf } = require('./ring');

/** @import { Handle } from './addon' */
/** @import { Factor } from './arguments' */
/** @import { Key } from './keys' */
/** @import { Ring } from './ring' */

/** One request's hold on a node. Release it, or declare it with `using`. */
class Lease extends Native {
  #handle;

  /** @param {Handle} handle */
  constructor(handle) {
    super();
    this.#handle = handle;
    /** @readonly The node's name, or undefined if no node was up. */
    this.node = addon.leaseNode(handle) ?? undefined;
  }

  /** Ends the request. Doing so again has no effect. */
  release() {
    addon.leaseRelease(this.#handle);
  }

  [Symbol.dispose]() {
    this.release();
  }
}

Object.defineProperty(Lease.prototype, Symbol.for('nodejs.util.inspect.custom'), {
  /** @this {Lease} */
  value() {
    return `Lease(${this.node && addon.hidePassword(this.node)})`;
  },
});

/** Consistent hashing with bounded loads, over any ring. */
class Balancer extends Native {
  #handle;
  #ring;

  /**
   * A request goes to its key's node, unless that holds `factor` times its part of all leases.
   * @param {Ring} ring
   * @param {Factor} [factor]
   */
  constructor(ring, factor) {
    super();
    this.#handle = addon.balancerNew(handleOf(ring), check.factor(factor));
    this.#ring = ring;
  }

  /**
   * A lease on the key's node, or on the next with room.
   * @param {Key} key
   */
  acquire(key) {
    return new Lease(addon.balancerAcquire(this.#handle, shortKey(handleOf(this.#ring), key)));
  }

  /**
   * The leases out on each node, and on each former node that still has some.
   * @returns {Map<string, number>}
   */
  loads() {
    return new Map(JSON.parse(addon.balancerLoadsJson(this.#handle)));
  }

  /** The ring in use. Assign another at any time: leases that are out keep counting. */
  get ring() {
    return this.#ring;
  }

  set ring(ring) {
    addon.balancerSetRing(this.#handle, handleOf(ring));
    this.#ring = ring;
  }
}

/** Maglev's connection tracking: keeps flows on their nodes across changes of ring. */
class FlowTable extends Native {
  #handle;
  #ring;

  /**
   * @param {Ring} ring
   * @param {number} capacity The most flows to keep. The least recently seen go first.
   */
  constructor(ring, capacity) {
    super();
    this.#handle = addon.flowTableNew(handleOf(ring), capacity);
    this.#ring = ring;
  }

  /**
   * The name of the node that the flow has while that is up, or else of its key's node.
   * @param {Key} key
   * @returns {string | undefined}
   */
  get(key) {
    return this.#ring.names[addon.flowTableGet(this.#handle, shortKey(handleOf(this.#ring), key))];
  }

  /**
   * Forgets a flow that has ended.
   * @param {Key} key
   */
  forget(key) {
    addon.flowTableForget(this.#handle, shortKey(handleOf(this.#ring), key));
  }

  /** How many flows are tracked. */
  get size() {
    return addon.flowTableCount(this.#handle);
  }

  /** The ring that places new flows. Assign another at any time. */
  get ring() {
    return this.#ring;
  }

  set ring(ring) {
    addon.flowTableSetRing(this.#handle, handleOf(ring));
    this.#ring = ring;
  }
}

/** A Chord network: node ids on a circle of 2^bits positions. */
class Chord extends Native {
  #handle;

  /** @param {Iterable<number | bigint>} ids @param {number} bits */
  constructor(ids, bits) {
    super();
    this.#handle = addon.chordNew(ids, bits);
  }

  /**
   * The node that holds `key`: the first at or after it.
   * @param {number | bigint} key
   */
  successor(key) {
    return addon.chordSuccessor(this.#handle, key);
  }

  /**
   * A node's finger table: the successors of the positions 1, 2, 4, ... after it.
   * @param {number | bigint} node
   */
  fingers(node) {
    return addon.chordFingers(this.#handle, node);
  }

  /**
   * The nodes that a query for `key` passes, from `start` to the node that holds it.
   * @param {number | bigint} start
   * @param {number | bigint} key
   */
  route(start, key) {
    return addon.chordRoute(this.#handle, start, key);
  }
}

module.exports = { Balancer, Chord, FlowTable, Lease };
