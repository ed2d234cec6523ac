export class Shard {
    /**
     * @param {Dialer} dialer @param {Owner} owner
     * @param {[ofCall: number, ofProbe: number]} timeouts In milliseconds, unless the dialer has one.
     */
    constructor(dialer: Dialer, owner: Owner, timeouts: [ofCall: number, ofProbe: number]);
    /** @type {Error | undefined} Why it last failed. */
    cause: Error | undefined;
    get endpoint(): import("../tracing").Address & {
        database?: number;
    };
    /** @param {Trip} trip @param {boolean} isPassing Whether it is to leave no connection open. */
    make(trip: Trip, isPassing: boolean): void;
    /** @param {boolean} keeps */
    keepProcessAlive(keeps: boolean): void;
    /** Closes each connection once its trips are over. @param {Error} [error] Fails those that block. */
    close(error?: Error): void;
    #private;
}
/** Gives back a watch's line, which is a spare again once this is answered. @param {Watch} watch */
export function release(watch: Watch): void;
import type { Trip } from './job';
import type { Dialer } from './line';
import type { Owner } from './line';
import type { Watch } from './job';
