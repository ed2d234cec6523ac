export type AttachOptions = CommonOptions & Readonly<Record<string, unknown>>;
/**
 * The part of memcached 2.2 that this module touches. Its settings are fields too.
 */
export type Internals = {
    servers: string[];
    namespace: string;
    HashRing: {
        servers?: {
            string: string;
            weight: number;
            vnodes: number;
        }[];
    };
    rawDataReceived: (socket: object) => void;
};
export type Client = Internals & Record<string, any>;
export type Callback = (error: unknown, result?: any) => void;
export type Query = {
    type: string;
    command: string;
    key?: string;
    callback?: Callback;
    validate?: [string, Function][];
} & Record<string, any>;
/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & { readonly anyring: Attachment }} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T & {
    readonly anyring: Attachment;
};
import type { CommonOptions } from './attachment';
import type { Attachment } from './attachment';
