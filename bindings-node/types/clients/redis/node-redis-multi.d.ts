export type Held = NodeRedisOrder & {
    resolve: (reply: unknown) => void;
    reject: (error: unknown) => void;
};
export type Hold = (call: () => Promise<unknown>) => [Held | undefined, Promise<unknown>];
/** @import { Driver } from './driver' */
/** @import { NodeRedisOrder } from './node-redis-session' */
/** @typedef {NodeRedisOrder & { resolve: (reply: unknown) => void, reject: (error: unknown) => void }} Held */
/** @typedef {(call: () => Promise<unknown>) => [Held | undefined, Promise<unknown>]} Hold */
/**
 * @param {any} client @param {Driver} driver @param {Hold} hold
 * @param {Map<string, string>} scripts Each defined script, by its SHA-1.
 */
export function newMulti(client: any, driver: Driver, hold: Hold, scripts: Map<string, string>): object;
import type { NodeRedisOrder } from './node-redis-session';
import type { Driver } from './driver';
