export class RedisValues {
    /** @param {unknown} format @param {string[]} commands All of their names. */
    constructor(format: unknown, commands: string[]);
    /**
     * Makes a client or a pipeline take values. By `sendCommand` they would be text already.
     * @template T @param {T} commander @returns {T}
     */
    packOn<T>(commander: T): T;
    /** Makes a command read the values in its reply, unless it asks for Buffers. @param {Command} command */
    unpackOn(command: Command): void;
    #private;
}
import type { Command } from 'ioredis';
