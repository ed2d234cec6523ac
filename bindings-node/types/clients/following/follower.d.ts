export type Source = ElastiCache | Dns;
/**
 * What a client brings.
 */
export type Host = {
    /**
     * Takes new servers, or throws.
     */
    adopt: (names: string[]) => void;
    log: (line: string) => void;
    /**
     * Whether it has some to go on with, if the source gives none.
     */
    hasServers: boolean;
    /**
     * Only a memcached client can.
     */
    ask?: ((endpoint: string) => Promise<string>) | undefined;
    /**
     * It may connect to a node's address in place of its name.
     */
    plainClient?: Handle | undefined;
};
/**
 * Lets a call go on, or fails it.
 */
export type Release = (error?: Error) => void;
export class Follower {
    /** A client that is gone needs no more rounds. @param {WeakRef<Follower>} weak */
    static "__#private@#wake"(weak: WeakRef<Follower>): void;
    /** @param {Source} source @param {Host} host @param {Follower} [earlier] It takes over from this one. */
    constructor(source: Source, host: Host, earlier?: Follower);
    /** Whether calls must be held: for the first round, and while there are no servers. */
    get isHolding(): boolean;
    /** Call it before each call. */
    resume(): void;
    /** Holds a call until the round that is under way ends, or else fails it. @param {Release} release */
    hold(release: Release): void;
    /** A round that is under way still ends, since calls may be waiting for it. */
    pause(): void;
    /** The client has been given other servers. */
    stop(): void;
    #private;
}
/** @param {unknown} servers @returns {servers is Source} */
export function isSource(servers: unknown): servers is Source;
/** @template T @param {T | Source} previous @returns {T} */
export function listedPrevious<T>(previous: T | Source): T;
import { ElastiCache } from "../discovery";
import { Dns } from "../discovery";
import type { Handle } from '../../addon';
