export type IoredisOptions = {
    /**
     * Reads and writes values as phpredis does.
     */
    values?: import("./values").PhpRedis | undefined;
    /**
     * Makes the client whose settings a node needs.
     */
    connect?: ((name: string) => Redis) | undefined;
};
export type ShardedOptions = OwnOptions & IoredisOptions & RedisOptions & Readonly<Record<string, unknown>>;
import { CrossNodeError } from "./redis/job";
/** An ioredis client that never connects by itself. It emits `down` (name, cause) and `up` (name). */
export class ShardedRedis extends Redis<"legacy"> {
    /**
     * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
     * @param {string | ShardedOptions} [scheme] A Ring brings its own.
     * @param {ShardedOptions} [options]
     */
    constructor(servers: Servers, scheme?: string | ShardedOptions, options?: ShardedOptions);
    /** The ring in use, in which the nodes that have been failed over are down. */
    get ring(): import("..").Ring;
    /** Each node's own client, by name. It connects when it is first used. */
    get clients(): Map<string, Redis<any>>;
    /** The client of the node that has this key. @param {string | Buffer} key */
    clientFor(key: string | Buffer): Redis<any>;
    /** How each node stands, by name. @returns {Map<string, Health>} */
    health(): Map<string, Health>;
    /** Each server's counts and latency, by its name with any password hidden. */
    metrics(): Map<string, import("./metrics").Metrics>;
    /** The keys that recent calls have had most often, the hottest first. @param {number} [count] 10 by default. */
    hotKeys(count?: number): import("./metrics").HotKey[];
    /** The metrics in Prometheus's text format. @param {Labels} [labels] To go beside `server`. */
    prometheus(labels?: Labels): string;
    /**
     * Changes the servers. Commands in flight finish.
     * @param {Servers} servers @param {{ previous?: Listed }} [options]
     */
    setServers(servers: Servers, options?: {
        previous?: Listed;
    }): void;
    /** @param {Command} command @param {unknown} [stream] Given for a pipeline's commands. */
    sendCommand(command: Command, stream?: unknown): Promise<any>;
    /**
     * One transaction, which must stay on one node.
     * @param {any} [commands] @param {{ pipeline: boolean }} [options] @returns {any}
     */
    multi(commands?: any, options?: {
        pipeline: boolean;
    }): any;
    /** Each node is connected to when it is first needed. @param {(error: Error | null) => void} [callback] */
    connect(callback?: (error: Error | null) => void): Promise<void>;
    /** Closes the connections once their commands are answered. A command that blocks fails. */
    disconnect(): void;
    /** Another client of the same servers. @param {any} [override] @returns {any} */
    duplicate(override?: any): any;
    /** @returns {Promise<never>} */
    monitor(): Promise<never>;
    #private;
}
import { Redis } from "ioredis";
import type { OwnOptions } from './redis/settings';
import type { RedisOptions } from 'ioredis';
import type { Health } from './redis/pool';
import type { Labels } from './metrics';
import type { Servers } from './redis/settings';
import type { Listed } from './redis/settings';
import type { Command } from 'ioredis';
export { CrossNodeError };
