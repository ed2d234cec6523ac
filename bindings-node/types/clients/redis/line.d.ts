/**
 * One connection of a stock client's, with its timers and its reconnecting turned off.
 */
export type Session = {
    send: (trip: Trip) => void;
    close: () => void;
};
/**
 * What a session tells its line. Once it has been closed, it is not heard.
 */
export type Listener = {
    /**
     * A socket under TLS is not written to.
     */
    adopt: (socket: Socket, isWritten: boolean) => void;
    ready: () => void;
    /**
     * An error reply is an Error.
     */
    reply: (reply: unknown) => void;
    /**
     * Asks for a new connection, once this one's replies have come.
     */
    renew: () => void;
    fail: (error: Error, isReply: boolean) => void;
};
/**
 * How to reach one node. Times are in milliseconds, and are missing unless the user has set them.
 */
export type Dialer = {
    open: (listener: Listener) => Session;
    /**
     * Whether the stock client holds its writes until the turn ends.
     */
    waitsForTurn?: boolean | undefined;
    timeout?: number | undefined;
    connectTimeout?: number | undefined;
    /**
     * A number asks to connect again.
     */
    retryDelay?: ((attempts: number, cause: Error) => unknown) | undefined;
};
export type Owner = {
    /**
     * Gets the trips that are over.
     */
    take: (trips: Trip[], line: Line) => void;
    /**
     * Says when gathered commands are written.
     */
    schedule: (flush: () => void) => void;
};
export class Line {
    /** @param {Dialer} dialer @param {Owner} owner @param {number} timeout In milliseconds. */
    constructor(dialer: Dialer, owner: Owner, timeout: number, isProbe?: boolean);
    /** Whether it keeps no connection while it is idle. */
    isClosing: boolean;
    /** @type {Watch | undefined} */
    watch: Watch | undefined;
    get isIdle(): boolean;
    /** @param {Trip} trip */
    send(trip: Trip): void;
    /** @param {boolean} keeps */
    keepProcessAlive(keeps: boolean): void;
    /** Closes the connection once its trips are over. */
    end(): void;
    /** Fails every trip, for a reason that says nothing of the server. @param {Error} error */
    interrupt(error: Error): void;
    #private;
}
/** A trip that the dispatcher knows nothing of. @param {string} name */
export function ownTrip(name: string): Trip;
import { Trip } from "./job";
import type { Socket } from 'node:net';
import type { Watch } from './job';
