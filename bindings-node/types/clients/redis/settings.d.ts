export type Listed = ConstructorParameters<typeof Ring>[0] | string | Ring;
export type Servers = Listed | Dns;
/**
 * Any other field is the scheme's option, in camelCase, or the stock client's.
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
    previous?: Listed | undefined;
    /**
     * Says that the data is only a cache, so a dead node's keys go to others.
     */
    failover?: boolean | undefined;
    /**
     * The least number of seconds that a dead node stays out of use.
     */
    deadTimeout?: number | undefined;
    /**
     * Makes each node's share of a `multi` a transaction of its own, unless keys are watched.
     */
    splitTransactions?: boolean | undefined;
};
/**
 * `model` is the name whose settings stand for all the nodes'.
 */
export type Setup = OwnOptions & {
    servers: Servers;
    ring: Ring;
    model: string;
};
/**
 * What a node's name says. Times are in milliseconds.
 */
export type Endpoint = {
    host?: string | undefined;
    port?: number | undefined;
    path?: string | undefined;
    family?: number | undefined;
    tls?: import("tls").ConnectionOptions | undefined;
    username?: string | undefined;
    password?: string | undefined;
    db?: number | undefined;
    name?: string | undefined;
    protocol?: number | undefined;
    timeout?: number | undefined;
    connectTimeout?: number | undefined;
};
export const NOT_SHARDED: "cannot be honoured over shards: use it on a node's own client";
export const PER_NODE: "cannot be given for all nodes: set it in connect";
/** @param {string} name @returns {Endpoint} */
export function endpointOf(name: string): Endpoint;
/** @param {unknown} servers @returns {servers is Dns} */
export function isDns(servers: unknown): servers is Dns;
/**
 * A client's last two arguments, with more options.
 * @template {object} T @param {string | T | undefined} scheme @param {T | undefined} options @param {T} [more]
 * @returns {[string | undefined, T]}
 */
export function overridden<T extends object>(scheme: string | T | undefined, options: T | undefined, more?: T): [string | undefined, T];
/**
 * Our own settings, and the options that are left.
 * @param {Servers} servers @param {unknown} scheme A name, or with a Ring, the options.
 * @param {unknown} given
 * @returns {[Setup, Record<string, any>]}
 */
export function readArguments(servers: Servers, scheme: unknown, given?: unknown): [Setup, Record<string, any>];
/** @param {object} options @param {string[]} fields @param {string} why */
export function refuse(options: object, fields: string[], why: string): void;
/** @param {Listed} servers @param {string} [scheme] @param {Record<string, any>} [options] */
export function ringOf(servers: Listed, scheme?: string, options?: Record<string, any>): Ring;
import { Ring } from "../../ring";
import { Dns } from "../discovery";
