export type Servers = ConstructorParameters<typeof Ring>[0] | string | Ring;
/**
 * Any other field is the scheme's option, in camelCase, or ioredis's.
 */
export type OwnOptions = {
    /**
     * Is put before every key, and hashed if the scheme's program hashes it.
     */
    prefix?: string | undefined;
    /**
     * `'{}'` places a key by the text in its first braces, and `''` by all of it.
     */
    hashTag?: string | undefined;
    /**
     * The ring or servers that are being left.
     */
    previous?: Servers | undefined;
    /**
     * Reads and writes values as phpredis does.
     */
    values?: import("./values").PhpRedis | undefined;
    /**
     * Says that the data is only a cache, so a dead node's keys go to others.
     */
    failover?: boolean | undefined;
    /**
     * The least number of seconds that a dead node stays out of use.
     */
    deadTimeout?: number | undefined;
    /**
     * Makes the client whose settings a node needs.
     */
    connect?: ((name: string) => Redis) | undefined;
};
export type ShardedOptions = OwnOptions & RedisOptions & Readonly<Record<string, unknown>>;
export type ScanOptions = {
    match?: string;
    type?: string;
    count?: number;
};
export type Extras = Pick<Redis, "defineCommand" | "options" | `${"h" | "s" | "z"}scan${"" | "Buffer"}Stream`>;
import { CrossNodeError } from "./redis-batch";
declare const ShardedRedis_base: new () => Omit<RedisCommander, "multi" | "quit" | "unwatch"> & Extras & EventEmitter;
/** It emits `down` (name, cause) and `up` (name). */
export class ShardedRedis extends ShardedRedis_base {
    /**
     * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
     * @param {string | ShardedOptions} [scheme] A Ring brings its own.
     * @param {ShardedOptions} [options]
     */
    constructor(servers: Servers, scheme?: string | ShardedOptions, options?: ShardedOptions);
    options: {
        keyPrefix: string | undefined;
    };
    /** The ring in use, in which the nodes that have been failed over are down. */
    get ring(): Ring;
    /** Each node's own client, by name. It connects when it is first used. */
    get clients(): Map<string, Redis<"legacy">>;
    /** The client of the node that has this key. @param {string | Buffer} key */
    clientFor(key: string | Buffer): Redis<"legacy">;
    /** How each node stands, by name. @returns {Map<string, Health>} */
    health(): Map<string, Health>;
    /**
     * Changes the servers. Commands in flight finish.
     * @param {Servers} servers @param {{ previous?: Servers }} [options]
     */
    setServers(servers: Servers, options?: {
        previous?: Servers;
    }): void;
    /** @param {Command} command */
    sendCommand(command: Command): Promise<any>;
    /**
     * Queues commands, and sends all nodes their shares at once.
     * @param {unknown[][]} [commands] @returns {ChainableCommander}
     */
    pipeline(commands?: unknown[][]): ChainableCommander;
    /**
     * The same as one transaction, which must stay on one node.
     * @param {unknown[][]} [commands] @returns {ChainableCommander}
     */
    multi(commands?: unknown[][]): ChainableCommander;
    /** @param {(error: Error | null, reply?: 'OK') => void} [callback] */
    unwatch(callback?: (error: Error | null, reply?: "OK") => void): Promise<"OK">;
    /** Arrays of keys, from each node in turn. @param {ScanOptions} [options] */
    scanStream(options?: ScanOptions): Readable;
    /** @param {ScanOptions} [options] */
    scanBufferStream(options?: ScanOptions): Readable;
    /**
     * Closes the connections once the commands so far are answered. A later command opens others.
     * @param {(error: Error | null, reply?: 'OK') => void} [callback]
     */
    quit(callback?: (error: Error | null, reply?: "OK") => void): Promise<"OK">;
    /** The same without waiting. A command that blocks fails. */
    disconnect(): void;
    #private;
}
import { Ring } from "../ring";
import { Redis } from "ioredis";
import type { RedisOptions } from 'ioredis';
import type { RedisCommander } from 'ioredis';
import { EventEmitter } from "events";
import type { Health } from './attachment';
import type { Command } from 'ioredis';
import type { ChainableCommander } from 'ioredis';
import { Readable } from "stream";
export { CrossNodeError };
