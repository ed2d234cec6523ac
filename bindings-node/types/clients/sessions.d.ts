/**
 * The cookie's value, if there is one.
 */
export type SessionId = string | Uint8Array | null | undefined;
/**
 * Its variables. It is a Map if one's name is a number.
 */
export type Session = Record<string, any>;
export type Ini = Readonly<Record<string, string | number | boolean | null | undefined>>;
export type Stored = {
    data: Buffer;
    flags: number;
};
export type SessionOptions = {
    /**
     * A path on which sessions may still lie.
     */
    previous?: string | undefined;
    /**
     * The seconds to wait for a connection or a reply. 1 by default.
     */
    timeout?: number | undefined;
    /**
     * With it, every connection has TLS.
     */
    tls?: import("tls").ConnectionOptions | undefined;
    /**
     * For the servers that PHP's settings give no login.
     */
    username?: string | undefined;
    password?: string | undefined;
};
/** One PHP site's sessions. Its events `down` and `up` give a server's name. */
export class PhpSessions extends EventEmitter<[never]> {
    /**
     * @param {string} saveHandler PHP's `session.save_handler`: memcached, memcache or redis.
     * @param {string} savePath Its `session.save_path`.
     * @param {Ini} [ini] Its other settings, by their full names.
     * @param {SessionOptions} [options]
     */
    constructor(saveHandler: string, savePath: string, ini?: Ini, options?: SessionOptions);
    /**
     * The session's variables, or null if there is no such session. It takes no lock.
     * It renews the session as a request to PHP does, unless `renew` is false.
     * @param {SessionId} id
     * @param {{ renew?: boolean }} [options]
     */
    get(id: SessionId, options?: {
        renew?: boolean;
    }): Promise<Session | null>;
    /**
     * Stores a new session with these variables, and gives its id, for the cookie.
     * @param {Session} data
     * @returns {Promise<string>}
     */
    create(data: Session): Promise<string>;
    /**
     * Hands `change` what `get` would give, under PHP's lock, and saves it unless that throws.
     * @template T
     * @param {SessionId} id
     * @param {(session: Session | null) => T | Promise<T>} change Changes the session in place.
     * @returns {Promise<T>} What `change` returned.
     */
    edit<T>(id: SessionId, change: (session: Session | null) => T | Promise<T>): Promise<T>;
    /**
     * Deletes every copy of the session, and says whether there was one.
     * @param {SessionId} id
     */
    destroy(id: SessionId): Promise<boolean>;
    /** How each server stands, by name. */
    health(): Map<string, {
        up: boolean;
        failures: number;
        hints: number;
    }>;
    /** Each server's counts and latency, by its name with any password hidden. */
    metrics(): Map<string, import("./metrics").Metrics>;
    /** Always empty, since sessions' ids are never kept. @param {number} [count] 10 by default. */
    hotKeys(count?: number): import("./metrics").HotKey[];
    /** The metrics in Prometheus's text format. @param {Labels} [labels] To go beside `server`. */
    prometheus(labels?: Labels): string;
    /** Closes the connections for good. Calls in flight finish. Idle ones never keep Node running. */
    close(): void;
    #private;
}
/** @import { Labels } from './metrics' */
/** @typedef {string | Uint8Array | null | undefined} SessionId The cookie's value, if there is one. */
/** @typedef {Record<string, any>} Session Its variables. It is a Map if one's name is a number. */
/** @typedef {Readonly<Record<string, string | number | boolean | null | undefined>>} Ini */
/** @typedef {{ data: Buffer, flags: number }} Stored */
/**
 * @typedef {object} SessionOptions
 * @property {string} [previous] A path on which sessions may still lie.
 * @property {number} [timeout] The seconds to wait for a connection or a reply. 1 by default.
 * @property {import('node:tls').ConnectionOptions} [tls] With it, every connection has TLS.
 * @property {string} [username] For the servers that PHP's settings give no login.
 * @property {string} [password]
 */
/** A session's servers could not be reached or refused, or a change was not saved. */
export class SessionError extends Error {
}
/** Another request kept the session's lock, or an edit outlasted its own. */
export class SessionLockedError extends SessionError {
}
import { EventEmitter } from "events";
import type { Labels } from './metrics';
