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
};
/**
 * What one stock client brings.
 */
export type Adapter<C extends Link> = {
    members: Member[];
    settings: Settings;
    /**
     * Reads a new server list.
     */
    read: (servers: Exclude<Servers, Ring>, inUse: Ring) => Member[];
    open: (name: string, timeout: number) => C;
    log: (line: string) => void;
};
/** @import { Options } from '../arguments' */
/** @import { Settings } from './native' */
/** @import { Link } from './router' */
/** @typedef {ReadonlyMap<string, number> | Readonly<Record<string, number>>} Weights */
/** @typedef {string | readonly string[] | Weights | Ring} Servers */
/** @typedef {{ name: string, weight: number }} Member */
/** @typedef {{ up: boolean, failures: number, hints: number }} Health */
/**
 * @typedef {object} CommonOptions Any other field is one of the scheme's options, in camelCase.
 * @property {Weights} [weights] By server.
 * @property {boolean} [failover] Whether a dead server's keys go to others. By default, as under the scheme's program.
 * @property {number} [deadTimeout] The least number of seconds that a dead server stays out of use.
 * @property {Servers} [previous] The ring or servers that are being left.
 * @property {string} [prefix] What PHP puts before every key.
 */
/**
 * What one stock client brings.
 * @template {Link} C
 * @typedef {object} Adapter
 * @property {Member[]} members
 * @property {Settings} settings
 * @property {(servers: Exclude<Servers, Ring>, inUse: Ring) => Member[]} read Reads a new server list.
 * @property {(name: string, timeout: number) => C} open
 * @property {(line: string) => void} log
 */
/** A client's ring and its servers' health. It emits `down` (name, cause) and `up` (name). */
export class Attachment extends EventEmitter<[never]> {
    /** @param {Router<any>} router @param {Adapter<any>['read']} read */
    constructor(router: Router<any>, read: Adapter<any>["read"]);
    /** The ring in use, in which the servers that have been failed over are down. */
    get ring(): Ring;
    /**
     * How each server stands, by name.
     * @returns {Map<string, Health>}
     */
    health(): Map<string, Health>;
    /**
     * Changes the servers. Commands in flight finish.
     * @param {Servers} servers As the client's constructor takes them, or with weights, or a Ring.
     * @param {{ previous?: Servers }} [options] `previous` is the ring or servers that are being left.
     */
    setServers(servers: Servers, options?: {
        previous?: Servers;
    }): void;
    #private;
}
/**
 * Gives a client its router, and the member `anyring`.
 * @template {Link} C
 * @param {object} client @param {string} scheme @param {CommonOptions} given @param {Adapter<C>} adapter
 */
export function attachRouter<C extends Link>(client: object, scheme: string, given: CommonOptions, { members, settings, read, open, log }: Adapter<C>): {
    router: Router<C>;
    attachment: Attachment;
};
/** @param {Settings} settings */
export function checkedSettings(settings: Settings): Settings;
/** @template {object} T @param {T} options */
export function optionsObject<T extends object>(options: T): T;
import { Ring } from "../ring";
import type { Link } from './router';
import type { Settings } from './native';
import { EventEmitter } from "events";
import { Router } from "./router";
