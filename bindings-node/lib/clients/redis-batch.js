// Splits Redis commands among the nodes as the native plans say, and merges their replies.
'use strict';

const { constants, native } = require('./native');

/** @import { Handle } from '../addon' */
/** @import { Words } from './ioredis-connection' */
/** @import { Failure } from './router' */
/**
 * anyring.h documents these, as `anyring_plan`.
 * @typedef {object} Plan
 * @property {Words} words
 * @property {number} effect
 * @property {number} spread
 * @property {number} merge
 * @property {number} width
 * @property {Words} keys
 * @property {number} blockTime
 * @property {number} waitPosition
 * @property {boolean} maySkip
 * @property {boolean} isPlainRead
 */

const { EVERYWHERE, TOGETHER, MERGE_LAST, MERGE_SUM, MERGE_JOIN, MERGE_ITEMS } = constants;
/** A plan reads only options and counts, so a longer word need not be copied for it. */
const LONGEST_OPTION = 1024;

/** A command or transaction needs more than one node, or has no key to choose one by. */
class CrossNodeError extends Error {
  name = 'CrossNodeError';
}

/** @param {Words} words */
const nameOf = ([name]) => String(name).toUpperCase();

/** @param {string} prefix @param {Words[number]} key */
function prefixed(prefix, key) {
  if (typeof key === 'string') return prefix + key;
  return prefix ? Buffer.concat([Buffer.from(prefix), key]) : key;
}

/**
 * It puts the prefix before each key in `words`.
 * @param {Words} words @param {string} prefix @param {boolean} isCache @param {Words} [info] From COMMAND INFO.
 * @returns {Plan}
 */
function planOf(words, prefix, isCache, info = []) {
  const short = words.map((word) => (word.length > LONGEST_OPTION ? '' : word));
  const [
    effect,
    spread,
    merge,
    width,
    positions,
    blockTime,
    waitPosition,
    maySkip,
    isPlainRead,
    objection,
  ] = native.redisPlan(short, isCache, info);
  if (objection) throw new CrossNodeError(`${nameOf(words)} ${objection}`);
  const keys = positions.map((at) => (words[at] = prefixed(prefix, words[at])));
  return {
    words,
    effect,
    spread,
    merge,
    width,
    keys,
    blockTime,
    waitPosition,
    maySkip,
    isPlainRead,
  };
}

/** Some commands as one call. */
class Batch {
  #plans;
  /** @type {[index: number, at: number][]} For each part, its command and its place in that. */
  #owners = [];
  /** @type {[places: number[], reply: any][][]} */
  #shares;

  /** @param {Plan[]} plans @param {Handle} call @param {() => number[]} members */
  constructor(plans, call, members) {
    this.#plans = plans;
    this.#shares = plans.map(() => []);
    plans.forEach(({ effect, spread, keys }, index) => {
      const servers = spread === EVERYWHERE ? members() : [];
      native.callAdd(call, effect, keys, spread === TOGETHER, servers);
      const count = spread === TOGETHER ? 1 : keys.length + servers.length;
      for (let at = 0; at < count; at++) this.#owners.push([index, at]);
    });
  }

  /**
   * What to send to the node that has these parts, and what takes a reply to each.
   * @param {number[]} parts
   * @returns {[Words[], (replies: unknown[]) => void]}
   */
  share(parts) {
    /** @type {[index: number, places: number[]][]} */
    const own = [];
    for (const part of parts.filter((each) => each < this.#owners.length)) {
      const [index, at] = this.#owners[part];
      if (own.at(-1)?.[0] === index) own[own.length - 1][1].push(at);
      else own.push([index, [at]]);
    }
    const commands = own.map(([index, places]) => {
      const { words, width } = this.#plans[index];
      if (!width) return words;
      const share = [words[0]];
      for (const at of places) for (let n = 1; n <= width; n++) share.push(words[at * width + n]);
      return share;
    });
    return [
      commands,
      (replies) => own.forEach(([index, at], n) => this.#shares[index].push([at, replies[n]])),
    ];
  }

  /**
   * One for each command, in order. That of a command which failed is its error.
   * @param {Failure[]} failures @param {string} what The batch's name, if its keys span nodes.
   * @returns {unknown[]}
   */
  replies(failures, what) {
    /** @type {Map<number, Error>} */
    const errors = new Map();
    for (const { part, reason, error } of failures) {
      if (reason === constants.REASON_SPANS) throw new CrossNodeError(`${what} ${error.message}`);
      const [index] = this.#owners[part] ?? [0];
      const isSkipped = reason === constants.REASON_DOWN && this.#plans[index]?.maySkip;
      if (!(isSkipped && this.#shares[index].length)) errors.set(index, errors.get(index) ?? error);
    }
    return this.#plans.map((plan, index) => errors.get(index) ?? merged(plan, this.#shares[index]));
  }
}

/** @param {Plan} plan @param {[places: number[], reply: any][]} shares */
function merged({ spread, merge }, shares) {
  const replies = shares.map(([, reply]) => reply);
  if (spread === TOGETHER) return replies.at(-1);
  const error = replies.find((reply) => reply instanceof Error);
  if (error || merge === MERGE_LAST) return error ?? replies.at(-1);
  if (merge === MERGE_JOIN) return replies.flat();
  if (merge === MERGE_SUM) {
    const sum = replies.reduce((total, count) => total + Number(count), 0);
    // ioredis's option `stringNumbers`.
    return typeof replies[0] === 'string' ? String(sum) : sum;
  }
  if (merge === MERGE_ITEMS) {
    /** @type {unknown[]} */
    const items = [];
    for (const [places, reply] of shares) places.forEach((at, n) => (items[at] = reply[n]));
    return items;
  }
  return replies.reduce((all, next) =>
    all.map((/** @type {unknown} */ yes, /** @type {number} */ at) =>
      Number(yes) ? next[at] : yes,
    ),
  );
}

module.exports = { Batch, CrossNodeError, nameOf, planOf, prefixed };
