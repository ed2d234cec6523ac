// The addon's functions for an engine, and for the memcached client that is built on one.
'use strict';

const { addon } = require('../../addon');

/** @import { Handle } from '../../addon' */

/**
 * Times are in seconds.
 * @typedef {object} Settings
 * @property {number} protocol
 * @property {boolean} [failover]
 * @property {string} [prefix]
 * @property {number} [timeout]
 * @property {number} [connectTimeout]
 * @property {number} [idleTimeout]
 * @property {number} [maxConnections] To one server.
 * @property {number} [deadTime]
 * @property {number} [retryAttempts] How often a server may be found dead before it is down.
 * @property {number} [retryTime] How long it is left alone after each of those times.
 * @property {string} [username]
 * @property {string} [password]
 */

/**
 * @typedef {object} Native
 * @property {() => Record<string, number>} engineConstants
 * @property {(engine: Handle, page: Buffer, start: number, newPage: (size: number) => Buffer) => number} engineOrders
 * @property {(engine: Handle, connection: number) => void} engineOpened
 * @property {(engine: Handle, connection: number, bytes: Buffer, length: number) => void} engineReceived
 * @property {(engine: Handle, connection: number, isStalled: boolean) => void} engineStalled
 * @property {(engine: Handle, connection: number, errno: number, why: string) => void} engineFailed
 * @property {(engine: Handle) => void} engineTick
 * @property {(engine: Handle) => void} engineClose
 * @property {() => Record<string, number>} memcachedConstants
 * @property {(ring: Handle, settings: Settings) => Handle} memcachedNew
 * @property {(client: Handle, reader?: number) => Handle} memcachedEngine
 * @property {(client: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean) => void} memcachedSetServers
 * @property {(client: Handle, name: string, username: string, password: string) => void} memcachedSetLogin
 * @property {(client: Handle) => Handle} memcachedRouter
 * @property {(client: Handle) => Handle} memcachedRing
 * @property {(client: Handle) => number} memcachedVersion
 * @property {(client: Handle) => [id: number, name: string][]} memcachedMembers
 * @property {(client: Handle, server: number) => [boolean, number, number]} memcachedHealth
 * @property {(client: Handle, key: string) => string} memcachedStoredKey
 * @property {(client: Handle, key: Uint8Array, defaultPort: number) => [host: string, port: number | null] | null} memcachedAddressOf
 * @property {(engine: Handle, requests: Buffer, length: number, ids: Uint32Array, lastValue?: Uint8Array) => string[] | null} memcachedSubmit
 */

const native = /** @type {Native} */ (/** @type {unknown} */ (addon));
const constants = { ...native.engineConstants(), ...native.memcachedConstants() };

module.exports = { native, constants };
