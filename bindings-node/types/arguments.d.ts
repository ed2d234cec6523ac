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
    /**
     * Whether it gets keys only while every other kind of node is down.
     */
    backup?: boolean | undefined;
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
export const count: (what: string, value: unknown) => number;
/**
 * The entries of a Map or of a plain object, or undefined for anything else.
 * @param {unknown} value
 * @returns {Iterable<[unknown, unknown]> | undefined}
 */
export function entriesOf(value: unknown): Iterable<[unknown, unknown]> | undefined;
/** The factor, given alone or as an option. @param {unknown} given */
export function factor(given: unknown): unknown;
/**
 * The one setting that an object of options may have.
 * @param {string} name
 * @param {unknown} options
 */
export function onlyOption(name: string, options?: unknown): unknown;
export const optionTexts: (options: unknown) => import("./addon").Texts;
/** @param {string} what @param {unknown} items */
export function several(what: string, items: unknown): Iterable<unknown>;
/** @param {string} what @param {unknown} value */
export function text(what: string, value: unknown): string;
/**
 * A server. A scheme refuses the optional fields that it has no use for.
 * @typedef {object} Node
 * @property {string} name
 * @property {number} [weight] 1 by default.
 * @property {string} [alias] What the program hashes in place of the name.
 * @property {string} [zone] The rack, zone or sub-cluster.
 * @property {readonly (bigint | number | string)[]} [tokens] Explicit positions on the ring.
 * @property {readonly (readonly [number, number])[]} [slots] Ranges, both ends included.
 * @property {boolean} [backup] Whether it gets keys only while every other kind of node is down.
 */
/** @typedef {(Iterable<string | Node> & object) | ReadonlyMap<string, number> | Readonly<Record<string, number>>} Nodes */
/** @typedef {Readonly<Record<string, string | number | boolean | undefined>>} Options */
/** @typedef {number | { factor?: number }} Factor Of bounded loads; 1.25 by default. */
/** @param {string} what @param {string} wanted @param {unknown} value */
export function wrongType(what: string, wanted: string, value: unknown): TypeError;
