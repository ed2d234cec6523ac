export type Weights = ReadonlyMap<string, number> | Readonly<Record<string, number>>;
export type Servers = string | readonly string[] | Weights | Ring;
export type Member = {
    name: string;
    weight: number;
};
export type Health = {
    up: boolean;
    failures: number;
    hints: number;
};
/**
 * Any other field is one of the scheme's options, in camelCase.
 */
export type CommonOptions = {
    /**
     * Lists the servers, in place of those that the client was made with.
     */
    servers?: Source | undefined;
    /**
     * By server.
     */
    weights?: Weights | undefined;
    /**
     * Whether a dead server's keys go to others. By default, as under the scheme's program.
     */
    failover?: boolean | undefined;
    /**
     * The least number of seconds that a dead server stays out of use.
     */
    deadTimeout?: number | undefined;
    /**
     * The ring or servers that are being left.
     */
    previous?: Servers | undefined;
    /**
     * What PHP puts before every key.
     */
    prefix?: string | undefined;
    /**
     * `true`, or the options of `tls.connect`.
     */
    tls?: boolean | ConnectionOptions | undefined;
    /**
     * For SASL or memcached's text login, whichever a server has.
     */
    username?: string | undefined;
    password?: string | undefined;
};
export type AttachOptions = CommonOptions & ValueOptions & Readonly<Record<string, unknown>>;
/**
 * What one stock client brings.
 */
export type Adapter = {
    members: Member[];
    settings: Settings;
    /**
     * As the stock client was given it.
     */
    tls: unknown;
    /**
     * In milliseconds.
     */
    keepAlive?: number | undefined;
    /**
     * For a client that must not be given every value.
     */
    reader?: number | undefined;
    /**
     * Reads a new server list.
     */
    read: (servers: Exclude<Servers, Ring>, client: Client) => Member[];
    /**
     * The key to send for one that the user gave.
     */
    keyOf: (key: unknown) => unknown;
    /**
     * The value of a reply that is no miss. It throws for an error.
     */
    valueOf: (replies: Replies, key: any) => unknown;
    log: (line: string) => void;
};
/** A client's ring and its servers' health. It emits `down` (name, cause) and `up` (name). */
export class Attachment extends EventEmitter<[never]> {
    /** @param {Client} client @param {Adapter} adapter */
    constructor(client: Client, adapter: Adapter);
    /**
     * Reads many keys, from all their servers at once. If some fail, the first one's error has the
     * others' values as `found`.
     * @template {string | Uint8Array} K
     * @param {Iterable<K> & object} keys
     * @returns {Promise<Map<K, any>>} The keys that have values, in the order given.
     */
    getMany<K extends string | Uint8Array>(keys: Iterable<K> & object): Promise<Map<K, any>>;
    /** The ring in use, in which the servers that have been failed over are down. */
    get ring(): Ring;
    /**
     * How each server stands, by name.
     * @returns {Map<string, Health>}
     */
    health(): Map<string, Health>;
    /** Each server's counts and latency, by its name with any password hidden. */
    metrics(): Map<string, import("./metrics").Metrics>;
    /** The keys that recent calls have had most often, the hottest first. @param {number} [count] 10 by default. */
    hotKeys(count?: number): import("./metrics").HotKey[];
    /** The metrics in Prometheus's text format. @param {Labels} [labels] To go beside `server`. */
    prometheus(labels?: Labels): string;
    /**
     * Changes the servers. Commands in flight finish.
     * @param {Servers | Source} servers As the client's constructor takes them, or with weights, or a Ring, or what lists them.
     * @param {{ previous?: Servers }} [options] `previous` is the ring or servers that are being left.
     */
    setServers(servers: Servers | Source, options?: {
        previous?: Servers;
    }): void;
    #private;
}
/**
 * Gives a stock client the member `anyring`, and the client that is to make its calls.
 * @param {object} stock @param {string} scheme @param {AttachOptions} given @param {Adapter} adapter
 */
export function attachClient(stock: object, scheme: string, given: AttachOptions, adapter: Adapter): {
    client: Client;
    attachment: Attachment;
};
/**
 * @template {{ failover?: boolean, deadTime?: number, prefix?: string, hashTag?: string }} S
 * @param {S} settings
 */
export function checkedSettings<S extends {
    failover?: boolean;
    deadTime?: number;
    prefix?: string;
    hashTag?: string;
}>(settings: S): S;
/** @template {object} T @param {T} options */
export function optionsObject<T extends object>(options: T): T;
/**
 * Hands `take` each value of a read of many keys, and gives the errors.
 * @template K
 * @param {Replies} replies @param {K[]} keys @param {Pick<Adapter, 'valueOf'>} adapter
 * @param {(key: K, value: unknown) => void} take
 */
export function readAll<K>(replies: Replies, keys: K[], { valueOf }: Pick<Adapter, "valueOf">, take: (key: K, value: unknown) => void): any[];
import { Ring } from "../ring";
import type { Source } from './following/follower';
import type { ConnectionOptions } from 'node:tls';
import type { ValueOptions } from './value-options';
import type { Settings } from './engine/native';
import { Client } from "./engine/client";
import type { Replies } from './engine/replies';
import { EventEmitter } from "events";
import type { Labels } from './metrics';
