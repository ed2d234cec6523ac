export type Description = {
    options: check.Options;
    nodes: readonly Readonly<Omit<check.Node, "tokens"> & {
        weight: number;
        tokens?: readonly bigint[];
    }>[];
};
/** @import { Handle } from './addon' */
/** @import { Factor, Node, Nodes, Options } from './arguments' */
/** @import { Key } from './keys' */
/**
 * @typedef {object} Description
 * @property {Options} options
 * @property {readonly Readonly<Omit<Node, 'tokens'> & { weight: number, tokens?: readonly bigint[] }>[]} nodes
 */
/** In `indexMany`'s answer, a key that has no node. */
export const NO_NODE: 4294967295;
/** An immutable placement of keys on nodes, under a named scheme. */
export class Ring extends Native {
    /**
     * A ring from a server list, another program's configuration, or a ring's JSON document.
     * @param {string} text
     * @param {string | null} [scheme] Needed unless the text names it.
     * @param {Options & { pool?: string }} [options] The scheme's, and which of the text's pools.
     */
    static parse(text: string, scheme?: string | null, options?: check.Options & {
        pool?: string;
    }): Ring;
    /**
     * The ring that `toJson` wrote, in any language.
     * @param {string} text
     */
    static fromJson(text: string): Ring;
    /**
     * @param {Nodes} nodes Names or nodes, or a Map or object from name to weight.
     * @param {string} scheme The placement rule. It has no default: see `schemes()`.
     * @param {Options} [options] The scheme's options, in camelCase.
     */
    constructor(nodes: check.Nodes, scheme: string, options?: check.Options);
    /** The whole ring as the text of one versioned JSON document. */
    toJson(): string;
    /**
     * Makes `JSON.stringify` write that document.
     * @returns {unknown}
     */
    toJSON(): unknown;
    /**
     * The name of the key's node, or undefined if it has none.
     * @param {Key} key
     * @returns {string | undefined}
     */
    get(key: Key): string | undefined;
    /**
     * What `get` gives for each key, many times faster.
     * @param {Iterable<Key>} keys
     */
    getMany(keys: Iterable<Key>): (string | undefined)[];
    /**
     * Each key's index into `nodes`, or `NO_NODE`.
     * @param {Iterable<Key>} keys
     * @returns {Uint32Array}
     */
    indexMany(keys: Iterable<Key>): Uint32Array;
    /**
     * Each node's name with its keys in their order, for multi-gets. Keys with no node are left out.
     * @template {Key} K
     * @param {Iterable<K>} keys
     */
    group<K extends Key>(keys: Iterable<K>): Map<string, K[]>;
    /**
     * Up to `n` distinct names for the key, best first.
     * @param {Key} key
     * @param {number} n
     */
    replicas(key: Key, n: number): string[];
    /**
     * The key's `n` replicas as they are with every node up. In place of one that is down comes
     * the live `node` that stands in for it, if any can, with the name that it `covers`.
     * @param {Key} key
     * @param {number} n
     * @returns {{ node: string | undefined, covers: string | undefined }[]}
     */
    preferenceList(key: Key, n: number): {
        node: string | undefined;
        covers: string | undefined;
    }[];
    /**
     * The caches that a request for a hot key passes, from a leaf of the key's own tree up to the
     * one that asks the origin.
     * @param {Key} key
     * @param {number} arity
     * @param {number | bigint} [leaf] Any number, and by default a random one.
     * @returns {{ position: number, node: string | undefined }[]}
     */
    treePath(key: Key, arity: number, leaf?: number | bigint): {
        position: number;
        node: string | undefined;
    }[];
    /**
     * A name for each of a whole set of keys, with no node above `factor` times its part of them.
     * @param {Iterable<Key>} keys
     * @param {Factor} [factor]
     */
    assign(keys: Iterable<Key>, factor?: check.Factor): (string | undefined)[];
    /**
     * A ring in which exactly these nodes are down. The scheme fails over as its program does.
     * @param {Iterable<string | Node>} names
     */
    withDown(names: Iterable<string | check.Node>): Ring;
    /**
     * A ring with more nodes, at the end of the list.
     * @param {Nodes} nodes
     */
    withAdded(nodes: check.Nodes): Ring;
    /**
     * A ring without these nodes.
     * @param {Iterable<string | Node>} names
     */
    withRemoved(names: Iterable<string | check.Node>): Ring;
    /**
     * A ring in which one node has another weight, and keeps its place in the list.
     * @param {string} name
     * @param {number} weight
     */
    withWeight(name: string, weight: number): Ring;
    /** Each node's fraction of all keys, by name. */
    shares(): Map<string, number>;
    /**
     * What moves from this ring to `next`, whatever their schemes.
     * @param {Ring} next
     */
    diff(next: Ring): import("./diff").Diff;
    /**
     * Each of these keys that `next` places differently.
     * @template {Key} K
     * @param {Ring} next
     * @param {Iterable<K>} keys
     */
    moves<K extends Key>(next: Ring, keys: Iterable<K>): {
        key: K;
        from: string | undefined;
        to: string | undefined;
    }[];
    /** The nodes, in the order given. */
    get nodes(): readonly Readonly<Omit<check.Node, "tokens"> & {
        weight: number;
        tokens?: readonly bigint[];
    }>[];
    /** The nodes' names, in the same order. */
    get names(): readonly string[];
    get scheme(): string;
    /** Every option of the scheme, given or default. */
    get options(): Readonly<Record<string, string | number | boolean | undefined>>;
    /** The names of the nodes that are down. */
    get down(): readonly string[];
    /** Whether an integer key is taken as 64 bits, and not as its decimal text. */
    get takesIntegers(): boolean;
    /** A short text that is equal for equal rings in every language, to log and compare. */
    get fingerprint(): string;
    /** How many nodes there are, down ones included. */
    get size(): number;
    /** @param {string} name */
    has(name: string): boolean;
    /** @param {unknown} other */
    equals(other: unknown): boolean;
    /** @returns {IterableIterator<string>} */
    [Symbol.iterator](): IterableIterator<string>;
    #private;
}
/** @type {(ring: Ring) => Handle} */
export let handleOf: (ring: Ring) => Handle;
/** The Ring object of a handle. @param {Handle} handle @param {string[]} [names] */
export function wrap(handle: Handle, names?: string[]): Ring;
import check = require("./arguments");
import { Native } from "./native";
import type { Key } from './keys';
import type { Handle } from './addon';
