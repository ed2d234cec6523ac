export type Health = {
    up: boolean;
    failures: number;
    hints: number;
};
/**
 * What differs between stock clients.
 */
export type Adapter = {
    /**
     * It throws if a setting cannot be honoured.
     */
    dial: (name: string) => Dialer;
    /**
     * It emits `down` and `up`.
     */
    emitter: EventEmitter;
};
/** @import { EventEmitter } from 'node:events' */
/** @import { Dialer, Owner } from './line' */
/** @import { Listed, Setup } from './settings' */
/** @typedef {{ up: boolean, failures: number, hints: number }} Health */
/**
 * @typedef {object} Adapter What differs between stock clients.
 * @property {(name: string) => Dialer} dial It throws if a setting cannot be honoured.
 * @property {EventEmitter} emitter It emits `down` and `up`.
 */
export class Pool {
    /** @param {Setup} setup @param {Adapter} adapter @param {Owner} owner */
    constructor({ servers, ring, model, previous, prefix, hashTag, failover, deadTimeout }: Setup, adapter: Adapter, owner: Owner);
    router: import("../../addon").Handle;
    /** What is put before every key. */
    prefix: string;
    get ring(): Ring;
    names(): string[];
    /** @returns {Map<string, Health>} */
    health(): Map<string, Health>;
    /** The name of the node that a new key goes to now. Nothing is sent. @param {(string | Buffer)[]} pieces */
    place(...pieces: (string | Buffer)[]): string;
    /** @param {Listed} servers @param {Listed | undefined} previous */
    setServers(servers: Listed, previous: Listed | undefined): void;
    /** Whether it is a member that has been used. @param {number} server */
    has(server: number): boolean;
    /** @param {number} server */
    shard(server: number): Shard;
    /** @param {number | null} server */
    cause(server: number | null): Error | undefined;
    /** Whether idle connections do. @param {boolean} keeps */
    keepProcessAlive(keeps: boolean): void;
    /** @param {Error} [error] Fails the commands that block. */
    close(error?: Error): void;
    /** Tells of each server that went or returned, and gives those that need repair. */
    takeEvents(): number[];
    /** A list gets the model's scheme. A Ring brings its own. @param {Listed} servers @param {Ring} model */
    ringLike(servers: Listed, model: Ring): Ring;
    #private;
}
import type { Dialer } from './line';
import type { EventEmitter } from 'node:events';
import { Ring } from "../../ring";
import type { Listed } from './settings';
import { Shard } from "./shard";
import type { Setup } from './settings';
import type { Owner } from './line';
