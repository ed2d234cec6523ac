/**
 * Undefined is no node.
 */
export type Way = {
    from: string | undefined;
    to: string | undefined;
};
/**
 * Both ends are included.
 */
export type MovedRange = Way & {
    first: bigint;
    last: bigint;
};
/**
 * All figures are fractions of all keys.
 */
export type Diff = {
    moved: number;
    /**
     * The least that any scheme could move to reach the new shares.
     */
    least: number;
    /**
     * How much moves between nodes that are up and unchanged in both rings.
     */
    needless: number;
    /**
     * Whether the figures come from the rings themselves, not from a sample.
     */
    exact: boolean;
    /**
     * Three standard errors of `moved`; 0 if it is exact.
     */
    error: number;
    /**
     * What moves where, the largest first.
     */
    flows: (Way & {
        share: number;
    })[];
    /**
     * The hash values, tokens or slots that move, if exact.
     */
    ranges: MovedRange[] | undefined;
    /**
     * If set, `ranges` are remainders of the key hash by this.
     */
    modulus: number | undefined;
};
/** @param {Handle} old @param {Handle} next @returns {Diff} */
export function diff(old: Handle, next: Handle): Diff;
import type { Handle } from './addon';
