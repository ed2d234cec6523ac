/// <reference lib="esnext.disposable" preserve="true" />
/** Consistent hashing with bounded loads, over any ring. */
export class Balancer extends Native {
    /**
     * A request goes to its key's node, unless that holds `factor` times its part of all leases.
     * @param {Ring} ring
     * @param {Factor} [factor]
     */
    constructor(ring: Ring, factor?: check.Factor);
    /**
     * A lease on the key's node, or on the next with room.
     * @param {Key} key
     */
    acquire(key: Key): Lease;
    /**
     * The leases out on each node, and on each former node that still has some.
     * @returns {Map<string, number>}
     */
    loads(): Map<string, number>;
    set ring(ring: Ring);
    /** The ring in use. Assign another at any time: leases that are out keep counting. */
    get ring(): Ring;
    #private;
}
/** A Chord network: node ids on a circle of 2^bits positions. */
export class Chord extends Native {
    /** @param {Iterable<number | bigint>} ids @param {number} bits */
    constructor(ids: Iterable<number | bigint>, bits: number);
    /**
     * The node that holds `key`: the first at or after it.
     * @param {number | bigint} key
     */
    successor(key: number | bigint): bigint;
    /**
     * A node's finger table: the successors of the positions 1, 2, 4, ... after it.
     * @param {number | bigint} node
     */
    fingers(node: number | bigint): bigint[];
    /**
     * The nodes that a query for `key` passes, from `start` to the node that holds it.
     * @param {number | bigint} start
     * @param {number | bigint} key
     */
    route(start: number | bigint, key: number | bigint): bigint[];
    #private;
}
/** Maglev's connection tracking: keeps flows on their nodes across changes of ring. */
export class FlowTable extends Native {
    /**
     * @param {Ring} ring
     * @param {number} capacity The most flows to keep. The least recently seen go first.
     */
    constructor(ring: Ring, capacity: number);
    /**
     * The name of the node that the flow has while that is up, or else of its key's node.
     * @param {Key} key
     * @returns {string | undefined}
     */
    get(key: Key): string | undefined;
    /**
     * Forgets a flow that has ended.
     * @param {Key} key
     */
    forget(key: Key): void;
    /** How many flows are tracked. */
    get size(): number;
    set ring(ring: Ring);
    /** The ring that places new flows. Assign another at any time. */
    get ring(): Ring;
    #private;
}
/** @import { Handle } from './addon' */
/** @import { Factor } from './arguments' */
/** @import { Key } from './keys' */
/** @import { Ring } from './ring' */
/** One request's hold on a node. Release it, or declare it with `using`. */
export class Lease extends Native {
    /** @param {Handle} handle */
    constructor(handle: Handle);
    /** @readonly The node's name, or undefined if no node was up. */
    readonly node: string | undefined;
    /** Ends the request. Doing so again has no effect. */
    release(): void;
    [Symbol.dispose](): void;
    #private;
}
import { Native } from "./native";
import type { Key } from './keys';
import type { Ring } from './ring';
import check = require("./arguments");
import type { Handle } from './addon';
