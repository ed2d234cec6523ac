// The addon's functions for client adapters. anyring.h documents each of them.
'use strict';

const { addon } = require('../addon');

/** @import { Handle } from '../addon' */
/** @typedef {string | Buffer} StoredKey It is text if it is UTF-8. */
/** @typedef {{ protocol: number, failover?: boolean, prefix?: string, hashTag?: string, timeout?: number, deadTime?: number }} Settings */
/** @typedef {[action: number, server: number, parts: number[], keys: any[], isTentative: boolean, delay: number]} Step */

/**
 * @typedef {object} Native
 * @property {() => Record<string, number>} routerConstants
 * @property {(ring: Handle, adapt: boolean, settings: Settings) => Handle} routerNew
 * @property {(router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void} routerSetServers
 * @property {(router: Handle) => Handle} routerRing
 * @property {(router: Handle) => number} routerVersion
 * @property {(router: Handle, ofProbe: boolean) => number} routerTimeout
 * @property {(router: Handle) => number[]} routerMembers
 * @property {(router: Handle, server: number, masked: boolean) => string} routerName
 * @property {(router: Handle, server: number) => [boolean, number, number]} routerHealth
 * @property {(router: Handle, key: string | Uint8Array) => number | [number, StoredKey] | null} routerRoute
 * @property {(router: Handle) => [event: number, server: number] | null} routerNextEvent
 * @property {(router: Handle, server: number) => number | null} routerRepairDelay
 * @property {(router: Handle, atomic: boolean, blocks: boolean) => Handle} callNew
 * @property {(call: Handle, effect: number, keys: (string | Uint8Array)[], together: boolean, servers: number[]) => void} callAdd
 * @property {(router: Handle, server: number) => Handle} callNewRepair
 * @property {(call: Handle, server: number) => void} callResume
 * @property {(call: Handle, now: number) => Step | null} callNext
 * @property {(call: Handle, server: number, positions: number[]) => void} callMissed
 * @property {(call: Handle, server: number, replies: StoredKey[]) => boolean} callAnswer
 * @property {(call: Handle, server: number, outcome: number, now: number) => void} callReport
 * @property {(call: Handle) => [part: number, reason: number, server: number | null][]} callFailures
 * @property {(call: Handle, part: number) => string} callMessage
 * @property {(name: string, defaultPort: number) => [host: string, port: number | null]} address
 * @property {(name: string) => string} redisEndpointJson
 * @property {(command: string) => number} memcachedEffect
 * @property {(command: string, line: string) => number} memcachedReplyLine
 * @property {(words: StoredKey[], isCache: boolean, info: StoredKey[]) => [number, number, number, number, number[], number, number, boolean, boolean, string]} redisPlan
 */

const native = /** @type {Native} */ (/** @type {unknown} */ (addon));
const constants = native.routerConstants();

module.exports = { native, constants };
