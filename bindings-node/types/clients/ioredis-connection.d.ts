export type Words = (string | Buffer)[];
/** @extends {Connection<undefined, Words[]>} */
export class IoredisConnection extends Connection<undefined, Words[]> {
    /** @param {Redis} model Its settings are copied. @param {number} timeout */
    constructor(model: Redis, timeout: number);
    /** What ioredis needs in order to give a reply its usual shape. */
    get replyContext(): import("ioredis/built/DataHandler").Condition | undefined;
    /**
     * Its reply is a list with each command's, in which an error reply is an Error.
     * @param {Words[]} commands @param {Done} done
     */
    send(commands: Words[], done: Done): void;
    /** @param {Done} done */
    probe(done: Done): void;
    /** @param {StoredKey[]} keys @param {Done} done */
    invalidate(keys: StoredKey[], done: Done): void;
    /** @param {Words[]} commands @param {Done} done */
    exchange(commands: Words[], done: Done): void;
    #private;
}
import { Connection } from "./connection";
import type { Done } from './connection';
import type { StoredKey } from './native';
import type { Redis } from 'ioredis';
