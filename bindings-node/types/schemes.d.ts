/**
 * An option of a scheme. Its `default` is null if it must be given.
 */
export type Option = {
    name: string;
    default: string | number | boolean | null;
    allowed: string;
    about: string;
};
/**
 * A named placement rule.
 */
export type Scheme = {
    name: string;
    /**
     * The program whose placement it reproduces, or the algorithm that it is.
     */
    matches: string;
    options: Record<string, Option>;
    /**
     * The optional node fields that it reads.
     */
    fields: string[];
};
/**
 * A scheme's options, each with its default.
 * @param {string} scheme
 */
export function defaultsOf(scheme: string): (string | number | boolean | null)[][];
/**
 * An option of a scheme. Its `default` is null if it must be given.
 * @typedef {{ name: string, default: string | number | boolean | null, allowed: string, about: string }} Option
 */
/**
 * A named placement rule.
 * @typedef {object} Scheme
 * @property {string} name
 * @property {string} matches The program whose placement it reproduces, or the algorithm that it is.
 * @property {Record<string, Option>} options
 * @property {string[]} fields The optional node fields that it reads.
 */
/**
 * Every scheme, with whom it matches and its options.
 * @returns {Scheme[]}
 */
export function schemes(): Scheme[];
