export type Run = (commands: Command[]) => Promise<unknown[] | null>;
/** @import { ChainableCommander, Command } from 'ioredis' */
/** @import { RedisValues } from './redis-values' */
/** @typedef {(commands: Command[]) => Promise<unknown[] | null>} Run */
/** ioredis's class with a method for each command, all of which call `sendCommand`. */
export const Commander: new () => any;
declare const ShardedPipeline_base: new () => any;
export class ShardedPipeline extends ShardedPipeline_base {
    [x: string]: any;
    /**
     * @param {object} client @param {Run} run @param {RedisValues} [values] @param {unknown[][]} [commands]
     * @returns {ChainableCommander}
     */
    static of(client: object, run: Run, values?: RedisValues, commands?: unknown[][]): ChainableCommander;
    /** @param {any} client @param {Run} run @param {RedisValues} [values] */
    constructor(client: any, run: Run, values?: RedisValues);
    /** By these two, a script that the server has forgotten is sent again through the client. */
    isPipeline: boolean;
    redis: any;
    options: any;
    get length(): number;
    /** @param {Command} command */
    sendCommand(command: Command): this;
    /** @param {(error: Error | null, results?: unknown) => void} [callback] */
    exec(callback?: (error: Error | null, results?: unknown) => void): Promise<unknown>;
    #private;
}
/** @param {Command} command @param {unknown} reply */
export function settle(command: Command, reply: unknown): void;
/**
 * @template T
 * @param {Promise<T>} promise @param {(error: Error | null, result?: T) => void} [callback]
 */
export function withCallback<T>(promise: Promise<T>, callback?: (error: Error | null, result?: T) => void): Promise<T>;
import type { Command } from 'ioredis';
import type { RedisValues } from './redis-values';
import type { ChainableCommander } from 'ioredis';
export {};
