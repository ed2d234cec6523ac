/**
 * anyring.h documents these, as `anyring_plan`.
 */
export type Plan = {
    words: Words;
    effect: number;
    spread: number;
    merge: number;
    width: number;
    keys: Words;
    blockTime: number;
    waitPosition: number;
    maySkip: boolean;
    isPlainRead: boolean;
};
/** Some commands as one call. */
export class Batch {
    /** @param {Plan[]} plans @param {Handle} call @param {() => number[]} members */
    constructor(plans: Plan[], call: Handle, members: () => number[]);
    /**
     * What to send to the node that has these parts, and what takes a reply to each.
     * @param {number[]} parts
     * @returns {[Words[], (replies: unknown[]) => void]}
     */
    share(parts: number[]): [Words[], (replies: unknown[]) => void];
    /**
     * One for each command, in order. That of a command which failed is its error.
     * @param {Failure[]} failures @param {string} what The batch's name, if its keys span nodes.
     * @returns {unknown[]}
     */
    replies(failures: Failure[], what: string): unknown[];
    #private;
}
/** A command or transaction needs more than one node, or has no key to choose one by. */
export class CrossNodeError extends Error {
}
/** @param {Words} words */
export function nameOf([name]: Words): string;
/**
 * It puts the prefix before each key in `words`.
 * @param {Words} words @param {string} prefix @param {boolean} isCache @param {Words} [info] From COMMAND INFO.
 * @returns {Plan}
 */
export function planOf(words: Words, prefix: string, isCache: boolean, info?: Words): Plan;
/** @param {string} prefix @param {Words[number]} key */
export function prefixed(prefix: string, key: Words[number]): string | Buffer<ArrayBufferLike>;
import type { Words } from './ioredis-connection';
import type { Failure } from './router';
import type { Handle } from '../addon';
