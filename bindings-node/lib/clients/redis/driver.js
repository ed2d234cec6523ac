// Carries out the dispatcher's jobs. Every command of both Redis clients passes through here.
'use strict';

const check = require('../../arguments');
const { Follower, listedPrevious } = require('../following/follower');
const { isTraced } = require('../tracing');
const { CrossNodeError, Job, Trip } = require('./job');
const { constants, native, now } = require('./native');
const { Pool } = require('./pool');
const { isDns } = require('./settings');
const { release } = require('./shard');
const { lengthOf, sizesOf } = require('./sizes');
const { trace } = require('./traced');

/** @import { Finish, Order, Watch } from './job' */
/** @import { Progress, Reply, Words } from './native' */
/** @import { Adapter } from './pool' */
/** @import { Listed, Servers, Setup } from './settings' */

const { DONE, FAULT_REFUSED, FAULT_UNAVAILABLE, LOST, PLAIN, REFUSED } = constants;
/** @type {Record<number, new (message: string) => Error>} */
const OWN_ERRORS = {
  [constants.FAULT_CROSS_NODE]: CrossNodeError,
  [constants.FAULT_MALFORMED]: RangeError,
  [constants.FAULT_BAD_KEY]: RangeError,
  [constants.FAULT_UNKNOWN_COMMAND]: RangeError,
};
const AS_GIVEN = [undefined];

class Driver {
  pool;
  /** @type {[Servers, { previous?: Listed } | undefined] | undefined} What `setServers` last got. */
  lastChange;
  #dispatcher;
  #splitsTransactions;
  /** @type {Follower | undefined} */
  #follower;
  #lastTicket = 0;
  /** @type {Map<number, Job>} Those that have left the short cut, or never took it. */
  #jobs = new Map();
  /** How many of the callers' jobs are under way. */
  #count = 0;
  /** @type {(() => void)[]} */
  #whenIdle = [];
  /** @type {(() => void)[]} */
  #flushes = [];
  /** @type {Watch | undefined} */
  #watch;
  #isClosed = false;
  /** @type {Set<number>} The servers that are down or have hints, and are not being repaired. */
  #needy = new Set();
  #hasRepairTimer = false;
  /** @type {Map<number, number>} The server of each repair, by its ticket. */
  #repairs = new Map();

  /** @param {Setup} setup @param {Adapter} adapter */
  constructor(setup, adapter) {
    this.pool = new Pool(setup, adapter, { take: this.#take, schedule: this.#schedule });
    this.#dispatcher = native.dispatcherNew(this.pool.router);
    this.#splitsTransactions = setup.splitTransactions;
    if (isDns(setup.servers)) this.#change(setup.servers, setup.previous);
  }

  get count() {
    return this.#count;
  }

  get isWatching() {
    return this.#watch !== undefined;
  }

  /** One command, or a pipeline. @param {Order[]} orders @param {Finish} finish */
  run(orders, finish) {
    this.#submit(new Job(++this.#lastTicket, orders, finish), PLAIN);
  }

  /** One that fails leaves nothing behind, unless it was only refused and is not the first. @param {Order} order @param {Finish} finish */
  watch(order, finish) {
    const key = Buffer.from(order.args[0] ?? '');
    const isFirst = !this.#watch;
    const watch = (this.#watch ??= { key, isBegun: false, isOver: false });
    /** @type {Finish} */
    const over = (orders, replies, error) => {
      if (!error && !(replies?.[0] instanceof Error)) watch.isBegun = true;
      else if (isFirst || (error && !(error instanceof CrossNodeError))) this.#endWatch(watch);
      finish(orders, replies, error);
    };
    const job = new Job(++this.#lastTicket, [order], over, watch);
    this.#submit(job, constants.WATCHING, watch.key);
  }

  /**
   * It ends any WATCH. If a watched key has changed, the error is a WatchEnded.
   * @param {Order[]} orders @param {Finish} finish
   */
  transact(orders, finish) {
    const watch = this.#watch;
    this.#watch = undefined;
    /** @type {Finish} */
    const over = (_, replies, error) => {
      // A transaction that spans nodes was not sent, and may be another caller's.
      if (error instanceof CrossNodeError && !this.#watch) this.#watch = watch;
      else if (watch) this.#endWatch(watch);
      finish(orders, replies, error);
    };
    this.#submit(
      new Job(++this.#lastTicket, orders, over, watch),
      this.#splitsTransactions && !watch ? constants.TRANSACTIONS : constants.TRANSACTION,
      watch?.key,
    );
  }

  unwatch() {
    if (this.#watch) this.#endWatch(this.#watch);
  }

  /** @param {Servers} servers @param {{ previous?: Listed }} [options] */
  setServers(servers, options) {
    this.#change(
      servers,
      /** @type {Listed | undefined} */ (check.onlyOption('previous', options)),
    );
    this.lastChange = [servers, options];
  }

  /** @param {Servers} servers @param {Listed | undefined} previous */
  #change(servers, previous) {
    const [{ pool }, earlier] = [this, this.#follower];
    listedPrevious(previous);
    /** @param {Listed} listed */
    const adopt = (listed) => {
      pool.setServers(listed, previous);
      this.#takeEvents();
    };
    if (isDns(servers)) {
      if (previous !== undefined) pool.ringLike(previous, pool.ring);
      const log = (/** @type {string} */ line) => console.warn(line);
      this.#follower = new Follower(
        servers,
        { adopt, log, hasServers: pool.ring.size > 0 },
        earlier,
      );
    } else {
      adopt(servers);
      this.#follower = undefined;
      earlier?.stop();
    }
  }

  /** Resolves once no job is under way. @returns {Promise<void>} */
  idle() {
    return new Promise((resolve) => (this.#count ? this.#whenIdle.push(resolve) : resolve()));
  }

  /**
   * Closes each connection once its commands are answered. A later command opens others.
   * @param {Error} error Fails the commands that block.
   */
  close(error) {
    this.#isClosed = true;
    this.#follower?.pause();
    this.unwatch();
    this.pool.close(error);
  }

  /** @param {Watch} watch */
  #endWatch(watch) {
    if (this.#watch === watch) this.#watch = undefined;
    watch.isOver = true;
    release(watch);
  }

  /** @param {Job} job @param {number} manner @param {Buffer} [watched] */
  #submit(job, manner, watched) {
    this.#isClosed = false;
    this.#follower?.resume();
    if (!this.#follower?.isHolding) return this.#send(job, manner, watched);
    this.#count++;
    this.#follower.hold((error) => {
      try {
        if (error) throw error;
        this.#send(job, manner, watched);
        this.#count--;
      } catch (refusal) {
        this.#finish(job, undefined, /** @type {Error} */ (refusal));
      }
    });
  }

  /** @param {Job} job @param {number} manner @param {Buffer} [watched] */
  #send(job, manner, watched) {
    const { ticket, orders } = job;
    const [first] = orders;
    const server =
      manner === PLAIN && orders.length === 1 && first.args.length === 1
        ? native.dispatcherSubmitPair(this.#dispatcher, ticket, first.name, first.args[0], now())
        : native.dispatcherSubmit(
            this.#dispatcher,
            ticket,
            orders.map(wordsOf),
            manner,
            watched,
            now(),
          );
    this.#count++;
    if (isTraced()) trace(job, manner, this.pool);
    if (server !== null) {
      const { prefix } = this.pool;
      const lines = prefix ? [wordsOf(first).with(1, prefixed(prefix, first.args[0]))] : AS_GIVEN;
      return this.#make(new Trip(job, server, lines, orders));
    }
    this.#jobs.set(ticket, job);
    this.#proceed([ticket], ticket);
  }

  /** @param {Trip} trip */
  #make(trip) {
    const { pool } = this;
    trip.job.servers?.add(trip.server);
    try {
      pool.shard(trip.server).make(trip, this.#isClosed || !pool.has(trip.server));
    } catch (error) {
      trip.end(REFUSED, /** @type {Error} */ (error));
      queueMicrotask(() => this.#take([trip]));
    }
  }

  /** Takes trips that are over. All are reported on before any job goes on. @param {Trip[]} trips */
  #take = (trips) => {
    let tickets;
    for (const trip of trips) {
      const { job } = trip;
      if (job.ticket < 0) continue;
      if (trip.step || trip.outcome !== DONE) this.#report(trip);
      else if (this.#endsShortCut(trip)) {
        this.#finish(job, job.slots);
        continue;
      }
      this.#jobs.set(job.ticket, job);
      (tickets ??= []).push(job.ticket);
    }
    if (tickets) this.#proceed(tickets.sort((first, next) => first - next));
  };

  /** Says that a lone command was answered, and gives whether its job is over. @param {Trip} trip */
  #endsShortCut({ job: { ticket, slots }, server }) {
    const length = lengthOf(slots[0]);
    if (Number.isNaN(length)) {
      native.dispatcherMeasure(this.#dispatcher, ticket, server, sizesOf(slots, 0, 1), 1);
    }
    return native.dispatcherFinish(this.#dispatcher, ticket, server, now(), length);
  }

  /** @param {Trip} trip */
  #report(trip) {
    const { job, server, step, told = [] } = trip;
    if (step && trip.outcome === DONE) {
      const [, , shares, firstSlot] = step;
      const sizes = sizesOf(job.slots, firstSlot, shares.length);
      native.dispatcherMeasure(this.#dispatcher, job.ticket, server, sizes, shares.length);
    }
    if (!native.dispatcherReport(this.#dispatcher, job.ticket, server, trip.outcome, told, now())) {
      trip.end(LOST, new Error(`the server's reply is garbage: ${String(told).slice(0, 60)}`));
    }
    if (trip.outcome === DONE || !trip.error) return;
    job.errors ??= new Map();
    if (!(trip.step?.[4] && job.errors.has(server))) job.errors.set(server, trip.error);
    if (trip.outcome !== REFUSED && this.pool.has(server))
      this.pool.shard(server).cause = trip.error;
  }

  /** @param {number[]} tickets It grows by the jobs that they wake. @param {number} [fresh] */
  #proceed(tickets, fresh) {
    for (const ticket of tickets) {
      const job = this.#jobs.get(ticket);
      if (!job) continue;
      /** @type {Progress} */
      const [steps, ending, hasFailed, woken] = JSON.parse(
        native.dispatcherAdvance(this.#dispatcher, ticket, now()),
      );
      for (const other of woken) tickets.push(other);
      for (const step of steps) {
        const [trip, delay] = [Trip.of(job, step), step[9]];
        if (delay) setTimeout(() => this.#make(trip), 1000 * delay);
        else this.#make(trip);
      }
      if (!ending) continue;
      this.#jobs.delete(ticket);
      const replies = ending.map((reply) => this.#reply(job, reply));
      const finish = () =>
        hasFailed
          ? this.#finish(job, undefined, /** @type {Error} */ (replies[0]))
          : this.#finish(job, replies);
      // A loop that tries again at once would otherwise never let a repair run.
      if (ticket === fresh && job.finish) setImmediate(finish);
      else finish();
    }
    this.#takeEvents();
  }

  /** @param {Job} job @param {unknown[] | undefined} replies @param {Error} [error] */
  #finish(job, replies, error) {
    if (!job.finish) return this.#repaired(job.ticket);
    if (!--this.#count && this.#whenIdle.length)
      for (const wake of this.#whenIdle.splice(0)) wake();
    job.finish(job.orders, replies, error);
  }

  /** @param {Job} job @param {Reply} reply */
  #reply(job, reply) {
    if (typeof reply === 'number') return job.slots[reply];
    const [recipe, slots, positions, server, text] = reply;
    if (recipe < FAULT_UNAVAILABLE) return job.merged(recipe, slots, positions, text);
    if (recipe in OWN_ERRORS) return new OWN_ERRORS[recipe](text);
    if (server !== null) job.servers?.add(server);
    const own = job.errors?.get(server ?? -1);
    if (own && recipe === FAULT_REFUSED) return own;
    const cause = /** @type {NodeJS.ErrnoException | undefined} */ (own ?? this.pool.cause(server));
    const error = new Error(text + (cause ? ` (${cause.message})` : ''), { cause });
    const outcomeUnknown = recipe === constants.FAULT_OUTCOME_UNKNOWN;
    return Object.assign(error, { code: cause?.code, outcomeUnknown });
  }

  /**
   * A lone command waits for no turn of the loop. Among others, it waits for all that the turn's
   * replies bring on.
   * @param {() => void} flush
   */
  #schedule = (flush) => {
    if (this.#flushes.push(flush) > 1) return;
    if (this.#count > 1) setImmediate(this.#flushAll);
    else process.nextTick(this.#flushAll);
  };

  #flushAll = () => {
    for (const flush of this.#flushes.splice(0)) flush();
  };

  #takeEvents() {
    for (const server of this.pool.takeEvents()) this.#repairLater(server);
  }

  /** @param {number} ticket */
  #repaired(ticket) {
    this.#repairLater(/** @type {number} */ (this.#repairs.get(ticket)));
    this.#repairs.delete(ticket);
  }

  /** @param {number} server */
  #repairLater(server) {
    const delay = native.routerRepairDelay(this.pool.router, server);
    if (delay === null) return;
    this.#needy.add(server);
    if (this.#hasRepairTimer) return;
    this.#hasRepairTimer = true;
    setTimeout(Driver.#repair, 1000 * delay, new WeakRef(this)).unref();
  }

  /** A client that is gone needs none. @param {WeakRef<Driver>} weak */
  static #repair(weak) {
    const driver = weak.deref();
    if (!driver) return;
    const tickets = Array.from(driver.#needy, (server) => {
      const ticket = ++driver.#lastTicket;
      native.dispatcherSubmitRepair(driver.#dispatcher, ticket, server);
      driver.#jobs.set(ticket, new Job(ticket, []));
      driver.#repairs.set(ticket, server);
      return ticket;
    });
    driver.#needy.clear();
    driver.#hasRepairTimer = false;
    driver.#proceed(tickets);
  }
}

/** @param {Order} order @returns {Words} */
const wordsOf = ({ name, args }) => [name, ...args];

/** @param {string} prefix @param {string | Buffer} key */
const prefixed = (prefix, key) =>
  typeof key === 'string' ? prefix + key : Buffer.concat([Buffer.from(prefix), key]);

module.exports = { Driver };
