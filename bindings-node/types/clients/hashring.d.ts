export = HashRing;
/** A ring that changes in place. */
declare class HashRing extends Native {
    /** The release of hashring that this matches. */
    static version: string;
    /**
     * @param {Servers} [servers]
     * @param {Algorithm | null} [algorithm] A hash that `node:crypto` has, or a function. MD5 by default.
     * @param {Options | null} [options]
     */
    constructor(servers?: Servers, algorithm?: Algorithm | null, options?: Options | null);
    /** @type {Algorithm} */
    algorithm: Algorithm;
    /** The digests for a server of average weight. */
    vnode: number;
    /** The points that each digest gives. */
    replicas: number;
    /** The port that is left out of the hash. */
    defaultport: number | null;
    /** The servers, in order. @returns {readonly Readonly<Server>[]} */
    get servers(): readonly Readonly<Server>[];
    /** How many points there are. */
    get size(): number;
    /** Every point, ascending. */
    get ring(): {
        value: number;
        server: string;
    }[];
    /**
     * The key's server, or undefined if there is none.
     * @param {string | number} key
     */
    get(key: string | number): string | undefined;
    /**
     * The servers going up from the key.
     * @param {string | number} key
     * @param {number} [size] At most this many. By default, as many as there are servers.
     * @param {boolean} [unique] If false, one for each point.
     */
    range(key: string | number, size?: number, unique?: boolean): string[];
    /**
     * Whether the server has a point on the ring.
     * @param {string} server
     */
    has(server: string): boolean;
    /**
     * Each server's points, ascending.
     * @param {readonly string[]} [servers] All of them by default.
     */
    points(servers?: readonly string[]): Record<string, number[]>;
    /**
     * Adds the servers that are not there yet.
     * @param {Servers} servers
     */
    add(servers: Servers): this;
    /**
     * Removes one server: as in hashring, the last if several are given.
     * @param {Servers} server
     */
    remove(server: Servers): this;
    /**
     * Gives one server's keys to another. The next `add`, `remove` or `continuum` hashes the new name.
     * @param {string} from
     * @param {string} to
     */
    swap(from: string, to: string): this;
    /** Lays the points out afresh. */
    continuum(): this;
    /** Drops the points and keeps the servers, until the next `add`, `remove` or `continuum`. */
    reset(): this;
    /** Drops the points and the servers. */
    end(): this;
    #private;
}
declare namespace HashRing {
    export { Share, Address, Servers, Options };
}
import { Native } from "../native";
import type { Algorithm } from './hashring-continuum';
import type { Server } from './hashring-continuum';
/**
 * A weight, or a number of digests.
 */
type Share = number | {
    weight?: number;
    vnodes?: number;
};
type Address = {
    host: string;
    port: number | string;
    weight?: number;
    vnodes?: number;
};
type Servers = string | readonly (string | Address)[] | Readonly<Record<string, Share>>;
/**
 * There is no cache, so its size has no effect.
 */
type Options = {
    "vnode count"?: number;
    compatibility?: "ketama" | "hash_ring";
    replicas?: number;
    "default port"?: number | null;
    "max cache size"?: number;
};
