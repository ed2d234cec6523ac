/**
 * What the router needs of a connection.
 */
export type Link = {
    isClosed: boolean;
    probe: (done: Done) => void;
    invalidate: (keys: StoredKey[], done: Done) => void;
    end: () => void;
    keepProcessAlive: (keeps: boolean) => void;
};
export type Send<C> = (connection: C, parts: number[], keys: StoredKey[], done: Done) => void;
export type Finish = (failures: {
    part: number;
    error: Error;
}[], replies: any[]) => void;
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
     * @param {Settings} settings
     * @param {(name: string, timeout: number) => C} open
     * @param {(name: string, isUp: boolean, line: string, cause?: Error) => void} onChange
     */
    constructor(ring: Ring, settings: Settings, open: (name: string, timeout: number) => C, onChange: (name: string, isUp: boolean, line: string, cause?: Error) => void);
    get ring(): Ring;
    /** Each server's id, by name. */
    members(): Map<string, number>;
    health(): Map<string, {
        up: boolean;
        failures: number;
        hints: number;
    }>;
    /** @param {Ring} ring @param {boolean} adapt */
    setServers(ring: Ring, adapt: boolean): void;
    /** Closes each connection once its requests are answered. A later call opens others. */
    close(): void;
    /**
     * `run` for a read of one key, cut short if all is well.
     * @param {Key} key @param {Send<C>} send @param {Finish} finish
     */
    read(key: Key, send: Send<C>, finish: Finish): void;
    /**
     * Runs a call that has one part for each key, or for each server.
     * @param {number} effect @param {Key[]} keys @param {number[]} servers
     * @param {Send<C>} send @param {Finish} finish
     */
    run(effect: number, keys: Key[], servers: number[], send: Send<C>, finish: Finish): void;
    #private;
}
import type { Done } from './connection';
import type { StoredKey } from './native';
import type { Handle } from '../addon';
import type { Key } from './turns';
import type { Ring } from '../ring';
import type { Settings } from './native';
