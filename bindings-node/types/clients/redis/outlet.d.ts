export class Outlet {
    /** @param {Socket} socket @param {(flush: () => void) => void} schedule */
    constructor(socket: Socket, schedule: (flush: () => void) => void);
    /** How many pieces have gone. Short writes do not count: they go even to a frozen server. */
    progress: number;
    #private;
}
import type { Socket } from 'node:net';
