export type NodeRedisOptions = {
    /**
     * Makes a node's client, whose settings are copied, or its Sentinel.
     */
    connect?: ((name: string) => object) | undefined;
};
export type ShardedOptions = OwnOptions & NodeRedisOptions & RedisClientOptions & Readonly<Record<string, unknown>>;
/**
 * It also emits `down` (name, cause) and `up` (name).
 */
export type Sharded = {
    /**
     * The ring in use, in which the nodes that have been failed over are down.
     */
    ring: Ring;
    /**
     * Each node's own client, by name. Connect it before use.
     */
    clients: Map<string, RedisClientType>;
    /**
     * The client of the node that has this key.
     */
    clientFor: (key: string | Buffer) => RedisClientType;
    /**
     * How each node stands, by name.
     */
    health: () => Map<string, Health>;
    /**
     * Each node's counts and latency, by its name with any password hidden.
     */
    metrics: () => Map<string, Metrics>;
    /**
     * The keys that recent calls have had most often, the hottest first.
     */
    hotKeys: (count?: number) => HotKey[];
    /**
     * The metrics in Prometheus's text format.
     */
    prometheus: (labels?: Labels) => string;
    /**
     * Commands in flight finish.
     */
    setServers: (servers: Servers, options?: {
        previous?: Listed;
    }) => void;
};
import { CrossNodeError } from "./redis/job";
/**
 * @param {Servers} servers Names, weights by name, a server list as text, or a Ring.
 * @param {string | ShardedOptions} [scheme] A Ring brings its own.
 * @param {ShardedOptions} [options]
 * @returns {RedisClientType & Sharded}
 */
export function createShardedClient(servers: Servers, scheme?: string | ShardedOptions, options?: ShardedOptions): RedisClientType & Sharded;
import type { OwnOptions } from './redis/settings';
import type { RedisClientOptions } from 'redis';
import type { Ring } from '../ring';
import type { RedisClientType } from 'redis';
import type { Health } from './redis/pool';
import type { Metrics } from './metrics';
import type { HotKey } from './metrics';
import type { Labels } from './metrics';
import type { Servers } from './redis/settings';
import type { Listed } from './redis/settings';
export { CrossNodeError };
