export type Done = (outcome: number, replyOrError?: any) => void;
export type Request<T> = {
    bytes: string | Buffer;
    about: T;
    done: Done;
    next?: Request<T>;
};
/** @template T What a subclass keeps with each request. */
export class Connection<T> {
    /** @param {Socket} socket It is still connecting. @param {number} timeout In seconds. */
    constructor(socket: Socket, timeout: number);
    isClosed: boolean;
    /** @type {Request<T> | undefined} */
    oldest: Request<T> | undefined;
    /** Sends what has waited for the connection. */
    ready(): void;
    /** @param {string | Buffer} bytes @param {T} about @param {Done} done */
    request(bytes: string | Buffer, about: T, done: Done): void;
    /** Answers the oldest request. @param {number} outcome @param {unknown} reply */
    answer(outcome: number, reply: unknown): void;
    /** Closes the connection, and fails what is left on it. @param {NodeJS.ErrnoException} error */
    fail(error: NodeJS.ErrnoException): void;
    /** @param {string} what */
    garbled(what: string): void;
    /** Closes it once its requests are answered. */
    end(): void;
    /** @param {boolean} keeps */
    keepProcessAlive(keeps: boolean): void;
    /**
     * Finds out whether the server gives any answer, and closes the connection.
     * @param {string | Buffer} bytes @param {T} about @param {Done} done
     */
    probeWith(bytes: string | Buffer, about: T, done: Done): void;
    /**
     * Sends a request for each key, and is done when all are, or when one fails.
     * @param {StoredKey[]} keys @param {(key: StoredKey, done: Done) => void} send @param {Done} done
     */
    requestEach(keys: StoredKey[], send: (key: StoredKey, done: Done) => void, done: Done): void;
    #private;
}
/** A probe reads this key, because proxies hang up on most other commands. */
export const PROBE_KEY: "anyring-probe";
/** @param {string} name */
export function addressOf(name: string): [host: string, port: number | null];
import type { StoredKey } from './native';
import type { Socket } from 'node:net';
