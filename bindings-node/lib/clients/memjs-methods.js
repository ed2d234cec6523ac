// memjs's methods, with its arguments and its results.
'use strict';

const { wrongType } = require('../arguments');
const { constants } = require('./engine/native');
const { seconds, unsigned } = require('./engine/requests');
const { cannotJoin } = require('./value-options');

/** @import { Client } from './engine/client' */
/** @import { Replies } from './engine/replies' */
/** @import { Format } from './value-options' */

/** @typedef {{ host: string, port: number, username?: string, password?: string, options: Record<string, any> }} Server */
/** @typedef {(opcode: number, value: any, extras: any) => { value: any, extras: any }} Convert */
/** @typedef {{ servers: Server[], options: Record<string, any>, serializer: { serialize: Convert, deserialize: Convert }, getServer: Function }} Memjs */
/** @typedef {(error: unknown, ...results: any[]) => void} Callback */
/** @typedef {(replies: Replies, key: any) => any} Read Gives what the promise does, or throws. */

const { ADD, APPEND, DECR, DELETE, GAT, GATS, GET, INCR, PREPEND, REPLACE, SET, TOUCH } = constants;
const { DONE, FAILED, FLUSH_ALL, MISSING, REFUSED, STATS } = constants;
/** What memjs tells a serializer of the command. It gives a prepend the number of an append. */
const OPCODES = { [GET]: 0, [SET]: 1, [ADD]: 2, [REPLACE]: 3, [APPEND]: 0x0e, [PREPEND]: 0x0e };
/** memjs's words for the refusals that a sound program meets, by memcached's. */
const WORDS = new Map([
  ['Too large.', 'Value too large'],
  ['Non-numeric server-side value for incr or decr', 'Incr/Decr on non-numeric value'],
]);
/** As a counter's expiry, it says not to make a missing one. */
const NO_INITIAL = 0xffffffff;

/** One call, which ends in a callback or a promise. */
class Call {
  /** @type {Callback | undefined | null} */
  callback;
  /** @type {((result: unknown) => void) | undefined} */
  resolve;
  /** @type {((error: unknown) => void) | undefined} */
  reject;
  promise;

  /** @param {Read} read @param {unknown} key @param {Callback | undefined | null} callback */
  constructor(read, key, callback) {
    if (callback && typeof callback !== 'function') {
      throw wrongType('the callback', 'a function', callback);
    }
    this.read = read;
    this.key = key;
    this.callback = callback;
    if (callback !== undefined) return;
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  /** @param {Replies} replies */
  settle(replies) {
    let result;
    try {
      result = this.read(replies, this.key);
    } catch (error) {
      return this.fail(error);
    }
    const { resolve, callback } = this;
    if (resolve) resolve(result);
    // A promise's object has a field for each of the callback's arguments, in their order.
    else if (typeof result === 'object') callback?.(null, ...Object.values(result));
    else callback?.(null, result);
  }

  /** @param {unknown} error */
  fail(error) {
    const { reject, callback } = this;
    if (reject) reject(error);
    else callback?.(error, null, null);
  }
}

/** The error for a reply that is no result. @param {Memjs} memjs @param {string} command @param {Replies} replies */
function errorOf(memjs, command, replies) {
  if (replies.result === FAILED) return replies.failure();
  const unmet = replies.result === MISSING ? 'Key not found' : 'Item not stored';
  const words = replies.result === REFUSED ? replies.text() : unmet;
  const message = `MemJS ${command}: ${WORDS.get(words) ?? words}`;
  memjs.options.logger.log(message);
  return new Error(message);
}

/** Reads the reply to a `get`. @param {Memjs} memjs @param {Format | undefined} format @returns {Read} */
function reader(memjs, format) {
  return (replies, key) => {
    const { result } = replies;
    if (result === MISSING) return { value: null, flags: null };
    if (result !== DONE) throw errorOf(memjs, 'GET', replies);
    const [data, flags] = [replies.data(), replies.flagBytes()];
    if (format) return { value: format.deserialize(key, data, replies.flags), flags };
    const { value, extras } = memjs.serializer.deserialize(OPCODES[GET], data, flags);
    return { value, flags: extras };
  };
}

/** memjs also takes text, as from the environment. @param {unknown} given */
function expiryOf(given) {
  const isDigits = typeof given === 'string' && /^\d+$/.test(given);
  const expiry = seconds('expires', isDigits ? Number(given) : given);
  if (expiry < 0) throw new RangeError(`expires cannot be ${given}: it must be 0 or more`);
  return expiry;
}

/** @param {Memjs} memjs @param {Client} client @param {Format | undefined} format */
function methodsOf(memjs, client, format) {
  const { requests } = client;
  const readValue = reader(memjs, format);
  /** @type {Read} */
  const readWithToken = (replies, key) => ({
    ...readValue(replies, key),
    cas: replies.result === DONE ? replies.token() : null,
  });
  /** @param {string} command @param {boolean} mayDecline Whether false is a result. @returns {Read} */
  const readSuccess = (command, mayDecline) => (replies) => {
    const { result } = replies;
    if (result === DONE) return true;
    if (mayDecline && result !== REFUSED && result !== FAILED) return false;
    throw errorOf(memjs, command, replies);
  };

  /** @param {Call} call @param {number} verb @param {unknown} expires */
  function send(call, verb, expires) {
    try {
      requests.one(call, verb, call.key, expires === 0 ? 0 : expiryOf(expires));
    } catch (error) {
      requests.refuse(call, error);
    }
    return call.promise;
  }

  /** A method that takes a key and an expiry. @param {number} verb @param {Read} read */
  function touching(verb, read) {
    /** @param {unknown} key @param {unknown} expires @param {Callback} [callback] */
    return (key, expires, callback) =>
      send(new Call(read, key, callback), verb, expires || memjs.options.expires);
  }

  /**
   * A method that takes a key, one more argument and options, or memjs's older arguments.
   * @param {string} command @param {Read} read
   * @param {(call: Call, argument: unknown, expiry: number, initial: unknown) => void} write
   */
  function withOptions(command, read, write) {
    /** @param {unknown} key @param {unknown} argument @param {any} options @param {any} callback */
    return (key, argument, options, callback) => {
      if (typeof options === 'function' || typeof callback === 'number') {
        memjs.options.logger.log(
          `MemJS ${command}: using deprecated call - arguments have changed`,
        );
        // memjs reads no expiry or initial value from them either.
        [options, callback] = [{}, options];
      }
      const call = new Call(read, key, callback);
      try {
        write(
          call,
          argument,
          expiryOf(options?.expires || memjs.options.expires),
          options?.initial,
        );
      } catch (error) {
        requests.refuse(call, error);
      }
      return call.promise;
    };
  }

  /** @param {unknown} value */
  const bytesOf = (value) =>
    typeof value === 'string' || Buffer.isBuffer(value)
      ? value
      : Buffer.from(/** @type {any} */ (value));

  /** @param {string} command @param {number} verb */
  function storing(command, verb) {
    return withOptions(command, readSuccess(command, verb !== SET), (call, given, expiry) => {
      if (format) {
        const { data, flags } = format.serialize(call.key, given);
        return requests.store(call, verb, call.key, data, flags, expiry);
      }
      // A serializer is given the flags and the expiry, and may change both.
      const before = Buffer.allocUnsafe(8);
      before.writeUInt32BE(0);
      before.writeUInt32BE(expiry, 4);
      const { value, extras } = memjs.serializer.serialize(OPCODES[verb], given, before);
      if (!Buffer.isBuffer(extras) || extras.length !== before.length) {
        throw wrongType("the serializer's extras", 'a Buffer of 8 bytes', extras);
      }
      const flags = extras.readUInt32BE(0);
      requests.store(call, verb, call.key, bytesOf(value), flags, extras.readUInt32BE(4));
    });
  }

  /** @param {string} command @param {number} verb */
  function joining(command, verb) {
    const read = readSuccess(command, false);
    /** @param {unknown} key @param {unknown} given @param {Callback} [callback] */
    return (key, given, callback) => {
      const call = new Call(read, key, callback);
      try {
        if (format) throw cannotJoin();
        const { value } = memjs.serializer.serialize(OPCODES[verb], given, '');
        requests.store(call, verb, key, bytesOf(value), 0, 0);
      } catch (error) {
        requests.refuse(call, error);
      }
      return call.promise;
    };
  }

  /** @param {string} command @param {number} verb */
  function counting(command, verb) {
    const succeed = readSuccess(command, false);
    /** @type {Read} */
    const read = (replies, key) => ({ success: succeed(replies, key), value: replies.number });
    return withOptions(command, read, (call, given, expiry, initial) => {
      const amount = unsigned('the amount', given);
      if (expiry === NO_INITIAL) requests.one(call, verb, call.key, 0, amount);
      else requests.one(call, verb, call.key, expiry, amount, unsigned('initial', initial || 0));
    });
  }

  /**
   * Asks every server, and gives each one's name, and its error or else its reply's text.
   * @param {string} command @param {number} verb @param {string} argument
   * @param {(answers: [name: string, error: unknown, text: string][]) => void} finish
   */
  function askAll(command, verb, argument, finish) {
    const names = client.members();
    const request = {
      /** @param {Replies} replies */
      settle(replies) {
        /** @type {Parameters<finish>[0]} */
        const answers = [];
        for (; replies.hasReply; replies.next()) {
          const error = replies.result === DONE ? null : errorOf(memjs, command, replies);
          answers.push([String(names.get(replies.server)), error, replies.text()]);
        }
        finish(answers);
      },
      /** @param {unknown} error */
      fail: (error) => finish(Array.from(names.values(), (name) => [name, error, ''])),
    };
    try {
      requests.everywhere(request, verb, argument);
    } catch (error) {
      requests.refuse(request, error);
    }
  }

  /** @param {Callback} [callback] @returns {Promise<unknown> | void} */
  function flush(callback) {
    if (callback === undefined) {
      return new Promise((resolve, reject) => {
        flush((error, results) => (error ? reject(error) : resolve(results)));
      });
    }
    askAll('FLUSH', FLUSH_ALL, '', (answers) => {
      const results = Object.fromEntries(answers.map(([name, error]) => [name, error ?? true]));
      callback?.(answers.find(([, error]) => error)?.[1] ?? null, results);
    });
  }

  /** @param {string} key @param {Callback} [callback] It is called for each server. */
  function statsWithKey(key, callback) {
    askAll(`STATS (${key})`, STATS, key, (answers) => {
      for (const [name, error, text] of answers) {
        const pairs = Array.from(text.matchAll(/^(\S+) (.*)$/gm), ([, ...pair]) => pair);
        callback?.(error, name, error ? null : Object.fromEntries(pairs));
      }
    });
  }

  const readDeletion = readSuccess('DELETE', true);
  return {
    /** @param {unknown} key @param {Callback} [callback] */
    get: (key, callback) => send(new Call(readValue, key, callback), GET, 0),
    /** @param {unknown} key @param {Callback} [callback] */
    delete: (key, callback) => send(new Call(readDeletion, key, callback), DELETE, 0),
    gat: touching(GAT, readValue),
    gats: touching(GATS, readWithToken),
    touch: touching(TOUCH, readSuccess('TOUCH', true)),
    set: storing('SET', SET),
    add: storing('ADD', ADD),
    replace: storing('REPLACE', REPLACE),
    append: joining('APPEND', APPEND),
    prepend: joining('PREPEND', PREPEND),
    increment: counting('INCREMENT', INCR),
    decrement: counting('DECREMENT', DECR),
    flush,
    statsWithKey,
    /** @param {Callback} [callback] */
    stats: (callback) => statsWithKey('', callback),
    /** @param {Callback} [callback] */
    resetStats: (callback) => statsWithKey('reset', callback),
    close: () => client.close(),
    // memcached does nothing on `quit` but close the connection.
    quit: () => client.close(),
  };
}

module.exports = { methodsOf, reader };
