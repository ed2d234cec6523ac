/**
 * One of the caller's commands. An adapter adds what its stock client needs to send it.
 */
export type Order = {
    name: string;
    args: Words;
    /**
     * Set if the caller no longer wants it sent.
     */
    objection?: Error | undefined;
    /**
     * In a transaction, the reply to its being queued.
     */
    queued?: unknown;
};
/**
 * A client's hold on the connection that watches its keys.
 */
export type Watch = {
    /**
     * The first of them.
     */
    key: Buffer;
    /**
     * Whether a WATCH has been answered, and so must not be lost.
     */
    isBegun: boolean;
    isOver: boolean;
    line?: Line | undefined;
};
/**
 * It gets a reply or an error for each command, or else the error of the whole.
 */
export type Finish = (orders: any[], replies: unknown[] | undefined, error?: Error) => void;
/**
 * One of the caller's commands. An adapter adds what its stock client needs to send it.
 * @typedef {object} Order
 * @property {string} name
 * @property {Words} args
 * @property {Error} [objection] Set if the caller no longer wants it sent.
 * @property {unknown} [queued] In a transaction, the reply to its being queued.
 */
/**
 * A client's hold on the connection that watches its keys.
 * @typedef {object} Watch
 * @property {Buffer} key The first of them.
 * @property {boolean} isBegun Whether a WATCH has been answered, and so must not be lost.
 * @property {boolean} isOver
 * @property {Line} [line]
 */
/**
 * It gets a reply or an error for each command, or else the error of the whole.
 * @typedef {(orders: any[], replies: unknown[] | undefined, error?: Error) => void} Finish
 */
/** A command or transaction needs more than one node, or has no key to choose one by. */
export class CrossNodeError extends Error {
}
export class Job {
    /** @param {number} ticket @param {Order[]} orders @param {Finish} [finish] A repair has none. @param {Watch} [watch] */
    constructor(ticket: number, orders: Order[], finish?: Finish, watch?: Watch);
    /** @type {unknown[]} */
    slots: unknown[];
    /** @type {Map<number, Error> | undefined} Why the last step on each server failed. */
    errors: Map<number, Error> | undefined;
    /** @type {Set<number> | undefined} The servers that it has needed, if it is traced. */
    servers: Set<number> | undefined;
    ticket: number;
    orders: Order[];
    finish: Finish | undefined;
    watch: Watch | undefined;
    /** @param {number} recipe @param {number[]} slots @param {number[]} positions @param {string} text */
    merged(recipe: number, slots: number[], positions: number[], text: string): any;
}
/** One round trip to one server. */
export class Trip {
    /** @param {Job} job @param {Step} step */
    static of(job: Job, step: Step): Trip;
    /**
     * @param {Job} job @param {number} server
     * @param {(Words | undefined)[]} lines What to send. Nothing stands for an order as it was given.
     * @param {(Order | undefined)[]} orders The caller's command behind each line, if there is one.
     */
    constructor(job: Job, server: number, lines: (Words | undefined)[], orders: (Order | undefined)[]);
    isOver: boolean;
    outcome: number;
    /** @type {Error | undefined} */
    error: Error | undefined;
    /** @type {Words | undefined} */
    told: Words | undefined;
    /** @type {unknown[]} */
    replies: unknown[];
    /** @type {Step | undefined} The short cut of a lone command has none. */
    step: Step | undefined;
    /** How many seconds longer than usual a reply may take. */
    blockTime: number;
    job: Job;
    server: number;
    lines: (Words | undefined)[];
    orders: (Order | undefined)[];
    get watch(): Watch | undefined;
    /** @param {number} outcome @param {Error} [error] */
    end(outcome: number, error?: Error): void;
    /** Hands on the replies, now that each line has one. */
    digest(): void;
}
/** A transaction did not run, since a watched key has changed or may have. */
export class WatchEnded extends Error {
}
import type { Words } from './native';
import type { Line } from './line';
import type { Step } from './native';
