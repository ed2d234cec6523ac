export type Call = {
    settle(replies: Replies): void;
};
export type Change = {
    name: string;
    isUp: boolean;
    line: string;
    cause?: Error;
};
export type DriverOptions = {
    /**
     * For every server, if `needsTls`. Else for those whose names ask for TLS.
     */
    tls?: ConnectionOptions | undefined;
    needsTls?: boolean | undefined;
    /**
     * The milliseconds after which TCP checks an idle connection.
     */
    keepAlive?: number | undefined;
    /**
     * Submits the calls that have been kept back.
     */
    beforeTurn?: (() => void) | undefined;
    onChange: (change: Change) => void;
};
export class Driver {
    /** @param {Handle} engine It must run its own repairs. @param {DriverOptions} options */
    constructor(engine: Handle, options: DriverOptions);
    /** Waits for a call that has been submitted. Follow it with `schedule`. @param {number} id @param {Call} call */
    expect(id: number, call: Call): void;
    /** Takes the engine's orders at the end of this turn of the event loop, so that its calls leave together. */
    schedule(): void;
    /** Runs a user's function on a later turn, so that a loop of failing calls starves nothing. @param {() => void} tell */
    defer(tell: () => void): void;
    /** Lets time pass, once the sockets have been read. Call it too after a change of servers. */
    tick(): void;
    /** Closes each connection once it is idle. A later call opens others. */
    close(): void;
    #private;
}
import { Replies } from "./replies";
import type { ConnectionOptions } from 'node:tls';
import type { Handle } from '../../addon';
