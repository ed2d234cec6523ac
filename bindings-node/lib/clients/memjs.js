// Makes a memjs client place keys under a scheme, and carry values as a PHP extension does.
'use strict';

const { wrongType } = require('../arguments');
const { carryValues, valuesFor } = require('./memjs-values');
const { MAX_KEY_BYTES, Pool, optionsObject } = require('./pool');

/** @import { ValueOptions } from './memjs-values' */
/** @import { PoolOptions } from './pool' */

/** @typedef {PoolOptions & ValueOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * The part of memjs 1.3 that this module touches.
 * @typedef {object} Client
 * @property {{ host: string, port: number, wakeupAt?: number }[]} servers
 * @property {{ failover?: boolean, serializer?: unknown }} options
 * @property {object} serializer
 * @property {(key: string) => object | null} server
 * @property {(key: string, request: Buffer, sequence: number, callback?: (error: unknown, reply: any) => void, retries?: number) => void} perform
 * @property {(key: string, callback?: GetCallback) => unknown} get
 */
/** @typedef {(error: unknown, value: any, flags: Buffer | null) => void} GetCallback */

// A request in the binary protocol is a header, the extras, the key and the value.
const HEADER_BYTES = 24;
const KEY_LENGTH_AT = 2;
const EXTRAS_LENGTH_AT = 4;
const BODY_LENGTH_AT = 8;
const NO_OP = Buffer.concat([Buffer.of(0x80, 0x0a)], HEADER_BYTES);

/** @param {Buffer} request @param {Buffer} key */
function withKey(request, key) {
  const start = HEADER_BYTES + request[EXTRAS_LENGTH_AT];
  const end = start + request.readUInt16BE(KEY_LENGTH_AT);
  const rewritten = Buffer.concat([request.subarray(0, start), key, request.subarray(end)]);
  rewritten.writeUInt16BE(key.length, KEY_LENGTH_AT);
  rewritten.writeUInt32BE(rewritten.length - HEADER_BYTES, BODY_LENGTH_AT);
  return rewritten;
}

/** @param {Client} client @param {string} scheme @param {PoolOptions} options */
function placeKeys(client, scheme, options) {
  const named = client.servers.map((server) => ({
    server,
    name: `${server.host}:${server.port}`,
    weight: 1,
    host: server.host,
    port: server.port,
    request: NO_OP,
    hasFailed: () => server.wakeupAt !== undefined && server.wakeupAt > Date.now(),
  }));
  const pool = new Pool(client, named, scheme, { failover: client.options.failover, ...options });
  const servers = new Map(named.map(({ name, server }) => [name, server]));
  // A copy, since the caller may have given the same object to other clients.
  client.options = { ...client.options, failover: pool.failover };
  client.server = (key) => servers.get(pool.current().get(key) ?? '') ?? null;

  const perform = client.perform.bind(client);
  client.perform = (key, request, sequence, callback, retries) => {
    const stored = pool.storedKey(key);
    const length = stored?.length ?? request.readUInt16BE(KEY_LENGTH_AT);
    // memcached hangs up on such a key, and the client would give up one server after another.
    if (length === 0 || length > MAX_KEY_BYTES) {
      const reason = `a key must have 1 to ${MAX_KEY_BYTES} bytes, not ${length}`;
      return callback?.(new RangeError(reason), null);
    }
    perform(key, stored ? withKey(request, stored) : request, sequence, callback, retries);
  };
}

/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T} The same client.
 */
function attach(client, scheme, options = {}) {
  const memjs = /** @type {Client} */ (client);
  if (typeof memjs?.perform !== 'function') throw wrongType('the client', 'a memjs Client', client);
  const { values, maxDecompressedBytes, ...poolOptions } = optionsObject(options);
  const codec = valuesFor(memjs, values, maxDecompressedBytes);
  placeKeys(memjs, scheme, poolOptions);
  if (codec) carryValues(memjs, codec);
  return client;
}

module.exports = { attach };
