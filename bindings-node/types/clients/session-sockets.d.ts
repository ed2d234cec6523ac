export type Event = [event: string, data?: Uint8Array, flags?: number];
/** The idle connections to a site's servers. */
export class Sockets {
    /** @param {Handle} sessions @param {tls.ConnectionOptions} tlsOptions @param {(name: string, isUp: boolean) => void} tell */
    constructor(sessions: Handle, tlsOptions: tls.ConnectionOptions, tell: (name: string, isUp: boolean) => void);
    isClosed: boolean;
    endpoints: [name: string, host: string, port: number, hasTls: boolean][];
    /**
     * Goes on until the call is over or needs the user, and gives that step and its item.
     * @param {Handle} call
     * @param {Event} [event]
     * @returns {Promise<[step: string, data: Buffer, flags: number]>}
     */
    run(call: Handle, event?: Event, inBackground?: boolean): Promise<[step: string, data: Buffer, flags: number]>;
    close(): void;
    #private;
}
import type { Handle } from '../addon';
import tls = require("node:tls");
