/** A server at `port` on each of a name's addresses, as a headless service has them. */
export class Dns {
    /**
     * @param {string} name @param {number} port
     * @param {{ interval?: number }} [options] `interval` is the seconds between two lookups, by default 10.
     */
    constructor(name: string, port: number, options?: {
        interval?: number;
    });
    /** @readonly */
    readonly name: string;
    /** @readonly */
    readonly port: number;
    /** @readonly @type {number | undefined} */
    readonly interval: number | undefined;
}
/** The memcached nodes that an ElastiCache configuration endpoint lists. */
export class ElastiCache {
    /**
     * @param {string} endpoint
     * @param {{ pool?: 'host' | 'address', interval?: number }} [options] `pool` says which of a node's two names is hashed. `interval` is the seconds between two questions, by default 60.
     */
    constructor(endpoint: string, options?: {
        pool?: "host" | "address";
        interval?: number;
    });
    /** @readonly */
    readonly endpoint: string;
    /** @readonly @type {string | undefined} */
    readonly pool: string | undefined;
    /** @readonly @type {number | undefined} */
    readonly interval: number | undefined;
}
