/**
 * Its settings are fields too.
 */
export type Memcached = {
    servers: string[];
    HashRing: {
        servers?: {
            string: string;
            weight: number;
            vnodes: number;
        }[];
    };
} & Record<string, any>;
export type Callback = (error: unknown, result?: any) => void;
/**
 * Gives the result. It throws an error, or leaves one in the call.
 */
export type Read = (replies: Replies, call: Call) => unknown;
/** The client takes anything for a key, as its text. @param {Memcached} memcached */
export function keyReader(memcached: Memcached): (given: unknown) => string;
/** @param {Memcached} memcached @param {Client} client @param {Format | undefined} format */
export function methodsOf(memcached: Memcached, client: Client, format: Format | undefined): {
    delete: (key: unknown, callback?: Callback) => void;
    increment: (key: unknown, amount: unknown, callback?: Callback) => void;
    decrement: (key: unknown, amount: unknown, callback?: Callback) => void;
    flushAll: (callback?: Callback) => void;
    statsSettings: (callback?: Callback) => void;
    statsSlabs: (callback?: Callback) => void;
    statsItems: (callback?: Callback) => void;
    /** @param {unknown} key @param {Callback} [callback] */
    get: (key: unknown, callback?: Callback) => void;
    getMulti: (keys: unknown[], callback?: Callback) => void;
    gets: (key: unknown, callback?: Callback) => void;
    gat: (key: unknown, lifetime: unknown, callback?: Callback) => void;
    gats: (key: unknown, lifetime: unknown, callback?: Callback) => void;
    touch: (key: unknown, lifetime: unknown, callback?: Callback) => void;
    del: (key: unknown, callback?: Callback) => void;
    set: (key: unknown, value: unknown, lifetime: unknown, callback?: Callback) => void;
    add: (key: unknown, value: unknown, lifetime: unknown, callback?: Callback) => void;
    replace: (key: unknown, value: unknown, lifetime: unknown, callback?: Callback) => void;
    /** @param {unknown} key @param {unknown} value @param {unknown} cas @param {unknown} lifetime @param {Callback} [callback] */
    cas: (key: unknown, value: unknown, cas: unknown, lifetime: unknown, callback?: Callback) => void;
    append: (key: unknown, value: unknown, callback?: Callback) => void;
    prepend: (key: unknown, value: unknown, callback?: Callback) => void;
    incr: (key: unknown, amount: unknown, callback?: Callback) => void;
    decr: (key: unknown, amount: unknown, callback?: Callback) => void;
    flush: (callback?: Callback) => void;
    version: (callback?: Callback) => void;
    stats: (callback?: Callback) => void;
    settings: (callback?: Callback) => void;
    slabs: (callback?: Callback) => void;
    items: (callback?: Callback) => void;
    /** @param {string} server @param {unknown} slab @param {unknown} count @param {Callback} [callback] */
    cachedump(server: string, slab: unknown, count: unknown, callback?: Callback): void;
    end: () => void;
    command: () => never;
    connect: () => never;
};
/** Reads a reply that is no miss. @param {Format | undefined} format */
export function valueReader(format: Format | undefined): (replies: Replies, key: string) => any;
import type { Replies } from './engine/replies';
declare class Call {
    /** @param {Memcached} memcached @param {Read} read @param {any} key @param {Callback} [callback] */
    constructor(memcached: Memcached, read: Read, key: any, callback?: Callback);
    /** @type {unknown} An error that comes with a result. */
    error: unknown;
    memcached: Memcached;
    read: Read;
    key: any;
    callback: Callback | undefined;
    /** @param {Replies} replies */
    settle(replies: Replies): void;
    /** @param {unknown} error */
    fail(error: unknown): void;
    /** @param {unknown} error @param {unknown} result */
    end(error: unknown, result: unknown): void;
}
import type { Client } from './engine/client';
import type { Format } from './value-options';
export {};
