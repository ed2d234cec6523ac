export type Server = {
    host: string;
    port: number;
    username?: string;
    password?: string;
    options: Record<string, any>;
};
export type Convert = (opcode: number, value: any, extras: any) => {
    value: any;
    extras: any;
};
export type Memjs = {
    servers: Server[];
    options: Record<string, any>;
    serializer: {
        serialize: Convert;
        deserialize: Convert;
    };
    getServer: Function;
};
export type Callback = (error: unknown, ...results: any[]) => void;
/**
 * Gives what the promise does, or throws.
 */
export type Read = (replies: Replies, key: any) => any;
/** @param {Memjs} memjs @param {Client} client @param {Format | undefined} format */
export function methodsOf(memjs: Memjs, client: Client, format: Format | undefined): {
    /** @param {unknown} key @param {Callback} [callback] */
    get: (key: unknown, callback?: Callback) => Promise<any> | undefined;
    /** @param {unknown} key @param {Callback} [callback] */
    delete: (key: unknown, callback?: Callback) => Promise<any> | undefined;
    gat: (key: unknown, expires: unknown, callback?: Callback) => Promise<any> | undefined;
    gats: (key: unknown, expires: unknown, callback?: Callback) => Promise<any> | undefined;
    touch: (key: unknown, expires: unknown, callback?: Callback) => Promise<any> | undefined;
    set: (key: unknown, argument: unknown, options: any, callback: any) => Promise<any> | undefined;
    add: (key: unknown, argument: unknown, options: any, callback: any) => Promise<any> | undefined;
    replace: (key: unknown, argument: unknown, options: any, callback: any) => Promise<any> | undefined;
    append: (key: unknown, given: unknown, callback?: Callback) => Promise<any> | undefined;
    prepend: (key: unknown, given: unknown, callback?: Callback) => Promise<any> | undefined;
    increment: (key: unknown, argument: unknown, options: any, callback: any) => Promise<any> | undefined;
    decrement: (key: unknown, argument: unknown, options: any, callback: any) => Promise<any> | undefined;
    flush: (callback?: Callback) => Promise<unknown> | void;
    statsWithKey: (key: string, callback?: Callback) => void;
    /** @param {Callback} [callback] */
    stats: (callback?: Callback) => void;
    /** @param {Callback} [callback] */
    resetStats: (callback?: Callback) => void;
    close: () => void;
    quit: () => void;
};
/** Reads the reply to a `get`. @param {Memjs} memjs @param {Format | undefined} format @returns {Read} */
export function reader(memjs: Memjs, format: Format | undefined): Read;
import type { Replies } from './engine/replies';
import type { Client } from './engine/client';
import type { Format } from './value-options';
