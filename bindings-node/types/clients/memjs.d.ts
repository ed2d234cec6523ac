export type AttachOptions = PoolOptions & ValueOptions & Readonly<Record<string, unknown>>;
/**
 * The part of memjs 1.3 that this module touches.
 */
export type Client = {
    servers: {
        host: string;
        port: number;
        wakeupAt?: number;
    }[];
    options: {
        failover?: boolean;
        serializer?: unknown;
    };
    serializer: object;
    server: (key: string) => object | null;
    perform: (key: string, request: Buffer, sequence: number, callback?: (error: unknown, reply: any) => void, retries?: number) => void;
    get: (key: string, callback?: GetCallback) => unknown;
};
export type GetCallback = (error: unknown, value: any, flags: Buffer | null) => void;
/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T;
import type { PoolOptions } from './pool';
import type { ValueOptions } from './memjs-values';
