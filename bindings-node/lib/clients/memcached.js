// Makes a client of the npm package memcached place keys under a scheme. The client still writes
// each command and reads each value.
'use strict';

const { addon } = require('../addon');
const { entriesOf, wrongType } = require('../arguments');
const { attachRouter, optionsObject } = require('./attachment');
const { MemcachedConnection } = require('./memcached-connection');
const { constants, native } = require('./native');

/** @import { Attachment, CommonOptions } from './attachment' */
/** @import { Done } from './connection' */
/** @import { Reply, Value } from './memcached-connection' */
/** @import { StoredKey } from './native' */
/** @import { Finish, Router, Send } from './router' */
/** @typedef {CommonOptions & Readonly<Record<string, unknown>>} AttachOptions */

/**
 * The part of memcached 2.2 that this module touches. Its settings are fields too.
 * @typedef {object} Internals
 * @property {string[]} servers
 * @property {string} namespace
 * @property {{ servers?: { string: string, weight: number, vnodes: number }[] }} HashRing
 * @property {(socket: object) => void} rawDataReceived
 */
/** @typedef {Internals & Record<string, any>} Client */
/** @typedef {(error: unknown, result?: any) => void} Callback */
/** @typedef {{ type: string, command: string, key?: string, callback?: Callback, validate?: [string, Function][] } & Record<string, any>} Query */

const { DONE, MEMCACHED, READ, REFUSED } = constants;
/** The package's own defaults. They wait far too long, and count as not given. */
const DEFAULTS = { timeout: 5000, retry: 30_000, reconnect: 18_000_000 };

/** @param {Client} client @param {AttachOptions} options */
function refuseSettings(client, options) {
  const keepsItsPlace = 'a dead server keeps its place, and the scheme says where its keys go';
  /** @type {[string, unknown, string][]} */
  const settings = [
    ['remove', client.remove, keepsItsPlace],
    ['failOverServers', client.failOverServers?.length, keepsItsPlace],
    ['redundancy', client.redundancy, 'this client never writes copies'],
    ['algorithm', client.algorithm !== 'md5', 'the scheme chooses the hash'],
    ['compatibility', client.compatibility !== 'ketama', 'the scheme chooses the points'],
    ['values', options.values, 'this client cannot carry bytes. Use anyring/memjs'],
  ];
  for (const [name, isSet, reason] of settings) {
    if (isSet) throw new RangeError(`the option ${name} cannot be honoured: ${reason}`);
  }
}

/** @param {Client} client */
function membersOf({ servers, HashRing }) {
  if (HashRing.servers?.some(({ vnodes }) => vnodes)) {
    throw new RangeError('the option vnodes cannot be honoured: give weights instead');
  }
  const weights = new Map(HashRing.servers?.map(({ string, weight }) => [string, weight]));
  return servers.map((name) => ({ name, weight: weights.get(name) ?? 1 }));
}

/**
 * Has the client read one whole reply. It throws on some values, which here fails only the command.
 * @param {Client} client @param {Query} query @param {string[]} lines @param {string} [server]
 * @returns {[error: unknown, result?: unknown]}
 */
function parse(client, query, lines, server) {
  const [first] = lines;
  /** @type {[unknown, unknown?] | undefined} */
  let answer;
  /** The client empties a list as soon as this returns. @type {Callback} */
  const callback = (error, result) =>
    void (answer = [error, Array.isArray(result) ? [...result] : result]);
  const metaData = [{ type: query.type, callback }];
  const { activeQueries } = client;
  try {
    client.rawDataReceived({ bufferArray: lines, metaData, serverAddress: server });
  } catch (error) {
    answer = [error];
  }
  client.activeQueries = activeQueries;
  return answer ?? [new Error(`the client cannot read the reply ${JSON.stringify(first)}`)];
}

/** @param {Client} client @param {Query} query @param {Value} value @returns {[unknown, unknown?]} */
function parseValue(client, query, { header, key, flags, data }) {
  const reason = addon.npmMemcachedObstacle(data, flags);
  if (reason) return [new Error(`cannot read the key ${key}: ${reason}. Use anyring/memjs`)];
  return parse(client, query, [header, data.toString(), 'END']);
}

/** @param {StoredKey[]} keys @param {Done} done */
function areText(keys, done) {
  const cut = keys.find((key) => typeof key !== 'string');
  const reason = `PHP cuts the key ${cut} inside a character, and this client sends text`;
  if (cut) done(REFUSED, new RangeError(reason));
  return !cut;
}

/** The client's own check would also shorten a long key, and only in some commands. @param {Query} query */
function argumentError(query) {
  for (const [name, type] of query.validate ?? []) {
    const isChecked = name !== 'key' && name !== 'callback';
    if (isChecked && query[name]?.constructor !== type) {
      return new Error(`Argument "${name}" is not a valid ${type.name}.`);
    }
  }
  return undefined;
}

/** @param {Client} client @param {Router<MemcachedConnection>} router */
function routeCommands(client, router) {
  /** @param {Callback | undefined} callback @returns {Callback | undefined} None if the queue is full. */
  function counted(callback) {
    if (client.maxQueueSize > 0 && client.activeQueries >= client.maxQueueSize) {
      return void callback?.call(client, 'over queue limit', null);
    }
    client.activeQueries++;
    return (error, result) => {
      client.activeQueries--;
      callback?.call(client, error, result);
    };
  }

  /** @param {() => Query} compile @param {string} [server] For a command that has no key. */
  client.command = (compile, server) => {
    const query = compile();
    const { type, key: whole = '' } = query;
    const wrong = argumentError(query);
    const callback = wrong ? query.callback?.(wrong) : counted(query.callback);
    if (wrong || !callback) return;
    const [command] = type.split(' ');
    const effect = command === 'get' ? READ : native.memcachedEffect(command);
    const rest = query.command.slice(type.length + 1 + whole.length);

    /** @type {Send<MemcachedConnection>} */
    const send = (connection, _parts, keys, done, isTentative) => {
      const text = keys.length ? `${type} ${keys[0]}${rest}` : query.command;
      /** @type {Done} */
      const noted = (outcome, reply) => done(outcome, reply, reply.values?.length ? [] : [0]);
      if (areText(keys, done)) connection.send(command, text, keys[0], isTentative ? noted : done);
    };
    /** @type {Finish} */
    const finish = ([failure], replies) => {
      if (failure) return callback(failure.error);
      const reply = /** @type {Reply} */ (replies.at(-1));
      const [value] = reply.values;
      callback(
        ...(value ? parseValue(client, query, value) : parse(client, query, reply.lines, server)),
      );
    };
    const key = whole.slice(client.namespace.length);
    if (server) {
      const id = router.members().get(server);
      if (id === undefined)
        callback(new RangeError(`${server} is not one of the client's servers`));
      else router.run(effect, [], [id], send, finish);
    } else if (effect === READ) router.read(key, send, finish);
    else router.run(effect, [key], [], send, finish);
  };

  /** @param {unknown[]} given @param {Callback} [answer] */
  client.getMulti = (given, answer) => {
    const [keys, callback] = [given.map(String), counted(answer)];
    if (!callback) return;
    const query = { type: 'get', command: '' };
    /** @type {Send<MemcachedConnection>} */
    const send = (connection, parts, stored, done, isTentative) => {
      if (!areText(stored, done)) return;
      connection.send('get', `get ${stored.join(' ')}`, new Set(stored), (outcome, reply) => {
        if (outcome !== DONE) return done(outcome, reply);
        const byKey = new Map(reply.values.map((/** @type {Value} */ value) => [value.key, value]));
        const values = stored.map((key) => byKey.get(key));
        done(
          DONE,
          { parts, values },
          isTentative ? values.flatMap((value, at) => (value ? [] : at)) : [],
        );
      });
    };
    router.run(READ, keys, [], send, (failures, replies) => {
      /** @type {Set<unknown>} */
      const errors = new Set(failures.map(({ error }) => error));
      /** @type {[string, unknown][]} */
      const found = [];
      for (const { parts, values } of replies) {
        for (const [at, value] of values.entries()) {
          const [error, result] = value ? parseValue(client, query, value) : [];
          if (error) errors.add(error);
          else if (value) found.push([keys[parts[at]], result]);
        }
      }
      callback(errors.size ? [...errors] : undefined, Object.fromEntries(found));
    });
  };

  client.end = () => router.close();
  Object.defineProperty(client, 'servers', { get: () => [...router.members().keys()] });
}

/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & { readonly anyring: Attachment }} The same client.
 */
function attach(client, scheme, options = {}) {
  const memcached = /** @type {Client} */ (client);
  if (!memcached?.HashRing) throw wrongType('the client', 'a Memcached', client);
  const given = optionsObject(options);
  refuseSettings(memcached, given);
  /** @param {keyof DEFAULTS} name */
  const seconds = (name) =>
    memcached[name] === DEFAULTS[name] ? undefined : memcached[name] / 1000;
  const Stock = /** @type {new (servers: unknown) => Client} */ (client.constructor);

  const { router, attachment } = attachRouter(client, scheme, given, {
    members: membersOf(memcached),
    settings: {
      protocol: MEMCACHED,
      prefix: memcached.namespace,
      timeout: seconds('timeout'),
      deadTime: seconds('retry') ?? seconds('reconnect'),
    },
    read(servers) {
      const entries = entriesOf(servers);
      const weights = entries && Array.from(entries);
      // The client would take an empty list for localhost.
      if (!(weights ?? /** @type {string} */ (servers))?.length) return [];
      return membersOf(new Stock(weights ? Object.fromEntries(weights) : servers));
    },
    open: (name, timeout) => new MemcachedConnection(name, timeout, memcached.idle),
    log: (line) => console.warn(line),
  });
  routeCommands(memcached, router);
  attachment.on('down', (server, cause) => {
    memcached.emit('issue', { server, messages: [String(cause)] });
  });
  attachment.on('up', (server) => memcached.emit('reconnect', { server, messages: [] }));
  return /** @type {any} */ (client);
}

module.exports = { attach };
