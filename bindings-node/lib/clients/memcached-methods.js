// npm memcached's methods, with its arguments, its results and its way of storing values.
'use strict';

const { wrongType } = require('../arguments');
const { readAll } = require('./attachment');
const { constants } = require('./engine/native');
const { seconds, unsigned } = require('./engine/requests');
const { readDump, readItems, readSlabs, readStats, readVersion } = require('./memcached-stats');
const { cannotJoin } = require('./value-options');

/** @import { Client } from './engine/client' */
/** @import { Replies } from './engine/replies' */
/** @import { Format } from './value-options' */

/**
 * Its settings are fields too.
 * @typedef {{ servers: string[], HashRing: { servers?: { string: string, weight: number, vnodes: number }[] } } & Record<string, any>} Memcached
 */
/** @typedef {(error: unknown, result?: any) => void} Callback */
/** @typedef {(replies: Replies, call: Call) => unknown} Read Gives the result. It throws an error, or leaves one in the call. */

const { ADD, APPEND, CAS, DECR, DELETE, INCR, PREPEND, REPLACE, SET, TOUCH } = constants;
const { FLUSH_ALL, GAT, GATS, GET, GETS, STATS, VERSION } = constants;
const { DONE, FAILED, MISSING, NOT_STORED, REFUSED } = constants;
const FLAGS = { text: 0, json: 2, binary: 4, number: 8 };
const STOCK_MAX_KEY_SIZE = 250;

class Call {
  /** @type {unknown} An error that comes with a result. */
  error;

  /** @param {Memcached} memcached @param {Read} read @param {any} key @param {Callback} [callback] */
  constructor(memcached, read, key, callback) {
    if (callback && typeof callback !== 'function') {
      throw wrongType('the callback', 'a function', callback);
    }
    this.memcached = memcached;
    this.read = read;
    this.key = key;
    this.callback = callback;
    memcached.activeQueries++;
  }

  /** @param {Replies} replies */
  settle(replies) {
    let result;
    try {
      result = this.read(replies, this);
    } catch (error) {
      this.error = error;
    }
    this.end(this.error, result);
  }

  /** @param {unknown} error */
  fail(error) {
    if (Array.isArray(this.key)) this.end([error], {});
    else this.end(error, undefined);
  }

  /** @param {unknown} error @param {unknown} result */
  end(error, result) {
    this.memcached.activeQueries--;
    this.callback?.call(this.memcached, error, result);
  }
}

/** The error for a reply that is no result. @param {Replies} replies @param {string} [key] */
function errorOf(replies, key) {
  if (replies.result === FAILED) return replies.failure();
  // The client leaves out the kind of error that a server's words start with.
  if (replies.result === REFUSED) return new Error(replies.text().replace(/^[A-Z_]+ /, ''));
  const advice = 'Set the option values, or use anyring/memjs';
  return new Error(`cannot read the key ${key}: ${replies.text()}. ${advice}`);
}

/** The client takes anything for a key, as its text. @param {Memcached} memcached */
function keyReader(memcached) {
  /** @param {unknown} given */
  return (given) => {
    const key = String(given);
    const { maxKeySize, namespace } = memcached;
    if (maxKeySize < STOCK_MAX_KEY_SIZE && namespace.length + key.length > maxKeySize) {
      throw new RangeError(`the key is longer than maxKeySize, which is ${maxKeySize}`);
    }
    return key;
  };
}

/** Reads a reply that is no miss. @param {Format | undefined} format */
function valueReader(format) {
  /** @param {Replies} replies @param {string} key */
  return (replies, key) => {
    if (replies.result !== DONE) throw errorOf(replies, key);
    const { flags } = replies;
    if (format) return format.deserialize(key, replies.data(), flags);
    const stored = replies.text();
    const text = stored.includes('\\') ? stored.replace(/\\([\r\n])/g, '$1') : stored;
    if (flags === FLAGS.json) return JSON.parse(text);
    if (flags === FLAGS.binary) return Buffer.from(text, 'latin1');
    return flags === FLAGS.number ? Number(text) : text;
  };
}

/** A value as the client stores it. @param {unknown} value @returns {{ data: string, flags: number }} */
function serialize(value) {
  /** @param {string} text */
  const escaped = (text) =>
    text.includes('\n') || text.includes('\r') ? text.replace(/[\r\n]/g, '\\$&') : text;
  if (typeof value === 'string') return { data: escaped(value), flags: FLAGS.text };
  if (typeof value === 'number') return { data: String(value), flags: FLAGS.number };
  if (Buffer.isBuffer(value))
    return { data: escaped(value.toString('latin1')), flags: FLAGS.binary };
  const data = JSON.stringify(value);
  if (data === undefined) throw wrongType('the value', 'one that JSON can hold', value);
  return { data, flags: FLAGS.json };
}

/** @type {Read} */
function readSuccess(replies, call) {
  const { result } = replies;
  if (result === FAILED) throw replies.failure();
  if (result === REFUSED) call.error = errorOf(replies);
  if (result === NOT_STORED) {
    call.error = Object.assign(new Error('Item is not stored'), { notStored: true });
  }
  return result === DONE;
}

/** @type {Read} */
const readCounter = (replies, call) => readSuccess(replies, call) && replies.number;

/** @param {Memcached} memcached @param {Client} client @param {Format | undefined} format */
function methodsOf(memcached, client, format) {
  const { requests } = client;
  const [keyOf, valueOf] = [keyReader(memcached), valueReader(format)];

  /** @type {Read} */
  const readValue = (replies, { key }) =>
    replies.result === MISSING ? undefined : valueOf(replies, key);
  /** @type {Read} */
  const readWithToken = (replies, { key }) =>
    replies.result === MISSING
      ? undefined
      : { [client.storedKey(String(key))]: valueOf(replies, key), cas: replies.token() };
  /** @type {Read} */
  const readValues = (replies, call) => {
    /** @type {Record<string, unknown>} With no prototype as yet, so that `__proto__` is a key too. */
    const found = Object.create(null);
    const errors = readAll(replies, call.key, { valueOf }, (key, value) => (found[key] = value));
    if (errors.length) call.error = errors;
    return Object.setPrototypeOf(found, Object.prototype);
  };

  /**
   * Makes a call. `write` is given the two last arguments.
   * @param {Read} read @param {unknown} key @param {Callback | undefined} callback
   * @param {(call: Call, first: any, second: any) => void} write
   * @param {unknown} [first] @param {unknown} [second]
   */
  function send(read, key, callback, write, first, second) {
    const call = new Call(memcached, read, key, callback);
    const { activeQueries, maxQueueSize, debug } = memcached;
    if (maxQueueSize > 0 && activeQueries > maxQueueSize) {
      // It takes no place in the queue while it waits to be told.
      memcached.activeQueries--;
      return requests.driver.defer(() => callback?.call(memcached, 'over queue limit', null));
    }
    if (debug) console.log(`anyring: a call for ${key ?? 'every server'}`);
    try {
      write(call, first, second);
    } catch (error) {
      requests.refuse(call, error);
    }
  }

  /** @param {Call} call @param {number} verb @param {unknown} lifetime */
  const writeKey = (call, verb, lifetime) =>
    requests.one(call, verb, keyOf(call.key), seconds('the lifetime', lifetime));
  /** @param {Call} call @param {number} verb @param {unknown} amount */
  const writeAmount = (call, verb, amount) =>
    requests.one(call, verb, keyOf(call.key), 0, unsigned('the amount', amount));
  /** @param {Call} call */
  const writeKeys = (call) => requests.many(call, GET, call.key.map(keyOf));

  /**
   * @param {number} verb @param {unknown} key @param {unknown} value @param {unknown} lifetime
   * @param {Callback} [callback] @param {unknown} [cas]
   */
  function store(verb, key, value, lifetime, callback, cas) {
    send(readSuccess, String(key), callback, (call) => {
      if (format && (verb === APPEND || verb === PREPEND)) throw cannotJoin();
      const { data, flags } = format ? format.serialize(key, value) : serialize(value);
      const { maxValue } = memcached;
      // A character has at most three bytes, so few values need to be measured.
      if (3 * data.length > maxValue && Buffer.byteLength(data) > maxValue) {
        throw new Error(`The length of the value is greater than ${maxValue}`);
      }
      const token = verb === CAS ? unsigned('cas', cas) : 0;
      requests.store(call, verb, keyOf(key), data, flags, seconds('the lifetime', lifetime), token);
    });
  }

  /**
   * Asks every server. The last error is the call's.
   * @param {number} verb @param {() => string} argument
   * @param {(text: string, server: string) => unknown} readOne
   * @param {Callback | undefined} callback @param {string} [only] The one server that matters.
   */
  function askAll(verb, argument, readOne, callback, only) {
    const names = client.members();
    /** @type {Read} */
    const read = (replies, call) => {
      const results = [];
      for (; replies.hasReply; replies.next()) {
        const name = String(names.get(replies.server));
        if (name !== (only ?? name)) continue;
        if (replies.result === DONE) results.push(readOne(replies.text(), name));
        else call.error = errorOf(replies);
      }
      return only === undefined ? results : results[0];
    };
    send(read, undefined, callback, (call) => {
      if (only !== undefined && ![...names.values()].includes(only)) {
        throw new RangeError(`${only} is not one of the client's servers`);
      }
      requests.everywhere(call, verb, argument());
    });
  }

  /** @param {unknown[]} keys @param {Callback} [callback] */
  function getMulti(keys, callback) {
    send(readValues, keys.map(String), callback, writeKeys);
  }

  /** @type {(verb: number, read: Read) => (key: unknown, callback?: Callback) => void} */
  const withKey = (verb, read) => (key, callback) =>
    send(read, String(key), callback, writeKey, verb, 0);
  /** @type {(verb: number, read: Read) => (key: unknown, lifetime: unknown, callback?: Callback) => void} */
  const withLifetime = (verb, read) => (key, lifetime, callback) =>
    send(read, String(key), callback, writeKey, verb, lifetime);
  /** @type {(verb: number) => (key: unknown, amount: unknown, callback?: Callback) => void} */
  const counting = (verb) => (key, amount, callback) =>
    send(readCounter, String(key), callback, writeAmount, verb, amount);
  /** @type {(verb: number) => (key: unknown, value: unknown, lifetime: unknown, callback?: Callback) => void} */
  const storing = (verb) => (key, value, lifetime, callback) =>
    store(verb, key, value, lifetime, callback);
  /** @type {(verb: number) => (key: unknown, value: unknown, callback?: Callback) => void} */
  const joining = (verb) => (key, value, callback) => store(verb, key, value, 0, callback);
  /** @type {(verb: number, argument: string, readOne: (text: string, server: string) => unknown) => (callback?: Callback) => void} */
  const everywhere = (verb, argument, readOne) => (callback) =>
    askAll(verb, () => argument, readOne, callback);
  /** These would go round the scheme, TLS and the login. @param {string} name */
  const refused = (name) => () => {
    throw new Error(`${name} cannot be used on an attached client: use its other methods`);
  };

  const getOne = withKey(GET, readValue);
  const methods = {
    /** @param {unknown} key @param {Callback} [callback] */
    get: (key, callback) => (Array.isArray(key) ? getMulti(key, callback) : getOne(key, callback)),
    getMulti,
    gets: withKey(GETS, readWithToken),
    gat: withLifetime(GAT, readValue),
    gats: withLifetime(GATS, readWithToken),
    touch: withLifetime(TOUCH, readSuccess),
    del: withKey(DELETE, readSuccess),
    set: storing(SET),
    add: storing(ADD),
    replace: storing(REPLACE),
    /** @param {unknown} key @param {unknown} value @param {unknown} cas @param {unknown} lifetime @param {Callback} [callback] */
    cas: (key, value, cas, lifetime, callback) => store(CAS, key, value, lifetime, callback, cas),
    append: joining(APPEND),
    prepend: joining(PREPEND),
    incr: counting(INCR),
    decr: counting(DECR),
    flush: everywhere(FLUSH_ALL, '', () => true),
    version: everywhere(VERSION, '', readVersion),
    stats: everywhere(STATS, '', readStats),
    settings: everywhere(STATS, 'settings', readStats),
    slabs: everywhere(STATS, 'slabs', readSlabs),
    items: everywhere(STATS, 'items', readItems),
    /** @param {string} server @param {unknown} slab @param {unknown} count @param {Callback} [callback] */
    cachedump(server, slab, count, callback) {
      const argument = () => `cachedump ${unsigned('slabid', slab)} ${unsigned('number', count)}`;
      askAll(STATS, argument, readDump, callback, String(server));
    },
    end: () => client.close(),
    command: refused('command'),
    connect: refused('connect'),
  };
  return {
    ...methods,
    delete: methods.del,
    increment: methods.incr,
    decrement: methods.decr,
    flushAll: methods.flush,
    statsSettings: methods.settings,
    statsSlabs: methods.slabs,
    statsItems: methods.items,
  };
}

module.exports = { keyReader, methodsOf, valueReader };
