// Makes a memjs client place keys under a scheme. The client still makes each request and reads
// each reply.
'use strict';

const { entriesOf, wrongType } = require('../arguments');
const { attachRouter, optionsObject } = require('./attachment');
const {
  MemjsConnection,
  NOT_FOUND,
  OPCODES,
  OPCODE_AT,
  requestOf,
  withKey,
} = require('./memjs-connection');
const { carryValues, valuesFor } = require('./memjs-values');
const { constants, native } = require('./native');

/** @import { Attachment, CommonOptions } from './attachment' */
/** @import { Done } from './connection' */
/** @import { Reply, Server } from './memjs-connection' */
/** @import { ValueOptions } from './memjs-values' */
/** @import { Finish, Router, Send } from './router' */
/** @typedef {CommonOptions & ValueOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * The part of memjs 1.3 that this module touches.
 * @typedef {{ servers: Server[], options: Record<string, any> } & Record<string, any>} Client
 */
/** @typedef {(error: unknown, ...results: any[]) => void} Callback */

const { DONE, MEMCACHED_BINARY, READ, REFUSED } = constants;
const STOCK_FAILOVER_TIME = 60;
/** The effect of each opcode that memjs sends with a key. */
const EFFECTS = Object.entries({
  get: 0,
  set: 1,
  add: 2,
  replace: 3,
  delete: 4,
  incr: 5,
  decr: 6,
  append: 0x0e,
  prepend: 0x0f,
  touch: 0x1c,
}).reduce((all, [name, opcode]) => all.set(opcode, native.memcachedEffect(name)), new Map());

/** @param {Server} server */
const nameOf = ({ host, port }) => `${host}:${port}`;

/** memjs adds its defaults to the user's object, where they come after what the user set. @param {Client} client */
function deadTimeOf({ options }) {
  const names = Object.keys(options);
  const isGiven = names.indexOf('failoverTime') < names.indexOf('keepAliveDelay');
  return isGiven || options.failoverTime !== STOCK_FAILOVER_TIME ? options.failoverTime : undefined;
}

/**
 * What memjs is to find as a reply's value.
 * @param {Reply} reply @param {{ deserialize: Function }} [serializer]
 */
function valueOf({ header: { opcode }, val, extras }, serializer) {
  if (opcode === OPCODES.get && serializer) return serializer.deserialize(opcode, val, extras);
  if (opcode !== OPCODES.incr && opcode !== OPCODES.decr) return val;
  // memjs reads a counter in two halves, and would shift the upper one by 8 bits, not 32.
  return { readUInt32BE: (/** @type {number} */ at) => (at ? Number(val.readBigUInt64BE()) : 0) };
}

/** @param {Client} client @param {Router<MemjsConnection>} router */
function routeRequests(client, router) {
  // memjs would call the user's serializer where nothing could catch its error.
  const { serializer } = client.options;
  if (serializer) {
    client.serializer = {
      serialize: serializer.serialize.bind(serializer),
      deserialize: (/** @type {number} */ _opcode, /** @type {unknown} */ read) => read,
    };
  }

  let isPrepending = false;
  const prepend = client.prepend.bind(client);
  // memjs sends a prepend as an append.
  client.prepend = (/** @type {unknown[]} */ ...all) => {
    isPrepending = true;
    try {
      return prepend(...all);
    } finally {
      isPrepending = false;
    }
  };

  /** @param {string | Buffer} key @param {Buffer} request @param {number} _sequence @param {Callback} [callback] */
  client.perform = (key, request, _sequence, callback) => {
    if (isPrepending) request[OPCODE_AT] = OPCODES.prepend;
    const opcode = request[OPCODE_AT];
    /** @type {Send<MemjsConnection>} */
    const send = (connection, _parts, [stored], done, isTentative) => {
      /** @type {Done} */
      const noted = (outcome, reply) =>
        done(outcome, reply, reply.header?.status === NOT_FOUND ? [0] : []);
      connection.send(
        stored === key ? request : withKey(request, stored),
        isTentative ? noted : done,
      );
    };
    /** @type {Finish} */
    const finish = ([failure], replies) => {
      if (failure) return callback?.(failure.error, null);
      const reply = replies.at(-1);
      try {
        if (reply.header.status === 0) reply.val = valueOf(reply, serializer);
      } catch (error) {
        return callback?.(error, null);
      }
      callback?.(null, reply);
    };
    const effect = EFFECTS.get(opcode) ?? native.memcachedEffect('');
    if (effect === READ) router.read(key, send, finish);
    else router.run(effect, [key], [], send, finish);
  };

  /**
   * Sends one request to every server.
   * @param {string} command @param {Buffer} request
   * @param {(error: Error | undefined, name: string, replies: Reply[]) => void} each
   */
  function askAll(command, request, each) {
    /** @type {Send<MemjsConnection>} */
    const send = (connection, _parts, _keys, done) =>
      connection.send(request, (outcome, reply) => {
        const last = [reply].flat().at(-1);
        if (outcome !== DONE || !last.header.status) done(outcome, reply);
        else done(REFUSED, new Error(`the server refused ${command}: ${last.val}`));
      });
    const members = router.members();
    for (const [name, id] of members) {
      router.run(native.memcachedEffect(command), [], [id], send, ([failure], [replies]) => {
        each(failure?.error, name, replies);
      });
    }
    return members.size;
  }

  const flush = client.flush.bind(client);
  /** @param {Callback} [callback] */
  client.flush = (callback) => {
    // For a promise, memjs calls back into this function.
    if (!callback) return flush();
    /** @type {Record<string, true | Error>} */
    const results = {};
    const count = askAll('flush_all', requestOf(OPCODES.flush, ''), (error, name) => {
      results[name] = error ?? true;
      const all = Object.values(results);
      if (all.length === count) callback(all.find((result) => result !== true) ?? null, results);
    });
  };

  /** @param {string} key @param {Callback} [callback] */
  client.statsWithKey = (key, callback) => {
    askAll('stats', requestOf(OPCODES.stats, key), (error, name, replies) => {
      const pairs = replies?.slice(0, -1).map(({ key, val }) => [String(key), String(val)]);
      callback?.(error ?? null, name, error ? null : Object.fromEntries(pairs));
    });
  };

  // memcached does nothing on `quit` but close the connection.
  client.close = client.quit = () => router.close();
}

/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & { readonly anyring: Attachment }} The same client.
 */
function attach(client, scheme, options = {}) {
  const memjs = /** @type {Client} */ (client);
  if (typeof memjs?.perform !== 'function') throw wrongType('the client', 'a memjs Client', client);
  const { values, maxDecompressedBytes, ...common } = optionsObject(options);
  const codec = valuesFor(/** @type {any} */ (memjs), values, maxDecompressedBytes);
  /** Each server that has been listed, for its password and settings. */
  const models = new Map(memjs.servers.map((server) => [nameOf(server), server]));
  const [first] = memjs.servers;
  /** @param {string} list @returns {Server[]} */
  const create = (list) =>
    /** @type {any} */ (client.constructor).create(list, { ...first.options }).servers;

  const { router } = attachRouter(client, scheme, common, {
    members: memjs.servers.map((server) => ({ name: nameOf(server), weight: 1 })),
    settings: {
      protocol: MEMCACHED_BINARY,
      failover: memjs.options.failover,
      timeout: first?.options.timeout,
      deadTime: deadTimeOf(memjs),
    },
    read(servers, ring) {
      const known = new Map(ring.nodes.map(({ name, weight }) => [name, weight]));
      /** @type {Iterable<unknown[]>} */
      const entries = entriesOf(servers) ?? [servers].flat().map((list) => [list]);
      return Array.from(entries).flatMap(([list, weight]) =>
        // memjs would take an empty list for localhost.
        (list === '' ? [] : create(/** @type {string} */ (list))).map((server) => {
          const name = nameOf(server);
          if (server.password || !models.has(name)) models.set(name, server);
          return { name, weight: /** @type {number} */ (weight ?? known.get(name) ?? 1) };
        }),
      );
    },
    open: (name, timeout) =>
      new MemjsConnection(name, models.get(name) ?? create(name)[0], timeout),
    log: (line) => memjs.options.logger.log(line),
  });
  routeRequests(memjs, router);
  if (codec) carryValues(/** @type {any} */ (memjs), codec);
  return /** @type {any} */ (client);
}

module.exports = { attach };
