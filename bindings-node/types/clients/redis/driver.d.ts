export class Driver {
    /** A client that is gone needs none. @param {WeakRef<Driver>} weak */
    static "__#private@#repair"(weak: WeakRef<Driver>): void;
    /** @param {Setup} setup @param {Adapter} adapter */
    constructor(setup: Setup, adapter: Adapter);
    pool: Pool;
    /** @type {[Servers, { previous?: Listed } | undefined] | undefined} What `setServers` last got. */
    lastChange: [Servers, {
        previous?: Listed;
    } | undefined] | undefined;
    get count(): number;
    get isWatching(): boolean;
    /** One command, or a pipeline. @param {Order[]} orders @param {Finish} finish */
    run(orders: Order[], finish: Finish): void;
    /** One that fails leaves nothing behind, unless it was only refused and is not the first. @param {Order} order @param {Finish} finish */
    watch(order: Order, finish: Finish): void;
    /**
     * It ends any WATCH. If a watched key has changed, the error is a WatchEnded.
     * @param {Order[]} orders @param {Finish} finish
     */
    transact(orders: Order[], finish: Finish): void;
    unwatch(): void;
    /** @param {Servers} servers @param {{ previous?: Listed }} [options] */
    setServers(servers: Servers, options?: {
        previous?: Listed;
    }): void;
    /** Resolves once no job is under way. @returns {Promise<void>} */
    idle(): Promise<void>;
    /**
     * Closes each connection once its commands are answered. A later command opens others.
     * @param {Error} error Fails the commands that block.
     */
    close(error: Error): void;
    #private;
}
import { Pool } from "./pool";
import type { Servers } from './settings';
import type { Listed } from './settings';
import type { Order } from './job';
import type { Finish } from './job';
import type { Setup } from './settings';
import type { Adapter } from './pool';
