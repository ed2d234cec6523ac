// Runs Redis commands, given as words, over a router's nodes.
'use strict';

const { constants, native } = require('./native');
const { Batch, nameOf, planOf, prefixed } = require('./redis-batch');

/** @import { Done } from './connection' */
/** @import { IoredisConnection, Words } from './ioredis-connection' */
/** @import { StoredKey } from './native' */
/** @import { Plan } from './redis-batch' */
/** @import { Router, Send } from './router' */

/**
 * A command of ioredis's, as far as it is used here.
 * @typedef {object} Order
 * @property {string} name
 * @property {any[]} args
 * @property {(socket: object) => unknown} toWritable
 * @property {(context: any) => void} [setReplyContext]
 */
/** @typedef {'alone' | 'pipeline' | 'transaction' | 'watch'} Manner */
/** @typedef {{ server: number, connection: IoredisConnection }} Loan */

const { DONE, EVERYWHERE, READ, REFUSED, SIGNAL, UNKNOWN } = constants;

/** @param {Order} order @returns {Words} */
const wordsOf = ({ name, args }) => [name, ...args];

class Shards {
  #router;
  #prefix;
  #isCache;
  /** @type {Map<string, Words>} What a server said of each command that has no built-in plan. */
  #infos = new Map();
  /** @type {Set<string>} The commands met so far that read their first argument, and never block. */
  #plainReads = new Set();
  /** @type {Promise<unknown> | undefined} Later commands wait while a server is asked. */
  #learning;
  /** @type {Promise<unknown> | undefined} A transaction waits while a WATCH is on its way. */
  #watching;
  /** @type {Loan | undefined} */
  #watched;
  /** @type {Set<Loan>} Connections of their own, for blocking commands and WATCH. */
  #lent = new Set();
  /** @type {Loan[]} */
  #spares = [];
  /** @type {Set<Promise<unknown>>} */
  #running = new Set();

  /** @param {Router<IoredisConnection>} router @param {string} prefix @param {boolean} isCache */
  constructor(router, prefix, isCache) {
    this.#router = router;
    this.#prefix = prefix;
    this.#isCache = isCache;
  }

  /**
   * Each command's reply or error. A transaction gives null if a watched key has changed.
   * @param {Order[]} orders @param {Manner} manner
   * @returns {Promise<unknown[] | null>}
   */
  run(orders, manner) {
    const running = this.#run(orders, manner);
    const forget = () => this.#running.delete(running);
    this.#running.add(running);
    running.then(forget, forget);
    return running;
  }

  /**
   * A short cut for a read of one key. It gives false, and does nothing, for any other command.
   * @template {Order} T
   * @param {T} order @param {(order: T, replyOrError: unknown) => void} finish
   */
  read(order, finish) {
    if (this.#learning || !order.args.length || !this.#plainReads.has(order.name)) return false;
    const words = wordsOf(order);
    words[1] = prefixed(this.#prefix, words[1]);
    /** @type {Send<IoredisConnection>} */
    const send = (connection, _parts, keys, done, isTentative) => {
      sendChecked(connection, [words], isTentative ? keys : [], (outcome, replies, missed) => {
        order.setReplyContext?.(connection.replyContext);
        done(outcome, replies, missed);
      });
    };
    this.#router.read(words[1], send, (failures, replies) => {
      finish(order, failures.length ? failures[0].error : replies[replies.length - 1][0]);
    });
    return true;
  }

  /** Resolves when the commands that `run` was given so far are over. */
  settled() {
    return Promise.allSettled(this.#running);
  }

  /** @param {Order[]} orders @param {Manner} manner @returns {Promise<unknown[] | null>} */
  async #run(orders, manner) {
    const isAtomic = manner === 'transaction' || manner === 'watch';
    while (this.#learning ?? (isAtomic && this.#watching)) await (this.#learning ?? this.#watching);
    if (manner !== 'watch' && orders.some(({ name }) => name.toLowerCase() === 'watch')) {
      throw new RangeError('WATCH cannot be queued: call it on the client, before multi()');
    }
    const plans = orders.map((order) =>
      planOf(wordsOf(order), this.#prefix, this.#isCache, this.#infos.get(order.name)),
    );
    const unknown = plans.find(({ spread }) => spread === UNKNOWN);
    if (manner === 'watch') return this.#watch(orders, plans);
    if (manner === 'alone' && plans[0].waitPosition) return this.#pop(orders, plans[0]);
    if (!unknown) return this.#send(orders, plans, manner);
    const learning = this.#learn(String(unknown.words[0]));
    const over = () => (this.#learning = undefined);
    const again = learning.then(() => (over(), this.#run(orders, manner)));
    this.#learning = learning.then(undefined, over);
    return again;
  }

  /**
   * One node's reply to a read.
   * @param {number} server @param {Words} words
   * @returns {Promise<any>}
   */
  ask(server, words) {
    return new Promise((resolve, reject) => {
      /** @type {Send<IoredisConnection>} */
      const send = (connection, _parts, _keys, done) => connection.send([words], done);
      this.#router.run(READ, [], [server], send, ([failure], [replies]) => {
        const reply = replies?.[0];
        if (failure || reply instanceof Error) reject(failure?.error ?? reply);
        else resolve(reply);
      });
    });
  }

  /** Ends any WATCH. The server forgets it with its connection. */
  unwatch() {
    if (this.#watched) this.#giveBack(this.#watched, false);
    this.#watched = undefined;
  }

  /** @param {boolean} isAbrupt Whether commands that block fail now. */
  closeLoans(isAbrupt) {
    for (const { connection } of this.#spares.splice(0)) connection.end();
    for (const { connection } of isAbrupt ? this.#lent : [])
      connection.refuse(new Error('Connection is closed.'));
  }

  /** @param {string} name */
  async #learn(name) {
    const asked = this.#router.memberIds().map((id) => this.ask(id, ['command', 'info', name]));
    const [info] = await Promise.any(asked).catch(({ errors }) => Promise.reject(errors[0]));
    if (!info) throw new RangeError(`unknown command ${name}`);
    this.#infos.set(name, [...info.slice(3, 6), ...info[2]].map(String));
  }

  /** A first WATCH that fails leaves nothing behind. @param {Order[]} orders @param {Plan[]} plans */
  #watch(orders, plans) {
    const isFirst = !this.#watched;
    const sent = this.#send(orders, plans, 'watch');
    /** @param {unknown} reply */
    const over = (reply) => {
      this.#watching = undefined;
      if (reply instanceof Error && (isFirst || this.#watched?.connection.isClosed)) this.unwatch();
    };
    this.#watching = sent.then((replies) => over(replies?.[0]), over);
    return sent;
  }

  /**
   * While there are two rings, the list may be made on the key's other server. So a blocking pop
   * waits a second at a time, and looks again.
   * @param {Order[]} orders @param {Plan} plan
   */
  async #pop(orders, plan) {
    for (let left = plan.blockTime; ; left--) {
      const isLast = left <= 1 || !this.#router.hasPrevious;
      const blockTime = isLast ? left : 1;
      const time = String(blockTime === Infinity ? 0 : blockTime);
      const words =
        blockTime === plan.blockTime ? plan.words : plan.words.with(plan.waitPosition, time);
      const replies = await this.#send(orders, [{ ...plan, words, blockTime }], 'alone');
      if (isLast || replies?.[0] !== null) return replies;
    }
  }

  /**
   * @param {Order[]} orders @param {Plan[]} plans @param {Manner} manner
   * @returns {Promise<unknown[] | null>}
   */
  #send(orders, plans, manner) {
    const isTransaction = manner === 'transaction';
    const isAtomic = isTransaction || manner === 'watch';
    // Inside a transaction nothing blocks.
    const blockTime = isTransaction ? 0 : plans.reduce((sum, plan) => sum + plan.blockTime, 0);
    const call = this.#router.newCall(isAtomic, blockTime > 0);
    const batch = new Batch(plans, call, () => this.#router.memberIds());
    const watched = isAtomic ? this.#watched : undefined;
    if (isTransaction) this.#watched = undefined;
    if (watched) native.callAdd(call, SIGNAL, [], false, [watched.server]);
    for (const [at, plan] of plans.entries())
      if (plan.isPlainRead) this.#plainReads.add(orders[at].name);

    /** @type {Map<Words, Order>} */
    const scripts = new Map();
    for (const [at, order] of orders.entries())
      if (order.name === 'evalsha') scripts.set(plans[at].words, order);

    let isAborted = false;
    /** @type {Send<IoredisConnection>} */
    const send = (shared, parts, keys, done, isTentative, server) => {
      if (watched?.connection.isClosed) {
        // The keys may have changed unseen.
        isAborted = isTransaction;
        return done(REFUSED, new Error('the connection that was watching the keys has closed'));
      }
      const loan = watched ?? (blockTime || manner === 'watch' ? this.#borrow(server) : undefined);
      const connection = loan?.connection ?? shared;
      connection.extraTime = blockTime;
      if (manner === 'watch') this.#watched = loan;
      const [commands, take] = batch.share(parts);
      for (const words of commands) loadScript(scripts.get(words), words, connection);
      /** @type {Done} */
      const answered = (outcome, replies, missed) => {
        if (loan && blockTime) this.#giveBack(loan, true);
        if (outcome !== DONE) return done(outcome, replies);
        const results = isTransaction ? replies.at(-1) : replies;
        if (results instanceof Error) return done(REFUSED, aborted(replies));
        for (const order of orders) order.setReplyContext?.(connection.replyContext);
        if (results) take(results);
        else isAborted = true;
        done(DONE, undefined, missed);
      };
      if (isTransaction) connection.send([['multi'], ...commands, ['exec']], answered);
      else sendChecked(connection, commands, isTentative ? keys : [], answered);
    };

    const what = { transaction: 'the transaction', pipeline: 'the pipeline' }[String(manner)];
    return new Promise((resolve, reject) => {
      this.#router.start(
        call,
        plans.flatMap(({ keys }) => keys),
        send,
        (failures) => {
          // A transaction that spans nodes was not sent, and may be another caller's.
          const spans = failures[0]?.reason === constants.REASON_SPANS;
          if (watched && isTransaction && spans && !this.#watched) this.#watched = watched;
          else if (watched && isTransaction) this.#giveBack(watched, !failures.length);
          try {
            const replies = isAborted
              ? null
              : batch.replies(failures, what ?? nameOf(plans[0].words));
            if (isTransaction && failures.length && replies) reject(failures[0].error);
            else resolve(replies);
          } catch (error) {
            reject(error);
          }
        },
        {
          // It goes on a connection of its own, where a later read could overtake it.
          keepsTurn: manner === 'watch',
          writesAll: plans.some(({ spread, effect }) => spread === EVERYWHERE && effect !== READ),
        },
      );
    });
  }

  /** @param {number} server */
  #borrow(server) {
    this.#spares = this.#spares.filter(({ connection }) => !connection.isClosed);
    const at = this.#spares.findIndex((spare) => spare.server === server);
    const [loan] =
      at < 0 ? [{ server, connection: this.#router.open(server) }] : this.#spares.splice(at, 1);
    loan.connection.keepProcessAlive(true);
    this.#lent.add(loan);
    return loan;
  }

  /** @param {Loan} loan @param {boolean} isClean */
  #giveBack(loan, isClean) {
    this.#lent.delete(loan);
    loan.connection.keepProcessAlive(false);
    if (isClean) this.#spares.push(loan);
    else loan.connection.end();
  }
}

/**
 * No reply tells a missing key from an empty value, so this asks, before and after.
 * @param {IoredisConnection} connection @param {Words[]} commands
 * @param {StoredKey[]} keys Those whose misses the router must know. @param {Done} done
 */
function sendChecked(connection, commands, keys, done) {
  if (!keys.length) return connection.send(commands, done);
  const checks = keys.map((key) => ['exists', key]);
  connection.send([...checks, ...commands, ...checks], (outcome, replies) => {
    if (outcome !== DONE) return done(outcome, replies);
    const after = replies.length - keys.length;
    const missed = keys.flatMap((_, at) =>
      Number(replies[at]) && Number(replies[after + at]) ? [] : at,
    );
    done(DONE, replies.slice(keys.length, after), missed);
  });
}

/**
 * A command from `defineCommand` turns into EVAL when it is first written to a connection.
 * @param {Order | undefined} order @param {Words} words @param {object} connection
 */
function loadScript(order, words, connection) {
  if (!order) return;
  order.toWritable(connection);
  [words[0], words[1]] = [order.name, order.args[0]];
}

/** EXEC's error, with those that caused it, as ioredis gives it. @param {unknown[]} replies */
function aborted(replies) {
  const errors = replies.filter((reply) => reply instanceof Error);
  return Object.assign(/** @type {Error} */ (errors.pop()), { previousErrors: errors });
}

module.exports = { Shards };
