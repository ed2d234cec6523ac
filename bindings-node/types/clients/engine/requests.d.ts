export type Bytes = string | Uint8Array;
/**
 * `fail` is for one that was never sent.
 */
export type Request = Call & {
    fail(error: unknown): void;
};
export class Requests {
    /** @param {Handle} engine @param {DriverOptions} options @param {Handle} client Names a trace's server. */
    constructor(engine: Handle, options: DriverOptions, client: Handle);
    driver: Driver;
    /** @type {Follower | undefined} */
    follower: Follower | undefined;
    /**
     * A command for one key, with no value.
     * @param {Request} request @param {number} verb @param {unknown} key @param {number} [expiry]
     * @param {number | bigint} [amount] @param {number | bigint} [initial]
     */
    one(request: Request, verb: number, key: unknown, expiry?: number, amount?: number | bigint, initial?: number | bigint): void;
    /** @param {Request} request @param {number} verb @param {readonly unknown[]} keys */
    many(request: Request, verb: number, keys: readonly unknown[]): void;
    /**
     * @param {Request} request @param {number} verb @param {unknown} key @param {Bytes} value
     * @param {number} flags @param {number} expiry @param {number | bigint} [token]
     */
    store(request: Request, verb: number, key: unknown, value: Bytes, flags: number, expiry: number, token?: number | bigint): void;
    /** A command for every server. @param {Request} request @param {number} verb @param {string} argument */
    everywhere(request: Request, verb: number, argument: string): void;
    /** Tells a request of an error in its arguments. @param {Request} request @param {unknown} error */
    refuse(request: Request, error: unknown): void;
    /** Gives the engine the requests so far. @param {Uint8Array} [lastValue] That of the last one. */
    submit(lastValue?: Uint8Array): void;
    #private;
}
/**
 * An expiry in whole seconds. A fraction is rounded away from 0, which would mean never.
 * @param {string} what @param {unknown} given
 */
export function seconds(what: string, given: unknown): number;
/** An amount or a token. @param {string} what @param {unknown} given */
export function unsigned(what: string, given: unknown): number | bigint;
import type { Call } from './driver';
import { Driver } from "./driver";
import type { Follower } from '../following/follower';
import type { Handle } from '../../addon';
import type { DriverOptions } from './driver';
