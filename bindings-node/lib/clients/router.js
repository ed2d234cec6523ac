// Carries out the steps that the native router asks for, on an adapter's connections.
'use strict';

const { handleOf, wrap } = require('../ring');
const { constants, native } = require('./native');
const { Turns } = require('./turns');

/** @import { EventEmitter } from 'node:events' */
/** @import { Handle } from '../addon' */
/** @import { Ring } from '../ring' */
/** @import { Done } from './connection' */
/** @import { Settings, Step, StoredKey } from './native' */
/** @import { Key } from './turns' */

/**
 * @typedef {object} Link What the router needs of a connection.
 * @property {boolean} isClosed
 * @property {(done: Done) => void} probe
 * @property {(keys: StoredKey[], done: Done) => void} invalidate
 * @property {(commands: StoredKey[][], done: Done) => void} exchange
 * @property {(what: string) => void} garbled
 * @property {() => void} end
 * @property {(keeps: boolean) => void} keepProcessAlive
 */
/**
 * @template C
 * @typedef {(connection: C, parts: number[], keys: StoredKey[], done: Done, isTentative: boolean, server: number) => void} Send
 */
/** @typedef {{ part: number, reason: number, error: Error }} Failure */
/** @typedef {(failures: Failure[], replies: any[]) => void} Finish */
/**
 * @template C
 * @typedef {object} Flight A call under way.
 * @property {Handle} call
 * @property {Key[]} keys
 * @property {Send<C>} [send] A repair has none.
 * @property {Finish} finish
 * @property {any[]} replies
 * @property {Map<number, Error>} errors
 * @property {number} running
 * @property {boolean} keepsTurn Whether later commands for its keys wait until it is over.
 * @property {() => void} [release] Set while it holds up later commands for its keys.
 */

const { DONE, EVENT_NEEDS_REPAIR, EVENT_UP, EXCHANGE, LOST, PROBE, READ, REFUSED, SEND } =
  constants;
const FIRST_PART = [0];
const now = () => performance.now() / 1000;

/** @template {Link} C */
class Router {
  /** @type {EventEmitter | undefined} It emits `down` and `up`. */
  emitter;
  hasPrevious = false;
  #handle;
  #open;
  #log;
  /** @type {Map<number, C>} */
  #connections = new Map();
  /** @type {Map<number, Error>} Why each server last failed. */
  #causes = new Map();
  /** @type {Map<number, { connection: C, waiting: Flight<C>[] }>} The probes under way. */
  #probes = new Map();
  #turns = new Turns();
  #isClosed = false;
  /** @type {[version: number, ring: Ring] | undefined} */
  #ring;

  /**
   * @param {Ring} ring
   * @param {boolean} isList Whether the ring was made of a server list, and may be adapted.
   * @param {Settings} settings
   * @param {(name: string, timeout: number) => C} open
   * @param {(line: string) => void} log
   */
  constructor(ring, isList, settings, open, log) {
    this.#handle = native.routerNew(handleOf(ring), isList, settings);
    this.#open = open;
    this.#log = log;
  }

  get ring() {
    const version = native.routerVersion(this.#handle);
    if (this.#ring?.[0] !== version) this.#ring = [version, wrap(native.routerRing(this.#handle))];
    return this.#ring[1];
  }

  memberIds() {
    return native.routerMembers(this.#handle);
  }

  /** Each server's id, by name. */
  members() {
    return new Map(this.memberIds().map((id) => [this.#name(id), id]));
  }

  health() {
    return new Map(
      Array.from(this.members(), ([name, id]) => {
        const [up, failures, hints] = native.routerHealth(this.#handle, id);
        return [name, { up, failures, hints }];
      }),
    );
  }

  /** @param {Ring} ring @param {boolean} isList @param {Ring | undefined} previous @param {boolean} wasList */
  setServers(ring, isList, previous, wasList) {
    const old = previous && handleOf(previous);
    native.routerSetServers(this.#handle, handleOf(ring), isList, old, wasList, now());
    this.hasPrevious = Boolean(previous);
    const members = new Set(this.memberIds());
    this.#endConnections((server) => !members.has(server));
    for (const server of this.#causes.keys()) if (!members.has(server)) this.#causes.delete(server);
    this.#takeEvents();
  }

  /** Closes each connection once its requests are answered. A later call opens others. */
  close() {
    this.#isClosed = true;
    this.#endConnections(() => true);
  }

  /** The name of the server that a new key goes to now. Nothing is sent. @param {Key} key */
  place(key) {
    const call = this.#callOf(constants.SIGNAL, [key], []);
    const step = native.callNext(call, now());
    if (!step) throw new Error(native.callMessage(call, 0));
    return this.#name(step[1]);
  }

  /** A new connection, which the caller must end. @param {number} server */
  open(server) {
    return this.#open(this.#name(server), native.routerTimeout(this.#handle, false));
  }

  /** A call with no parts, for `start`. @param {boolean} isAtomic @param {boolean} blocks */
  newCall(isAtomic, blocks) {
    return native.callNew(this.#handle, isAtomic, blocks);
  }

  /**
   * `run` for a read of one key, cut short if all is well.
   * @param {Key} key @param {Send<C>} send @param {Finish} finish
   */
  read(key, send, finish) {
    const routed = this.#turns.isClear ? native.routerRoute(this.#handle, key) : null;
    const isVerbatim = typeof routed === 'number';
    const server = isVerbatim ? routed : routed?.[0];
    const connection = this.#connections.get(server ?? -1);
    if (server === undefined || !connection || connection.isClosed) {
      return this.run(READ, [key], [], send, finish);
    }
    const stored = /** @type {StoredKey} */ (isVerbatim ? key : routed?.[1]);
    send(
      connection,
      FIRST_PART,
      [stored],
      (outcome, reply) => {
        if (outcome === DONE) return finish([], [reply]);
        const call = this.#callOf(READ, [key], []);
        native.callResume(call, server);
        this.#report(newFlight(call, [key], send, finish, 1), server, outcome, reply);
      },
      false,
      server,
    );
  }

  /**
   * Runs a call that has one part for each key, or for each server.
   * @param {number} effect @param {Key[]} keys @param {number[]} servers
   * @param {Send<C>} send @param {Finish} finish
   */
  run(effect, keys, servers, send, finish) {
    let call;
    try {
      call = this.#callOf(effect, keys, servers);
    } catch (error) {
      const failure = {
        part: 0,
        reason: constants.REASON_REFUSED,
        error: /** @type {Error} */ (error),
      };
      return void setImmediate(finish, [failure], []);
    }
    this.start(call, keys, send, finish, { writesAll: servers.length > 0 && effect !== READ });
  }

  /**
   * Runs a call, after the earlier ones for its keys. With `keepsTurn` the later ones wait until
   * it is over, and with `writesAll` every key counts as its own.
   * @param {Handle} call @param {Key[]} keys @param {Send<C>} send @param {Finish} finish
   * @param {{ keepsTurn?: boolean, writesAll?: boolean }} order
   */
  start(call, keys, send, finish, { keepsTurn = false, writesAll = false }) {
    this.#isClosed = false;
    const flight = newFlight(call, keys, send, finish, 0);
    flight.keepsTurn = keepsTurn;
    const earlier = this.#turns.earlier(writesAll ? undefined : keys);
    if (earlier || keepsTurn) flight.release = this.#turns.hold(keys, earlier);
    if (!earlier) return this.#advance(flight);
    const begun = earlier.then(() => this.#advance(flight));
    if (writesAll) this.#turns.holdAll(begun);
  }

  /** @param {number} effect @param {Key[]} keys @param {number[]} servers */
  #callOf(effect, keys, servers) {
    const call = this.newCall(false, false);
    native.callAdd(call, effect, keys, false, servers);
    return call;
  }

  /** Begins every step that can begin. @param {Flight<C>} flight */
  #advance(flight) {
    let isHeldUp = false;
    // A step may end at once, and must not end the call from inside this loop.
    flight.running++;
    for (let step; (step = native.callNext(flight.call, now()));) {
      const [action, server, , , , delay] = step;
      isHeldUp ||= action !== SEND;
      flight.keepsTurn ||= action === EXCHANGE;
      flight.running++;
      if (action === PROBE) this.#probe(flight, server);
      else if (delay) setTimeout(this.#send.bind(this, flight, step), 1000 * delay);
      else this.#send(flight, step);
    }
    const isOver = --flight.running === 0;
    // Once it is on its connection, the next for the key can follow it there.
    const isUnderWay = flight.keys.length === 1 && !flight.keepsTurn;
    if (isHeldUp && !isOver) flight.release ??= this.#turns.hold(flight.keys);
    else if (isOver || isUnderWay) flight.release = void flight.release?.();
    this.#takeEvents();
    if (!isOver) return;
    const failures = this.#failures(flight);
    // A loop that retries at once would otherwise never let a repair run.
    if (failures.length) setImmediate(flight.finish, failures, flight.replies);
    else flight.finish(failures, flight.replies);
  }

  /** Carries out any step but a probe. @param {Flight<C>} flight @param {Step} step */
  #send(flight, [action, server, parts, keys, isTentative]) {
    // Neither a repair nor the end of a closed client's call may leave a connection open.
    const isPassing = !flight.send || this.#isClosed;
    const kept = isPassing ? undefined : this.#connections.get(server);
    const connection = kept && !kept.isClosed ? kept : this.open(server);
    if (!isPassing) this.#connections.set(server, connection);
    /** @type {Done} */
    const done = (outcome, reply, missed) => {
      if (outcome === DONE && action === SEND) flight.replies.push(reply);
      if (outcome === DONE && missed?.length) native.callMissed(flight.call, server, missed);
      if (
        outcome === DONE &&
        action === EXCHANGE &&
        !native.callAnswer(flight.call, server, reply)
      ) {
        connection.garbled('an earlier one did not answer its request');
        [outcome, reply] = [LOST, new Error(`the server's reply is garbage: ${reply}`)];
      }
      this.#report(flight, server, outcome, reply);
    };
    if (action === SEND) flight.send?.(connection, parts, keys, done, isTentative, server);
    else if (action === EXCHANGE) connection.exchange(keys, done);
    else connection.invalidate(keys, done);
    if (!flight.send) connection.keepProcessAlive(false);
    if (isPassing) connection.end();
  }

  /** @param {Flight<C>} flight @param {number} server @param {number} outcome @param {Error} error */
  #report(flight, server, outcome, error) {
    if (outcome !== DONE) flight.errors.set(server, error);
    if (outcome !== DONE && outcome !== REFUSED) this.#causes.set(server, error);
    native.callReport(flight.call, server, outcome, now());
    flight.running--;
    this.#advance(flight);
  }

  /** Calls that fail together share one probe. @param {Flight<C>} flight @param {number} server */
  #probe(flight, server) {
    const { connection, waiting } = this.#probes.get(server) ?? this.#startProbe(server);
    waiting.push(flight);
    if (flight.send) connection.keepProcessAlive(true);
  }

  /** @param {number} server */
  #startProbe(server) {
    const connection = this.#open(this.#name(server), native.routerTimeout(this.#handle, true));
    /** @type {Flight<C>[]} */
    const waiting = [];
    this.#probes.set(server, { connection, waiting });
    connection.keepProcessAlive(false);
    connection.probe((outcome, error) => {
      this.#probes.delete(server);
      if (outcome !== DONE && outcome !== REFUSED) this.#causes.set(server, error);
      // The first call knows how long the probe took, so it has the last word.
      for (const each of waiting.toReversed()) native.callReport(each.call, server, outcome, now());
      for (const each of waiting) {
        each.running--;
        this.#advance(each);
      }
    });
    return { connection, waiting };
  }

  /** @param {Flight<C>} flight */
  #failures({ call, errors }) {
    /** @type {Map<string, Error>} */
    const made = new Map();
    return native.callFailures(call).map(([part, reason, server]) => {
      const own = errors.get(server ?? -1);
      let error = reason === constants.REASON_REFUSED ? own : made.get(`${reason} ${server}`);
      if (!error) {
        const cause = /** @type {NodeJS.ErrnoException} */ (own ?? this.#causes.get(server ?? -1));
        const message = native.callMessage(call, part) + (cause ? ` (${cause.message})` : '');
        const outcomeUnknown = reason === constants.REASON_UNKNOWN;
        error = Object.assign(new Error(message, { cause }), { code: cause?.code, outcomeUnknown });
        made.set(`${reason} ${server}`, error);
      }
      return { part, reason, error };
    });
  }

  #takeEvents() {
    for (let next; (next = native.routerNextEvent(this.#handle));) {
      const [event, server] = next;
      if (event === EVENT_NEEDS_REPAIR) {
        Router.#repairLater(new WeakRef(this), this.#handle, server);
        continue;
      }
      const cause = event === EVENT_UP ? undefined : this.#causes.get(server);
      const news = event === EVENT_UP ? 'is up again' : `is down: ${cause?.message}`;
      const line = `anyring: ${native.routerName(this.#handle, server, true)} ${news}`;
      // Apart from the call, which a listener that throws must not cut short.
      const name = this.#name(server);
      queueMicrotask(() => {
        this.#log(line);
        if (event === EVENT_UP) this.emitter?.emit('up', name);
        else this.emitter?.emit('down', name, cause);
      });
    }
  }

  /**
   * Goes on until the server needs nothing more, or the client is gone.
   * @param {WeakRef<Router<any>>} weak @param {Handle} handle @param {number} server
   */
  static #repairLater(weak, handle, server) {
    const delay = native.routerRepairDelay(handle, server);
    if (delay === null) return;
    const again = () => Router.#repairLater(weak, handle, server);
    const repair = () => {
      const router = weak.deref();
      if (router)
        router.#advance(newFlight(native.callNewRepair(handle, server), [], undefined, again, 0));
    };
    setTimeout(repair, 1000 * delay).unref();
  }

  /** @param {number} server */
  #name(server) {
    return native.routerName(this.#handle, server, false);
  }

  /** @param {(server: number) => boolean} isEnded */
  #endConnections(isEnded) {
    for (const [server, connection] of this.#connections) {
      if (isEnded(server) && this.#connections.delete(server)) connection.end();
    }
  }
}

/**
 * @template C
 * @param {Handle} call @param {Key[]} keys @param {Send<C> | undefined} send
 * @param {Finish} finish @param {number} running
 * @returns {Flight<C>}
 */
function newFlight(call, keys, send, finish, running) {
  return {
    call,
    keys,
    send,
    finish,
    running,
    replies: [],
    errors: new Map(),
    keepsTurn: false,
    release: undefined,
  };
}

module.exports = { Router };
