export type AttachOptions = PoolOptions & Readonly<Record<string, unknown>>;
/**
 * The part of memcached 2.2 that this module touches. Its settings are fields too.
 */
export type Internals = {
    servers: string[];
    namespace: string;
    HashRing: {
        get: (key: string) => string;
        servers?: {
            string: string;
            weight: number;
            vnodes: number;
        }[];
    };
};
export type Client = Internals & Connections & Record<string, any>;
export type Callback = (this: unknown, error: unknown, result: any) => void;
/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T;
import type { PoolOptions } from './pool';
import type { Connections } from './memcached-connections';
