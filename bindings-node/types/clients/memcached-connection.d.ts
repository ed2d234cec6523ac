export type Value = {
    header: string;
    key: string;
    flags: number;
    data: Buffer;
};
export type Reply = {
    command: string;
    asked?: Set<StoredKey> | StoredKey;
    values: Value[];
    lines: string[];
};
/** @extends {Connection<Reply>} */
export class MemcachedConnection extends Connection<Reply, string | Buffer<ArrayBufferLike>> {
    /** @param {string} name @param {number} timeout @param {number} idle In milliseconds. */
    constructor(name: string, timeout: number, idle: number);
    /**
     * @param {string} command Its name. @param {string} text All of it.
     * @param {Reply['asked']} asked The keys whose values may come back. @param {Done} done
     */
    send(command: string, text: string, asked: Reply["asked"], done: Done): void;
    /** @param {Done} done */
    probe(done: Done): void;
    /** @param {StoredKey[]} keys @param {Done} done */
    invalidate(keys: StoredKey[], done: Done): void;
    /** @param {StoredKey[][]} commands @param {Done} done */
    exchange(commands: StoredKey[][], done: Done): void;
    #private;
}
import type { StoredKey } from './native';
import { Connection } from "./connection";
import type { Done } from './connection';
