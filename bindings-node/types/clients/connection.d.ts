/**
 * `missed` has the positions of the keys that had no value.
 */
export type Done = (outcome: number, replyOrError?: any, missed?: number[]) => void;
export type Request<T, B> = {
    bytes: B;
    about: T;
    done: Done;
    next?: Request<T, B>;
};
/**
 * @template T What a subclass keeps with each request.
 * @template [B=string | Buffer] What it writes.
 */
export class Connection<T, B = string | Buffer<ArrayBufferLike>> {
    /** @param {number} timeout In seconds. */
    constructor(timeout: number);
    isClosed: boolean;
    isReady: boolean;
    /** How many seconds longer than usual a reply may take. */
    extraTime: number;
    /** @type {Request<T, B> | undefined} */
    oldest: Request<T, B> | undefined;
    /** @param {Socket} socket It is still connecting. */
    adopt(socket: Socket): Socket;
    /** @param {B} bytes */
    write(bytes: B): void;
    /** Sends what has waited for the connection. */
    ready(): void;
    /** @param {B} bytes @param {T} about @param {Done} done */
    request(bytes: B, about: T, done: Done): void;
    /** Answers the oldest request. @param {number} outcome @param {unknown} reply */
    answer(outcome: number, reply: unknown): void;
    /** Closes the connection, and fails what is left on it. @param {NodeJS.ErrnoException} error */
    fail(error: NodeJS.ErrnoException): void;
    /** The same for a reason that says nothing of the server's health. @param {Error} error */
    refuse(error: Error): void;
    /** @param {string} what */
    garbled(what: string): void;
    /** Closes it once its requests are answered. */
    end(): void;
    /** @param {boolean} keeps */
    keepProcessAlive(keeps: boolean): void;
    /**
     * Finds out whether the server gives any answer, and closes the connection.
     * @param {B} bytes @param {T} about @param {Done} done
     */
    probeWith(bytes: B, about: T, done: Done): void;
    /**
     * Sends a request for each item, and is done with all their replies, or when one fails.
     * @template I
     * @param {I[]} items @param {(item: I, done: Done) => void} send @param {Done} done
     */
    requestEach<I>(items: I[], send: (item: I, done: Done) => void, done: Done): void;
    #private;
}
/** A probe reads this key, because proxies hang up on most other commands. */
export const PROBE_KEY: "anyring-probe";
/** @param {string} name */
export function addressOf(name: string): [host: string, port: number | null];
import type { Socket } from 'node:net';
