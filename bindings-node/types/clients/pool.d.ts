/**
 * Any other field is one of the scheme's options, in camelCase.
 */
export type PoolOptions = {
    /**
     * By server.
     */
    weights?: ReadonlyMap<string, number> | Readonly<Record<string, number>> | undefined;
    /**
     * If false, a dead server's keys fail instead of moving.
     */
    failover?: boolean | undefined;
    /**
     * What PHP puts before every key.
     */
    prefix?: string | undefined;
};
export type Server = Watched & {
    name: string;
    weight: number;
};
/** @import { Options } from '../arguments' */
/** @import { Watched } from './health' */
/**
 * @typedef {object} PoolOptions Any other field is one of the scheme's options, in camelCase.
 * @property {ReadonlyMap<string, number> | Readonly<Record<string, number>>} [weights] By server.
 * @property {boolean} [failover] If false, a dead server's keys fail instead of moving.
 * @property {string} [prefix] What PHP puts before every key.
 */
/** @typedef {Watched & { name: string, weight: number }} Server */
export const MAX_KEY_BYTES: 250;
export class Pool {
    /**
     * @param {object} client
     * @param {Server[]} servers
     * @param {string} scheme
     * @param {PoolOptions} options
     */
    constructor(client: object, servers: Server[], scheme: string, { weights, failover, ...options }: PoolOptions);
    failover: boolean;
    prefix: string;
    /** The ring as the servers stand now. It takes keys without the prefix. */
    current(): Ring;
    /**
     * The key as the scheme's program sends it, or undefined if that is the key as it stands.
     * @param {string | Uint8Array} key
     * @returns {Buffer | undefined}
     */
    storedKey(key: string | Uint8Array): Buffer | undefined;
    #private;
}
/** @template {object} T @param {T} options */
export function optionsObject<T extends object>(options: T): T;
import type { Watched } from './health';
import { Ring } from "../ring";
