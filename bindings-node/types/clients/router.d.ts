/**
 * What the router needs of a connection.
 */
export type Link = {
    isClosed: boolean;
    probe: (done: Done) => void;
    invalidate: (keys: StoredKey[], done: Done) => void;
    exchange: (commands: StoredKey[][], done: Done) => void;
    garbled: (what: string) => void;
    end: () => void;
    keepProcessAlive: (keeps: boolean) => void;
};
export type Send<C> = (connection: C, parts: number[], keys: StoredKey[], done: Done, isTentative: boolean, server: number) => void;
export type Failure = {
    part: number;
    reason: number;
    error: Error;
};
export type Finish = (failures: Failure[], replies: any[]) => void;
/**
 * A call under way.
 */
export type Flight<C> = {
    call: Handle;
    keys: Key[];
    /**
     * A repair has none.
     */
    send?: Send<C> | undefined;
    finish: Finish;
    replies: any[];
    errors: Map<number, Error>;
    running: number;
    /**
     * Whether later commands for its keys wait until it is over.
     */
    keepsTurn: boolean;
    /**
     * Set while it holds up later commands for its keys.
     */
    release?: (() => void) | undefined;
};
/** @template {Link} C */
export class Router<C extends Link> {
    /**
     * Goes on until the server needs nothing more, or the client is gone.
     * @param {WeakRef<Router<any>>} weak @param {Handle} handle @param {number} server
     */
    static "__#private@#repairLater"(weak: WeakRef<Router<any>>, handle: Handle, server: number): void;
    /**
     * @param {Ring} ring
     * @param {boolean} isList Whether the ring was made of a server list, and may be adapted.
     * @param {Settings} settings
     * @param {(name: string, timeout: number) => C} open
     * @param {(line: string) => void} log
     */
    constructor(ring: Ring, isList: boolean, settings: Settings, open: (name: string, timeout: number) => C, log: (line: string) => void);
    /** @type {EventEmitter | undefined} It emits `down` and `up`. */
    emitter: EventEmitter | undefined;
    hasPrevious: boolean;
    get ring(): Ring;
    memberIds(): number[];
    /** Each server's id, by name. */
    members(): Map<string, number>;
    health(): Map<string, {
        up: boolean;
        failures: number;
        hints: number;
    }>;
    /** @param {Ring} ring @param {boolean} isList @param {Ring | undefined} previous @param {boolean} wasList */
    setServers(ring: Ring, isList: boolean, previous: Ring | undefined, wasList: boolean): void;
    /** Closes each connection once its requests are answered. A later call opens others. */
    close(): void;
    /** The name of the server that a new key goes to now. Nothing is sent. @param {Key} key */
    place(key: Key): string;
    /** A new connection, which the caller must end. @param {number} server */
    open(server: number): C;
    /** A call with no parts, for `start`. @param {boolean} isAtomic @param {boolean} blocks */
    newCall(isAtomic: boolean, blocks: boolean): Handle;
    /**
     * `run` for a read of one key, cut short if all is well.
     * @param {Key} key @param {Send<C>} send @param {Finish} finish
     */
    read(key: Key, send: Send<C>, finish: Finish): undefined;
    /**
     * Runs a call that has one part for each key, or for each server.
     * @param {number} effect @param {Key[]} keys @param {number[]} servers
     * @param {Send<C>} send @param {Finish} finish
     */
    run(effect: number, keys: Key[], servers: number[], send: Send<C>, finish: Finish): undefined;
    /**
     * Runs a call, after the earlier ones for its keys. With `keepsTurn` the later ones wait until
     * it is over, and with `writesAll` every key counts as its own.
     * @param {Handle} call @param {Key[]} keys @param {Send<C>} send @param {Finish} finish
     * @param {{ keepsTurn?: boolean, writesAll?: boolean }} order
     */
    start(call: Handle, keys: Key[], send: Send<C>, finish: Finish, { keepsTurn, writesAll }: {
        keepsTurn?: boolean;
        writesAll?: boolean;
    }): void;
    #private;
}
import type { Done } from './connection';
import type { StoredKey } from './native';
import type { Handle } from '../addon';
import type { Key } from './turns';
import type { EventEmitter } from 'node:events';
import type { Ring } from '../ring';
import type { Settings } from './native';
