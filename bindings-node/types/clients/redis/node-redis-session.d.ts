/**
 * node-redis's, whose types differ between its releases.
 */
export type Options = Record<string, any>;
export type NodeRedisOrder = Order & {
    options: Options | undefined;
    isSent: boolean;
};
/**
 * @param {Options} options
 * @param {() => Promise<Options>} [locate] Gives the address each time, as a Sentinel does.
 * @returns {Dialer}
 */
export function dialerOf(options: Options, locate?: () => Promise<Options>): Dialer;
import type { Order } from './job';
import type { Dialer } from './line';
