// The sessions of a PHP site, read and changed as its own handler would.
'use strict';

const { EventEmitter } = require('node:events');

const { addon } = require('../addon');
const check = require('../arguments');
const { Driver } = require('./engine/driver');
const { constants, native } = require('./engine/native');
const { hotKeysOf, metricsOf, prometheusOf } = require('./metrics');
const { decode } = require('./php-decode');
const { encode } = require('./php-encode');
const { Trace, isTraced } = require('./tracing');
const { UnreadableValueError } = require('./values');

/** @import { Labels } from './metrics' */
/** @typedef {string | Uint8Array | null | undefined} SessionId The cookie's value, if there is one. */
/** @typedef {Record<string, any>} Session Its variables. It is a Map if one's name is a number. */
/** @typedef {Readonly<Record<string, string | number | boolean | null | undefined>>} Ini */
/** @typedef {{ data: Buffer, flags: number }} Stored */

/**
 * @typedef {object} SessionOptions
 * @property {string} [previous] A path on which sessions may still lie.
 * @property {number} [timeout] The seconds to wait for a connection or a reply. 1 by default.
 * @property {import('node:tls').ConnectionOptions} [tls] With it, every connection has TLS.
 * @property {string} [username] For the servers that PHP's settings give no login.
 * @property {string} [password]
 */

/** A session's servers could not be reached or refused, or a change was not saved. */
class SessionError extends Error {
  name = 'SessionError';
}

/** Another request kept the session's lock, or an edit outlasted its own. */
class SessionLockedError extends SessionError {
  name = 'SessionLockedError';
}

const verbs = addon.sessionsVerbs();
const NOTHING = { data: Buffer.alloc(0), flags: 0 };

/** One PHP site's sessions. Its events `down` and `up` give a server's name. */
class PhpSessions extends EventEmitter {
  #client;
  #codec;
  #engine;
  #driver;
  #system;
  #lastTicket = 0;
  #isClosed = false;

  /**
   * @param {string} saveHandler PHP's `session.save_handler`: memcached, memcache or redis.
   * @param {string} savePath Its `session.save_path`.
   * @param {Ini} [ini] Its other settings, by their full names.
   * @param {SessionOptions} [options]
   */
  constructor(saveHandler, savePath, ini = {}, options = {}) {
    super();
    const { previous, timeout, tls, username, password, ...rest } = options;
    const [unknown] = Object.keys(rest);
    if (unknown) {
      const known = 'previous, timeout, tls, username and password';
      throw new TypeError(`unknown option ${unknown}: there are ${known}`);
    }
    if (!['number', 'undefined'].includes(typeof timeout)) {
      throw check.wrongType('timeout', 'a number', timeout);
    }
    const settings = check.entriesOf(ini);
    if (!settings) throw check.wrongType('ini', 'an object', ini);
    /** @type {[string, string][]} */
    const texts = [];
    for (const [name, value] of settings) {
      if (value === null || value === undefined) continue;
      if (typeof value === 'object') throw new TypeError(`the setting ${name} must be a scalar`);
      texts.push([String(name), String(value)]);
    }
    const [handler, path] = [
      check.text('saveHandler', saveHandler),
      check.text('savePath', savePath),
    ];
    for (const [name, value] of Object.entries({ previous, username, password })) {
      if (value !== undefined) check.text(name, value);
    }
    const given = { previous, timeout, username, password };
    [this.#client, this.#codec] = addon.sessionsNew(handler, path, texts, given);
    this.#system = /redis/i.test(handler) ? 'redis' : 'memcached';
    this.#engine = native.memcachedEngine(this.#client);
    this.#driver = new Driver(this.#engine, {
      tls: tls || undefined,
      needsTls: Boolean(tls),
      onChange: ({ name, isUp, line }) => {
        console.warn(`anyring: ${line}`);
        this.emit(isUp ? 'up' : 'down', name);
      },
    });
  }

  /**
   * The session's variables, or null if there is no such session. It takes no lock.
   * It renews the session as a request to PHP does, unless `renew` is false.
   * @param {SessionId} id
   * @param {{ renew?: boolean }} [options]
   */
  async get(id, options) {
    const { renew = true, ...rest } = typeof options === 'object' ? { ...options } : {};
    const [unknown] = Object.keys(rest);
    if (unknown) throw new TypeError(`unknown option ${unknown}: there is only renew`);
    if (typeof options === 'boolean') throw check.wrongType('options', 'an object', options);
    if (typeof renew !== 'boolean') throw check.wrongType('renew', 'a boolean', renew);
    const verb = renew ? verbs.SESSION_RENEW : verbs.SESSION_GET;
    return this.#traced('get', async () => this.#session(await this.#begin(verb, id)));
  }

  /**
   * Stores a new session with these variables, and gives its id, for the cookie.
   * @param {Session} data
   * @returns {Promise<string>}
   */
  async create(data) {
    const stored = encode(this.#codec, data);
    const created = await this.#traced('create', async () =>
      this.#begin(verbs.SESSION_CREATE, null, stored),
    );
    return String(created?.data);
  }

  /**
   * Hands `change` what `get` would give, under PHP's lock, and saves it unless that throws.
   * @template T
   * @param {SessionId} id
   * @param {(session: Session | null) => T | Promise<T>} change Changes the session in place.
   * @returns {Promise<T>} What `change` returned.
   */
  async edit(id, change) {
    if (typeof change !== 'function') throw check.wrongType('change', 'a function', change);
    return this.#traced('edit', () => this.#edit(id, change));
  }

  /**
   * Deletes every copy of the session, and says whether there was one.
   * @param {SessionId} id
   */
  async destroy(id) {
    return this.#traced(
      'destroy',
      async () => (await this.#begin(verbs.SESSION_DESTROY, id)) !== null,
    );
  }

  /** How each server stands, by name. */
  health() {
    return new Map(
      native.memcachedMembers(this.#client).map(([server, name]) => {
        const [up, failures, hints] = native.memcachedHealth(this.#client, server);
        return [name, { up, failures, hints }];
      }),
    );
  }

  /** Each server's counts and latency, by its name with any password hidden. */
  metrics() {
    return metricsOf(native.memcachedRouter(this.#client));
  }

  /** Always empty, since sessions' ids are never kept. @param {number} [count] 10 by default. */
  hotKeys(count) {
    return hotKeysOf(native.memcachedRouter(this.#client), count);
  }

  /** The metrics in Prometheus's text format. @param {Labels} [labels] To go beside `server`. */
  prometheus(labels) {
    return prometheusOf(native.memcachedRouter(this.#client), labels);
  }

  /** Closes the connections for good. Calls in flight finish. Idle ones never keep Node running. */
  close() {
    this.#isClosed = true;
    this.#driver.close();
  }

  /** @template T @param {string} method @param {() => Promise<T>} run */
  #traced(method, run) {
    return isTraced() ? new Trace(this.#system, `session.${method}`).until(run()) : run();
  }

  /** @template T @param {SessionId} id @param {(session: Session | null) => T | Promise<T>} change */
  async #edit(id, change) {
    const ticket = ++this.#lastTicket;
    const found = await this.#begin(verbs.SESSION_EDIT, id, NOTHING, ticket);
    if (!found) return change(null);
    let result, stored;
    try {
      const session = this.#session(found);
      result = await change(session);
      stored = encode(this.#codec, session);
    } catch (error) {
      await this.#run(verbs.SESSION_RELEASE, null, NOTHING, ticket);
      throw error;
    }
    await this.#run(verbs.SESSION_SAVE, null, stored, ticket);
    return result;
  }

  /** @param {number} verb @param {SessionId} id @param {Stored} [stored] @param {number} [ticket] */
  #begin(verb, id, stored = NOTHING, ticket = 0) {
    if (this.#isClosed) throw new SessionError('the sessions have been closed');
    return this.#run(verb, id, stored, ticket);
  }

  /**
   * @param {number} verb @param {SessionId} id @param {Stored} stored @param {number} ticket
   * @returns {Promise<Stored | null>}
   */
  #run(verb, id, { data, flags }, ticket) {
    // A cookie's parser may make anything of it, and none of that names a session.
    const bytes = Buffer.from(typeof id === 'string' || id instanceof Uint8Array ? id : '');
    const call = addon.sessionsSubmit(this.#engine, verb, bytes, data, flags, ticket);
    return new Promise((resolve, reject) => {
      this.#driver.expect(call, {
        settle: (replies) => {
          if (this.#isClosed) this.#driver.close();
          const { result, flags } = replies;
          if (result === constants.DONE) return resolve({ data: replies.data(), flags });
          if (result === constants.MISSING) return resolve(null);
          const { message, cause } = replies.failure();
          const isLocked = replies.reason === constants.REASON_BUSY;
          reject(new (isLocked ? SessionLockedError : SessionError)(message, { cause }));
        },
      });
      this.#driver.schedule();
    });
  }

  /** @param {Stored | null} stored @returns {Session | null} */
  #session(stored) {
    try {
      return stored && decode(this.#codec, stored.data, stored.flags);
    } catch (cause) {
      throw UnreadableValueError.of('the session', cause);
    }
  }
}

module.exports = { PhpSessions, SessionError, SessionLockedError };
