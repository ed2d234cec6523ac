/**
 * A server. A scheme refuses the optional fields that it has no use for.
 */
export type Node = {
    name: string;
    /**
     * 1 by default.
     */
    weight?: number | undefined;
    /**
     * What the program hashes in place of the name.
     */
    alias?: string | undefined;
    /**
     * The rack, zone or sub-cluster.
     */
    zone?: string | undefined;
    /**
     * Explicit positions on the ring.
     */
    tokens?: readonly (string | number | bigint)[] | undefined;
    /**
     * Ranges, both ends included.
     */
    slots?: readonly (readonly [number, number])[] | undefined;
};
export type Nodes = (Iterable<string | Node> & object) | ReadonlyMap<string, number> | Readonly<Record<string, number>>;
export type Options = Readonly<Record<string, string | number | boolean | undefined>>;
/**
 * Of bounded loads; 1.25 by default.
 */
export type Factor = number | {
    factor?: number;
};
/** @param {string} name */
export function camelCase(name: string): string;
/** @param {string} what @param {unknown} value */
export function count(what: string, value: unknown): number;
/**
 * The entries of a Map or of a plain object, or undefined for anything else.
 * @param {unknown} value
 * @returns {Iterable<[unknown, unknown]> | undefined}
 */
export function entriesOf(value: unknown): Iterable<[unknown, unknown]> | undefined;
/** @param {unknown} given */
export function factor(given: unknown): number;
/**
 * Converts items up to one past the limit on nodes, which is enough for the refusal.
 * @template T, U
 * @param {Iterable<T>} items
 * @param {(item: T) => U} convert
 */
export function limited<T, U>(items: Iterable<T>, convert: (item: T) => U): U[];
/** @param {unknown} names */
export function nameList(names: unknown): string[];
/** @param {unknown} nodes */
export function nodeEntries(nodes: unknown): NodeEntry[];
/**
 * The one setting that an object of options may have.
 * @param {string} name
 * @param {unknown} options
 */
export function onlyOption(name: string, options?: unknown): unknown;
/** @param {unknown} options @returns {Texts} */
export function optionTexts(options: unknown): Texts;
/** @param {string} what @param {unknown} value */
export function real(what: string, value: unknown): number;
/** @param {string} what @param {unknown} items */
export function several(what: string, items: unknown): Iterable<unknown>;
/** @param {string} what @param {unknown} value */
export function text(what: string, value: unknown): string;
/** @param {string} what @param {unknown} value @param {number} bits */
export function unsigned(what: string, value: unknown, bits: number): bigint;
/** @param {string} what @param {string} wanted @param {unknown} value */
export function wrongType(what: string, wanted: string, value: unknown): TypeError;
import type { NodeEntry } from './addon';
import type { Texts } from './addon';
