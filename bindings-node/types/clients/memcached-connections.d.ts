/**
 * The part of memcached 2.2 that this module touches.
 */
export type Connections = {
    retries: number;
    failures: number;
    reconnect: number;
    idle: number;
    issues: Record<string, {
        failed: boolean;
    } | undefined>;
    connect: (server: string, callback: (error: unknown, socket?: Socket) => void) => void;
    connectionIssue: (error: unknown, socket: Socket) => void;
    makeCallback: (callback: unknown, error: Error) => void;
};
export type Socket = NetSocket & {
    serverAddress: string;
    tokens: string[];
    metaData: {
        callback: unknown;
        start: number;
    }[];
};
/** How often a command asks for a connection, as under those defaults. */
export const MAX_TRIES: number;
/** A read, because proxies hang up on most other commands. */
export const PROBE: "get anyring-probe\r\n";
/**
 * Whether a command found every connection busy or still opening, and so was never sent.
 * @param {unknown} error
 */
export function foundNoConnection(error: unknown): boolean;
/**
 * Whether the other end hung up on a command, which may or may not have run.
 * @param {unknown} error
 */
export function lostConnection(error: unknown): boolean;
/** @param {Connections} client */
export function watchConnections(client: Connections): void;
import type { Socket as NetSocket } from 'node:net';
