// The sessions of a PHP site, read and changed as its own handler would.
'use strict';

const { EventEmitter } = require('node:events');

const { addon } = require('../addon');
const check = require('../arguments');
const { decode } = require('./php-decode');
const { encode } = require('./php-encode');
const { Sockets } = require('./session-sockets');
const { UnreadableValueError } = require('./values');

/** @typedef {string | Uint8Array | null | undefined} SessionId The cookie's value, if there is one. */
/** @typedef {Record<string, any>} Session Its variables. It is a Map if one's name is a number. */
/** @typedef {Readonly<Record<string, string | number | boolean | null | undefined>>} Ini */

/**
 * @typedef {object} SessionOptions
 * @property {number} [timeout] The seconds to wait for a connection or a reply. 1 by default.
 * @property {import('node:tls').ConnectionOptions} [tls] For `tls://` servers.
 */

/** A session's servers could not be reached or refused, or a change was not saved. */
class SessionError extends Error {
  name = 'SessionError';
}

/** Another request kept the session's lock, or an edit outlasted its own. */
class SessionLockedError extends SessionError {
  name = 'SessionLockedError';
}

/** @param {[string, Buffer, number]} step */
function hasSession([step, data]) {
  if (step === 'failed') throw new SessionError(data.toString());
  if (step === 'locked') throw new SessionLockedError(data.toString());
  return step !== 'done';
}

/** One PHP site's sessions. Its events `down` and `up` give a server's name. */
class PhpSessions extends EventEmitter {
  #native;
  #codec;
  #sockets;

  /**
   * @param {string} saveHandler PHP's `session.save_handler`: memcached, memcache or redis.
   * @param {string} savePath Its `session.save_path`.
   * @param {Ini} [ini] Its other settings, by their full names.
   * @param {SessionOptions} [options]
   */
  constructor(saveHandler, savePath, ini = {}, options = {}) {
    super();
    const { timeout, tls = {}, ...rest } = options;
    const [unknown] = Object.keys(rest);
    if (unknown) throw new TypeError(`unknown option ${unknown}: there are timeout and tls`);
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
    this.#native = addon.sessionsNew(handler, path, texts, timeout);
    this.#codec = addon.sessionsCodec(this.#native);
    this.#sockets = new Sockets(this.#native, tls, (name, isUp) =>
      this.emit(isUp ? 'up' : 'down', name),
    );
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
    const step = await this.#sockets.run(this.#call(renew ? 'renew' : 'get', id));
    return hasSession(step) ? this.#session(step) : null;
  }

  /**
   * Stores a new session with these variables, and gives its id, for the cookie.
   * @param {Session} data
   * @returns {Promise<string>}
   */
  async create(data) {
    const stored = encode(this.#codec, data);
    const call = this.#call('create', null);
    await this.#sockets.run(call);
    const step = await this.#sockets.run(call, ['save', stored.data, stored.flags]);
    hasSession(step);
    return step[1].toString();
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
    const call = this.#call('edit', id);
    const step = await this.#sockets.run(call);
    if (!hasSession(step)) return change(null);
    let result, stored;
    try {
      const session = this.#session(step);
      result = await change(session);
      stored = encode(this.#codec, session);
    } catch (error) {
      await this.#sockets.run(call);
      throw error;
    }
    hasSession(await this.#sockets.run(call, ['save', stored.data, stored.flags]));
    return result;
  }

  /**
   * Deletes every copy of the session, and says whether there was one.
   * @param {SessionId} id
   */
  async destroy(id) {
    return hasSession(await this.#sockets.run(this.#call('destroy', id)));
  }

  /** How each server stands, by name. */
  health() {
    return new Map(
      this.#sockets.endpoints.map(([name], server) => {
        const [up, failures, hints] = addon.sessionsHealth(this.#native, server);
        return [name, { up, failures, hints }];
      }),
    );
  }

  /** Closes the connections for good. Calls in flight finish. Idle ones never keep Node running. */
  close() {
    this.#sockets.close();
  }

  /** @param {string} request @param {SessionId} id */
  #call(request, id) {
    if (this.#sockets.isClosed) throw new SessionError('the sessions have been closed');
    // A cookie's parser may make anything of it, and none of that names a session.
    const bytes = typeof id === 'string' || id instanceof Uint8Array ? id : '';
    return addon.sessionCallNew(this.#native, request, Buffer.from(bytes), 0, Date.now() / 1000);
  }

  /** @param {[string, Buffer, number]} step @returns {Session} */
  #session([, data, flags]) {
    try {
      return decode(this.#codec, data, flags);
    } catch (cause) {
      throw UnreadableValueError.of('the session', cause);
    }
  }
}

module.exports = { PhpSessions, SessionError, SessionLockedError };
