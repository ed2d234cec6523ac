// One client's rounds of asking a source for its servers. It only resolves and waits.
'use strict';

const dns = require('node:dns');
// Not the globals, which a user's tests may replace.
const { clearTimeout, setImmediate, setTimeout } = require('node:timers');

const { Dns, ElastiCache } = require('../discovery');
const { native } = require('./native');

/** @import { Handle } from '../../addon' */
/** @typedef {ElastiCache | Dns} Source */
/**
 * @typedef {object} Host What a client brings.
 * @property {(names: string[]) => void} adopt Takes new servers, or throws.
 * @property {(line: string) => void} log
 * @property {boolean} hasServers Whether it has some to go on with, if the source gives none.
 * @property {(endpoint: string) => Promise<string>} [ask] Only a memcached client can.
 * @property {Handle} [plainClient] It may connect to a node's address in place of its name.
 */
/** @typedef {(error?: Error) => void} Release Lets a call go on, or fails it. */

/** Node's timers take no more milliseconds. */
const LONGEST_DELAY = 2 ** 31 - 1;

/** @param {unknown} servers @returns {servers is Source} */
const isSource = (servers) => servers instanceof ElastiCache || servers instanceof Dns;

/** @template T @param {T | Source} previous @returns {T} */
function listedPrevious(previous) {
  if (!isSource(previous)) return previous;
  throw new TypeError('previous must be the servers that were in use, not a source of servers');
}

/** @param {Dns} source @returns {Promise<string>} */
function resolve({ name }) {
  return new Promise((done, fail) => {
    dns.lookup(name, { all: true }, (error, found) => {
      if (error) fail(error);
      else done(found.map(({ address }) => address).join(' '));
    });
  });
}

class Follower {
  #source;
  #rules;
  #host;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #isFirstRound = true;
  #isAsking = false;
  /** From the client's closing until its next call. */
  #isPaused = false;
  #isStopped = false;
  /** @type {Release[]} */
  #held = [];

  /** @param {Source} source @param {Host} host @param {Follower} [earlier] It takes over from this one. */
  constructor(source, host, earlier) {
    this.#source = source;
    this.#host = host;
    this.#rules =
      source instanceof Dns
        ? native.discoveryOfName(source.name, source.port, source.interval)
        : native.discoveryOfEndpoint(source.endpoint, source.pool, source.interval);
    if (earlier) this.#held = earlier.#held.splice(0);
    earlier?.stop();
    this.#plan();
  }

  /** Whether calls must be held: for the first round, and while there are no servers. */
  get isHolding() {
    return this.#isFirstRound || !this.#host.hasServers;
  }

  /** Call it before each call. */
  resume() {
    if (!this.#isPaused) return;
    this.#isPaused = false;
    if (!this.#isAsking) this.#plan();
  }

  /** Holds a call until the round that is under way ends, or else fails it. @param {Release} release */
  hold(release) {
    this.#held.push(release);
    if (!this.#isAsking) setImmediate(() => this.#isAsking || this.#release());
  }

  /** A round that is under way still ends, since calls may be waiting for it. */
  pause() {
    this.#isPaused = true;
    clearTimeout(this.#timer);
  }

  /** The client has been given other servers. */
  stop() {
    this.pause();
    this.#isStopped = true;
    for (const release of this.#held.splice(0)) release();
  }

  #plan() {
    const delay = Math.min(Math.ceil(1000 * native.discoveryDelay(this.#rules)), LONGEST_DELAY);
    if (delay === 0) this.#ask();
    else this.#timer = setTimeout(Follower.#wake, delay, new WeakRef(this)).unref();
  }

  /** A client that is gone needs no more rounds. @param {WeakRef<Follower>} weak */
  static #wake(weak) {
    const follower = weak.deref();
    if (follower) follower.#ask();
  }

  async #ask() {
    const [source, host, rules] = [this.#source, this.#host, this.#rules];
    this.#isAsking = true;
    let failure;
    try {
      const answer = await (source instanceof Dns ? resolve(source) : host.ask?.(source.endpoint));
      if (this.#isStopped) return;
      const servers = native.discoveryRead(rules, answer ?? '', host.plainClient);
      if (servers) host.adopt(JSON.parse(servers));
      host.hasServers = true;
    } catch (error) {
      if (this.#isStopped) return;
      failure = /** @type {Error} */ (error).message;
    }
    const line = native.discoveryEnd(rules, failure);
    this.#isAsking = this.#isFirstRound = false;
    // Apart from the rounds, which a logger that throws must not end.
    if (line) process.nextTick(host.log, `anyring: ${line}`);
    if (!this.#isPaused) this.#plan();
    this.#release();
  }

  #release() {
    const why = this.#host.hasServers ? null : native.discoveryFailure(this.#rules);
    const error = why ? Object.assign(new Error(why), { outcomeUnknown: false }) : undefined;
    for (const release of this.#held.splice(0)) release(error);
  }
}

module.exports = { Follower, isSource, listedPrevious };
