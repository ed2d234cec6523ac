// The memcached client under memjs and npm memcached: its servers, and its calls.
'use strict';

const { handleOf, wrap } = require('../../ring');
const { Follower } = require('../following/follower');
const { native: discovery } = require('../following/native');
const { constants, native } = require('./native');
const { Requests } = require('./requests');

/** @import { Ring } from '../../ring' */
/** @import { Host, Source } from '../following/follower' */
/** @import { DriverOptions } from './driver' */
/** @import { Settings } from './native' */

class Client {
  requests;
  router;
  #handle;
  #engine;
  #hasTls;
  /** @type {[version: number, ring: Ring] | undefined} */
  #ring;

  /**
   * @param {Ring} list The servers, whose names the scheme may respell.
   * @param {Settings} settings
   * @param {DriverOptions} options
   * @param {number} [reader] For a client that must not be given every value.
   */
  constructor(list, settings, options, reader) {
    this.#handle = native.memcachedNew(handleOf(list), settings);
    this.router = native.memcachedRouter(this.#handle);
    this.#engine = native.memcachedEngine(this.#handle, reader);
    this.#hasTls = options.needsTls;
    this.requests = new Requests(this.#engine, options, this.#handle);
  }

  get ring() {
    const version = native.memcachedVersion(this.#handle);
    if (this.#ring?.[0] !== version) {
      this.#ring = [version, wrap(native.memcachedRing(this.#handle))];
    }
    return this.#ring[1];
  }

  /** Each server's name, by its id. */
  members() {
    return new Map(native.memcachedMembers(this.#handle));
  }

  health() {
    return new Map(
      Array.from(this.members(), ([id, name]) => {
        const [up, failures, hints] = native.memcachedHealth(this.#handle, id);
        return [name, { up, failures, hints }];
      }),
    );
  }

  /** @param {Ring} ring @param {boolean} isList @param {Ring | undefined} previous @param {boolean} wasList */
  setServers(ring, isList, previous, wasList) {
    // The calls so far were made for the old servers.
    this.requests.submit();
    const old = previous && handleOf(previous);
    native.memcachedSetServers(this.#handle, handleOf(ring), isList, old, wasList);
    this.requests.driver.tick();
  }

  /** From now on the source lists the servers. @param {Source} source @param {Pick<Host, 'adopt' | 'log'>} host */
  follow(source, host) {
    const { requests } = this;
    requests.submit();
    const own = {
      hasServers: this.ring.size > 0,
      ask: (/** @type {string} */ endpoint) => this.#ask(endpoint),
      plainClient: this.#hasTls ? undefined : this.#handle,
    };
    requests.follower = new Follower(source, { ...host, ...own }, requests.follower);
  }

  stopFollowing() {
    const { follower } = this.requests;
    this.requests.follower = undefined;
    follower?.stop();
  }

  /** @param {string} endpoint @returns {Promise<string>} */
  #ask(endpoint) {
    const { driver } = this.requests;
    return new Promise((resolve, reject) => {
      driver.expect(discovery.discoveryAsk(this.#engine, endpoint), {
        settle: (replies) =>
          replies.result === constants.DONE ? resolve(replies.text()) : reject(replies.failure()),
      });
      driver.schedule();
    });
  }

  /** @param {string} name @param {string} username @param {string} password */
  setLogin(name, username, password) {
    native.memcachedSetLogin(this.#handle, name, username, password);
  }

  /** The key as its server has it. @param {string} key */
  storedKey(key) {
    return native.memcachedStoredKey(this.#handle, key);
  }

  /** Closes each connection once its calls have ended. A later call opens others. */
  close() {
    this.requests.submit();
    this.requests.follower?.pause();
    this.requests.driver.close();
  }
}

module.exports = { Client };
