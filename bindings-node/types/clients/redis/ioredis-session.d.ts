export type Own = {
    command: Command;
    /**
     * The command's, which has another while it is sent.
     */
    resolve: (reply: unknown) => void;
    reject: (error: Error) => void;
    /**
     * The last that took the command itself.
     */
    trip?: Trip | undefined;
};
export type IoredisOrder = Order & Own;
/** @param {Redis} model @returns {Dialer} */
export function dialerOf(model: Redis): Dialer;
/** @type {WeakSet<Error>} The error replies after which `reconnectOnError` wants another try. */
export const resends: WeakSet<Error>;
import { Command } from "ioredis";
import type { Trip } from './job';
import type { Order } from './job';
import { Redis } from "ioredis";
import type { Dialer } from './line';
