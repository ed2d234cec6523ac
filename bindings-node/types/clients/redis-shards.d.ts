/**
 * A command of ioredis's, as far as it is used here.
 */
export type Order = {
    name: string;
    args: any[];
    toWritable: (socket: object) => unknown;
    setReplyContext?: ((context: any) => void) | undefined;
};
export type Manner = "alone" | "pipeline" | "transaction" | "watch";
export type Loan = {
    server: number;
    connection: IoredisConnection;
};
export class Shards {
    /** @param {Router<IoredisConnection>} router @param {string} prefix @param {boolean} isCache */
    constructor(router: Router<IoredisConnection>, prefix: string, isCache: boolean);
    /**
     * Each command's reply or error. A transaction gives null if a watched key has changed.
     * @param {Order[]} orders @param {Manner} manner
     * @returns {Promise<unknown[] | null>}
     */
    run(orders: Order[], manner: Manner): Promise<unknown[] | null>;
    /**
     * A short cut for a read of one key. It gives false, and does nothing, for any other command.
     * @template {Order} T
     * @param {T} order @param {(order: T, replyOrError: unknown) => void} finish
     */
    read<T extends Order>(order: T, finish: (order: T, replyOrError: unknown) => void): boolean;
    /** Resolves when the commands that `run` was given so far are over. */
    settled(): Promise<PromiseSettledResult<unknown>[]>;
    /**
     * One node's reply to a read.
     * @param {number} server @param {Words} words
     * @returns {Promise<any>}
     */
    ask(server: number, words: Words): Promise<any>;
    /** Ends any WATCH. The server forgets it with its connection. */
    unwatch(): void;
    /** @param {boolean} isAbrupt Whether commands that block fail now. */
    closeLoans(isAbrupt: boolean): void;
    #private;
}
import type { IoredisConnection } from './ioredis-connection';
import type { Words } from './ioredis-connection';
import type { Router } from './router';
