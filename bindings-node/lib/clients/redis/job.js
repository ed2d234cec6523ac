// One call's commands and replies, as JavaScript's values. The dispatcher sees only their words.
'use strict';

const { constants } = require('./native');

/** @import { Line } from './line' */
/** @import { Step, Word, Words } from './native' */

const { DONE, MERGE_ALL, MERGE_JOIN, MERGE_PAGE, MERGE_PICK, MERGE_SUM, REFUSED } = constants;

/**
 * One of the caller's commands. An adapter adds what its stock client needs to send it.
 * @typedef {object} Order
 * @property {string} name
 * @property {Words} args
 * @property {Error} [objection] Set if the caller no longer wants it sent.
 * @property {unknown} [queued] In a transaction, the reply to its being queued.
 */
/**
 * A client's hold on the connection that watches its keys.
 * @typedef {object} Watch
 * @property {Buffer} key The first of them.
 * @property {boolean} isBegun Whether a WATCH has been answered, and so must not be lost.
 * @property {boolean} isOver
 * @property {Line} [line]
 */
/**
 * It gets a reply or an error for each command, or else the error of the whole.
 * @typedef {(orders: any[], replies: unknown[] | undefined, error?: Error) => void} Finish
 */

/** A command or transaction needs more than one node, or has no key to choose one by. */
class CrossNodeError extends Error {
  name = 'CrossNodeError';
}

/** A transaction did not run, since a watched key has changed or may have. */
class WatchEnded extends Error {}

class Job {
  /** @type {unknown[]} */
  slots = [];
  /** @type {Map<number, Error> | undefined} Why the last step on each server failed. */
  errors;
  /** @type {Set<number> | undefined} The servers that it has needed, if it is traced. */
  servers;

  /** @param {number} ticket @param {Order[]} orders @param {Finish} [finish] A repair has none. @param {Watch} [watch] */
  constructor(ticket, orders, finish, watch) {
    this.ticket = ticket;
    this.orders = orders;
    this.finish = finish;
    this.watch = watch;
  }

  /** @param {number} recipe @param {number[]} slots @param {number[]} positions @param {string} text */
  merged(recipe, slots, positions, text) {
    const replies = /** @type {any[]} */ (slots.map((slot) => this.slots[slot]));
    const error = replies.find((reply) => reply instanceof Error);
    if (error) return error;
    switch (recipe) {
      case MERGE_PICK: {
        const items = joined(replies);
        return positions.map((at) => items[at]);
      }
      case MERGE_JOIN:
        return joined(replies);
      case MERGE_SUM: {
        const sum = replies.reduce((total, count) => total + Number(count), 0);
        // A stock client may be told to give numbers as text.
        return typeof replies[0] === 'string' ? String(sum) : sum;
      }
      case MERGE_ALL:
        return replies.reduce((all, next) =>
          all.map((/** @type {unknown} */ yes, /** @type {number} */ at) =>
            Number(yes) ? next[at] : yes,
          ),
        );
      case MERGE_PAGE: {
        const [own, keys] = replies[0] ?? ['', []];
        return [Buffer.isBuffer(own) ? Buffer.from(text) : text, keys];
      }
      default:
        return replies.at(-1);
    }
  }
}

/** @param {unknown[][]} lists */
const joined = (lists) => /** @type {unknown[]} */ ([]).concat(...lists);

/** One round trip to one server. */
class Trip {
  isOver = false;
  outcome = DONE;
  /** @type {Error | undefined} */
  error;
  /** @type {Words | undefined} */
  told;
  /** @type {unknown[]} */
  replies = [];
  /** @type {Step | undefined} The short cut of a lone command has none. */
  step;
  /** How many seconds longer than usual a reply may take. */
  blockTime = 0;

  /**
   * @param {Job} job @param {number} server
   * @param {(Words | undefined)[]} lines What to send. Nothing stands for an order as it was given.
   * @param {(Order | undefined)[]} orders The caller's command behind each line, if there is one.
   */
  constructor(job, server, lines, orders) {
    this.job = job;
    this.server = server;
    this.lines = lines;
    this.orders = orders;
  }

  /** @param {Job} job @param {Step} step */
  static of(job, step) {
    const [server, own, shares, , , isTransaction, , , blockTime] = step;
    const trip = new Trip(job, server, [], []);
    [trip.step, trip.blockTime] = [step, blockTime ?? Infinity];
    /** @param {Words | undefined} words @param {Order} [order] */
    const add = (words, order) => (trip.lines.push(words), trip.orders.push(order));
    for (const words of own) add(spelled(words));
    if (isTransaction) add(['MULTI']);
    for (const [number, words] of shares) {
      const order = job.orders[number];
      add(words.length ? spelled(words, order) : undefined, order);
    }
    if (isTransaction) add(['EXEC']);
    if (shares.length) for (const words of own) add(spelled(words));
    return trip;
  }

  get watch() {
    return this.step?.[6] ? this.job.watch : undefined;
  }

  /** @param {number} outcome @param {Error} [error] */
  end(outcome, error) {
    [this.isOver, this.outcome, this.error] = [true, outcome, error];
  }

  /** Hands on the replies, now that each line has one. */
  digest() {
    this.isOver = true;
    if (!this.step) return void (this.job.slots = this.replies);
    const [, { length: count }, shares, firstSlot, , isTransaction, , peeks] = this.step;
    const end = shares.length ? this.replies.length - count : count + 2 * Number(isTransaction);
    const own = [...this.replies.slice(0, count), ...this.replies.slice(end)];
    const error = own.find((reply) => reply instanceof Error);
    if (error) return this.end(REFUSED, error);
    let replies = this.replies.slice(count, end);
    if (isTransaction) {
      shares.forEach(([number], at) => (this.job.orders[number].queued = replies[at + 1]));
      const items = replies.at(-1);
      if (items instanceof Error) return this.end(REFUSED, items);
      if (!Array.isArray(items)) return this.end(REFUSED, new WatchEnded('a watched key changed'));
      replies = items;
    }
    replies.forEach((reply, at) => (this.job.slots[firstSlot + at] = reply));
    this.told = leaves(own);
    if (peeks && replies[0] !== null) this.told.push(leaves([firstLeaf(replies)])[0]);
  }
}

/** @param {Word[]} words @param {Order} [order] @returns {Words} */
function spelled(words, order) {
  return words.map((word) => {
    if (typeof word === 'string') return word;
    if (typeof word !== 'number') return Buffer.from(word);
    const { name, args } = /** @type {Order} */ (order);
    return word ? args[word - 1] : name;
  });
}

/** @param {unknown} reply @returns {unknown} */
const firstLeaf = (reply) => (Array.isArray(reply) ? firstLeaf(reply[0]) : reply);

/** @param {unknown[]} replies @returns {Words} */
const leaves = (replies) =>
  replies.flat(Infinity).map((leaf) => (Buffer.isBuffer(leaf) ? leaf : String(leaf ?? '')));

module.exports = { CrossNodeError, Job, Trip, WatchEnded };
