// A client's nodes, their health, and the events that tell of it.
'use strict';

const { Ring, handleOf, wrap } = require('../../ring');
const { constants, native, now } = require('./native');
const { ringOf } = require('./settings');
const { Shard } = require('./shard');

/** @import { EventEmitter } from 'node:events' */
/** @import { Dialer, Owner } from './line' */
/** @import { Listed, Setup } from './settings' */
/** @typedef {{ up: boolean, failures: number, hints: number }} Health */
/**
 * @typedef {object} Adapter What differs between stock clients.
 * @property {(name: string) => Dialer} dial It throws if a setting cannot be honoured.
 * @property {EventEmitter} emitter It emits `down` and `up`.
 */

class Pool {
  router;
  /** What is put before every key. */
  prefix;
  #adapter;
  #owner;
  #keepsProcessAlive = true;
  /** @type {Map<number, Shard>} */
  #shards = new Map();
  /** @type {[version: number, ring: Ring] | undefined} */
  #ring;

  /** @param {Setup} setup @param {Adapter} adapter @param {Owner} owner */
  constructor(
    { servers, ring, model, previous, prefix, hashTag, failover, deadTimeout },
    adapter,
    owner,
  ) {
    this.#adapter = adapter;
    this.#owner = owner;
    const { timeout = 0 } = adapter.dial(model);
    for (const name of ring.names) adapter.dial(name);
    this.router = native.routerNew(handleOf(ring), !(servers instanceof Ring), {
      protocol: constants.REDIS,
      failover: failover ?? false,
      prefix,
      hashTag,
      timeout: timeout / 1000,
      deadTime: deadTimeout,
    });
    this.prefix = String(this.ring.options.prefix ?? prefix ?? '');
    if (previous !== undefined && ring.size)
      this.#setRings(ring, !(servers instanceof Ring), previous);
  }

  get ring() {
    const version = native.routerVersion(this.router);
    if (this.#ring?.[0] !== version) this.#ring = [version, wrap(native.routerRing(this.router))];
    return this.#ring[1];
  }

  names() {
    return native.routerMembers(this.router).map((server) => this.#name(server));
  }

  /** @returns {Map<string, Health>} */
  health() {
    return new Map(
      native.routerMembers(this.router).map((server) => {
        const [up, failures, hints] = native.routerHealth(this.router, server);
        return [this.#name(server), { up, failures, hints }];
      }),
    );
  }

  /** The name of the node that a new key goes to now. Nothing is sent. @param {(string | Buffer)[]} pieces */
  place(...pieces) {
    const key = Buffer.concat([this.prefix, ...pieces].map((piece) => Buffer.from(piece)));
    return this.#name(native.routerPlace(this.router, key, now()));
  }

  /** @param {Listed} servers @param {Listed | undefined} previous */
  setServers(servers, previous) {
    this.#setRings(this.ringLike(servers, this.ring), !(servers instanceof Ring), previous);
  }

  /** Whether it is a member that has been used. @param {number} server */
  has(server) {
    return this.#shards.has(server);
  }

  /** @param {number} server */
  shard(server) {
    return this.#shards.get(server) ?? this.#newShard(server);
  }

  /** @param {number | null} server */
  cause(server) {
    return this.#shards.get(server ?? -1)?.cause;
  }

  /** Whether idle connections do. @param {boolean} keeps */
  keepProcessAlive(keeps) {
    this.#keepsProcessAlive = keeps;
    for (const shard of this.#shards.values()) shard.keepProcessAlive(keeps);
  }

  /** @param {Error} [error] Fails the commands that block. */
  close(error) {
    for (const shard of this.#shards.values()) shard.close(error);
  }

  /** Tells of each server that went or returned, and gives those that need repair. */
  takeEvents() {
    const needy = [];
    for (let next; (next = native.routerNextEvent(this.router));) {
      const [event, server] = next;
      if (event === constants.EVENT_NEEDS_REPAIR) needy.push(server);
      else this.#tell(server, event === constants.EVENT_UP);
    }
    return needy;
  }

  /** @param {number} server @param {boolean} isUp */
  #tell(server, isUp) {
    const [name, cause, { emitter }] = [this.#name(server), this.cause(server), this.#adapter];
    const news = isUp ? 'is up again' : `is down: ${cause?.message}`;
    const line = `anyring: ${native.routerName(this.router, server, true)} ${news}`;
    // Apart from the job, which a listener that throws must not cut short.
    queueMicrotask(() => {
      console.warn(line);
      if (isUp) emitter.emit('up', name);
      else emitter.emit('down', name, cause);
    });
  }

  /** @param {number} server */
  #newShard(server) {
    const timeout = (/** @type {boolean} */ ofProbe) =>
      1000 * native.routerTimeout(this.router, ofProbe);
    const dialer = this.#adapter.dial(this.#name(server));
    const shard = new Shard(dialer, this.#owner, [timeout(false), timeout(true)]);
    shard.keepProcessAlive(this.#keepsProcessAlive);
    if (native.routerMembers(this.router).includes(server)) this.#shards.set(server, shard);
    return shard;
  }

  /** @param {Ring} ring @param {boolean} isList @param {Listed | undefined} previous */
  #setRings(ring, isList, previous) {
    const old = previous === undefined ? undefined : handleOf(this.ringLike(previous, ring));
    const wasList = !(previous instanceof Ring);
    native.routerSetServers(this.router, handleOf(ring), isList, old, wasList, now());
    const members = new Set(native.routerMembers(this.router));
    for (const [server, shard] of this.#shards) {
      if (!members.has(server) && this.#shards.delete(server)) shard.close();
    }
  }

  /** A list gets the model's scheme. A Ring brings its own. @param {Listed} servers @param {Ring} model */
  ringLike(servers, model) {
    const ring =
      servers instanceof Ring ? ringOf(servers) : ringOf(servers, model.scheme, model.options);
    for (const name of ring.names) this.#adapter.dial(name);
    return ring;
  }

  /** @param {number} server */
  #name(server) {
    return native.routerName(this.router, server, false);
  }
}

module.exports = { Pool };
