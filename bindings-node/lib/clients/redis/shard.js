// The lines to one node: one that all commands share, and others that are lent for a while.
'use strict';

const { WatchEnded } = require('./job');
const { Line, ownTrip } = require('./line');
const { constants } = require('./native');

/** @import { Trip, Watch } from './job' */
/** @import { Dialer, Owner } from './line' */

const { REFUSED } = constants;

class Shard {
  /** @type {Error | undefined} Why it last failed. */
  cause;
  #dialer;
  #owner;
  #timeouts;
  #shared;
  /** @type {Set<Line>} Each serves one command that blocks, or one WATCH. */
  #lent = new Set();
  /** @type {Line[]} */
  #spares = [];
  /** @type {{ line: Line, trips: Trip[] } | undefined} Jobs that fail together share one probe. */
  #probe;

  /**
   * @param {Dialer} dialer @param {Owner} owner
   * @param {[ofCall: number, ofProbe: number]} timeouts In milliseconds, unless the dialer has one.
   */
  constructor(dialer, owner, timeouts) {
    this.#dialer = dialer;
    this.#owner = owner;
    this.#timeouts = timeouts;
    this.#shared = new Line(dialer, owner, timeouts[0]);
  }

  /** @param {Trip} trip @param {boolean} isPassing Whether it is to leave no connection open. */
  make(trip, isPassing) {
    if (trip.step?.[4]) return this.#joinProbe(trip);
    if (trip.blockTime || trip.watch || !trip.job.finish) return this.#makeApart(trip, isPassing);
    this.#shared.isClosing = isPassing;
    this.#shared.send(trip);
  }

  /** @param {boolean} keeps */
  keepProcessAlive(keeps) {
    this.#shared.keepProcessAlive(keeps);
  }

  /** Closes each connection once its trips are over. @param {Error} [error] Fails those that block. */
  close(error) {
    for (const line of [this.#shared, ...this.#spares, ...this.#lent]) line.end();
    if (error) for (const line of [...this.#lent]) if (!line.watch) line.interrupt(error);
  }

  /** @param {Trip} trip @param {boolean} isPassing */
  #makeApart(trip, isPassing) {
    const { watch } = trip;
    let line = watch?.line;
    if (watch?.isOver || (watch?.isBegun && !(line && this.#lent.has(line)))) {
      trip.end(REFUSED, new WatchEnded('the keys are no longer watched on their node'));
      return queueMicrotask(() => this.#owner.take([trip], this.#shared));
    }
    if (!line || !this.#lent.has(line)) {
      if (watch) release(watch);
      line = this.#spares.pop() ?? this.#newLoan();
      this.#lent.add(line);
      line.watch = watch;
      if (watch) watch.line = line;
    }
    // A repair must neither keep the process alive, nor leave a connection that would.
    line.keepProcessAlive(Boolean(trip.job.finish));
    line.isClosing = isPassing || !trip.job.finish;
    line.send(trip);
  }

  #newLoan() {
    /** @type {Owner['take']} */
    const take = (trips, line) => {
      if (!line.watch && line.isIdle && this.#lent.delete(line)) {
        line.keepProcessAlive(false);
        this.#spares.push(line);
      }
      this.#owner.take(trips, line);
    };
    return new Line(this.#dialer, { ...this.#owner, take }, this.#timeouts[0]);
  }

  /** @param {Trip} trip */
  #joinProbe(trip) {
    if (!this.#probe) {
      /** @type {Trip[]} */
      const trips = [];
      /** @type {Owner['take']} */
      const take = ([{ outcome, error }], line) => {
        this.#probe = undefined;
        for (const each of trips) each.end(outcome, error);
        // The first job knows how long the probe took, so it has the last word.
        this.#owner.take(trips.reverse(), line);
      };
      const line = new Line(this.#dialer, { ...this.#owner, take }, this.#timeouts[1], true);
      this.#probe = { line, trips };
      line.keepProcessAlive(false);
      line.send(ownTrip('PING'));
    }
    this.#probe.trips.push(trip);
    if (trip.job.finish) this.#probe.line.keepProcessAlive(true);
  }
}

/** Gives back a watch's line, which is a spare again once this is answered. @param {Watch} watch */
function release(watch) {
  const { line } = watch;
  if (!line) return;
  line.watch = watch.line = undefined;
  line.keepProcessAlive(!line.isIdle);
  line.send(ownTrip('UNWATCH'));
}

module.exports = { Shard, release };
