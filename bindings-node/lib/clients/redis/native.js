// The addon's functions for the Redis clients. anyring.h documents each of them.
'use strict';

const { performance } = require('node:perf_hooks');

const { addon } = require('../../addon');

/** @import { Handle } from '../../addon' */
/** @typedef {(string | Buffer)[]} Words */
/** @typedef {number | string | number[]} Word A position in the caller's command, text, or bytes. */
/**
 * A `blockTime` of null is for ever.
 * @typedef {[server: number, own: Word[][], shares: [command: number, words: Word[]][], firstSlot: number, isProbe: boolean, isTransaction: boolean, isWatched: boolean, peeks: boolean, blockTime: number | null, delay: number]} Step
 */
/** @typedef {number | [recipe: number, slots: number[], positions: number[], server: number | null, text: string]} Reply */
/** @typedef {[steps: Step[], replies: Reply[] | null, hasFailed: boolean, woken: number[]]} Progress */

/**
 * @typedef {object} Native
 * @property {() => Record<string, number>} dispatchConstants
 * @property {(router: Handle) => Handle} dispatcherNew
 * @property {(dispatcher: Handle, ticket: number, commands: Words[], manner: number, watched: Buffer | undefined, now: number) => number | null} dispatcherSubmit
 * @property {(dispatcher: Handle, ticket: number, name: string, argument: string | Buffer, now: number) => number | null} dispatcherSubmitPair
 * @property {(dispatcher: Handle, ticket: number, server: number) => void} dispatcherSubmitRepair
 * @property {(dispatcher: Handle, ticket: number, server: number, now: number, length: number) => boolean} dispatcherFinish
 * @property {(dispatcher: Handle, ticket: number, server: number, sizes: Float64Array, count: number) => void} dispatcherMeasure
 * @property {(dispatcher: Handle, ticket: number, server: number, outcome: number, told: Words, now: number) => boolean} dispatcherReport
 * @property {(dispatcher: Handle, ticket: number, now: number) => string} dispatcherAdvance A `Progress`, as JSON.
 * @property {(name: string) => string} redisEndpointJson
 * @property {(name: string) => string} redisUrlSettingsJson
 * @property {(ring: Handle, adapt: boolean, settings: object) => Handle} routerNew
 * @property {(router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void} routerSetServers
 * @property {(router: Handle) => Handle} routerRing
 * @property {(router: Handle) => number} routerVersion
 * @property {(router: Handle, ofProbe: boolean) => number} routerTimeout
 * @property {(router: Handle) => number[]} routerMembers
 * @property {(router: Handle, server: number, masked: boolean) => string} routerName
 * @property {(router: Handle, server: number) => [boolean, number, number]} routerHealth
 * @property {(router: Handle) => [event: number, server: number] | null} routerNextEvent
 * @property {(router: Handle, server: number) => number | null} routerRepairDelay
 * @property {(router: Handle, key: Buffer, now: number) => number} routerPlace
 */

const native = /** @type {Native} */ (/** @type {unknown} */ (addon));
const constants = native.dispatchConstants();

/** In seconds. */
const now = () => performance.now() / 1000;

module.exports = { constants, native, now };
