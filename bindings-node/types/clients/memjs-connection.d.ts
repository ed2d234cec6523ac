/**
 * The part of memjs's Server that this module touches.
 */
export type Server = {
    host: string;
    port: number | string;
    username?: string | undefined;
    password?: string | undefined;
    options: Record<string, any>;
    _socket: import("node:net").Socket;
    responseBuffer: Buffer;
    sock: (sasl: boolean, go: () => void) => void;
    responseHandler: (chunk: Buffer) => void;
    respond: (reply: Reply) => void;
    error: (error: Error | string) => void;
};
export type Reply = {
    header: {
        magic: number;
        opcode: number;
        status: number;
        opaque: number;
        totalBodyLength: number;
    };
    key: Buffer;
    extras: Buffer;
    val: Buffer;
};
/** @extends {Connection<Reply[] | undefined>} The replies so far, for a request that gets many. */
export class MemjsConnection extends Connection<Reply[] | undefined, string | Buffer<ArrayBufferLike>> {
    /** @param {string} name @param {Server} model @param {number} timeout */
    constructor(name: string, model: Server, timeout: number);
    /** @param {Buffer} request @param {Done} done */
    send(request: Buffer, done: Done): void;
    /** @param {Done} done */
    probe(done: Done): void;
    /** @param {StoredKey[]} keys @param {Done} done */
    invalidate(keys: StoredKey[], done: Done): void;
    /** @param {StoredKey[][]} commands @param {Done} done */
    exchange(commands: StoredKey[][], done: Done): void;
    #private;
}
export const NOT_FOUND: 1;
export namespace OPCODES {
    export let get: number;
    let _delete: number;
    export { _delete as delete };
    export let incr: number;
    export let decr: number;
    export let flush: number;
    export let prepend: number;
    export let stats: number;
}
export const OPCODE_AT: number;
/** @param {number} opcode @param {StoredKey} key */
export function requestOf(opcode: number, key: StoredKey): Buffer<ArrayBufferLike>;
/** @param {Buffer} request @param {StoredKey} stored */
export function withKey(request: Buffer, stored: StoredKey): Buffer<ArrayBufferLike>;
import { Connection } from "./connection";
import type { Done } from './connection';
import type { StoredKey } from './native';
