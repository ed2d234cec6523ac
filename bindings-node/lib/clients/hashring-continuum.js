// One arrangement of npm hashring's servers. The scheme node-hashring answers wherever it can.
// The points are laid out here only for the rest: another hash, a server's own vnodes, and calls
// that show single points.
'use strict';

const { createHash } = require('node:crypto');

const { Ring } = require('../ring');

/** @typedef {{ string: string, host: string, port: number | string, weight: number, vnodes?: number }} Server */
/** @typedef {string | ((key: string) => string | ArrayLike<number>)} Algorithm */
/** @typedef {{ algorithm: Algorithm, vnode: number, replicas: number, defaultport: unknown }} Settings */
/** @typedef {{ value: number, server: string }} Point */

const MAX_POINTS = 2 ** 26;

/** @param {Algorithm} algorithm @param {string} text @returns {ArrayLike<number>} */
function digest(algorithm, text) {
  if (typeof algorithm === 'string') return createHash(algorithm).update(text).digest();
  const hash = algorithm(text);
  return typeof hash === 'string' ? hash.split('').map((unit) => unit.charCodeAt(0)) : hash;
}

/** Bytes past the digest's end count as 0. @param {ArrayLike<number>} bytes @param {number} index */
function word(bytes, index) {
  const at = 4 * index;
  return ((bytes[at + 3] << 24) | (bytes[at + 2] << 16) | (bytes[at + 1] << 8) | bytes[at]) >>> 0;
}

/** Whether its host and port are those that its name gives, as an object's may not be. @param {Server} server */
function isAsNamed({ string, host, port }) {
  const pieces = string.split(':');
  return pieces[0] === host && Object.is(Number(pieces[1]), port);
}

class Continuum {
  #settings;
  /** @type {{ name: string, label: string, digests: number }[]} */
  #members;
  /** @type {Ring | undefined} */
  #ring;
  /** @type {Point[] | undefined} */
  #points;

  /** @param {readonly Server[]} servers @param {Settings} settings */
  constructor(servers, settings) {
    const { algorithm, vnode: vnodes, replicas, defaultport: defaultPort } = settings;
    const total = servers.reduce((sum, { weight }) => sum + weight, 0);
    const hasOwnCount = (/** @type {Server} */ server) => (server.vnodes || vnodes) !== vnodes;
    this.#settings = { algorithm, replicas };
    this.#members = servers.map((server) => ({
      name: server.string,
      label: defaultPort && server.port === defaultPort ? server.host : server.string,
      digests: hasOwnCount(server)
        ? Number(server.vnodes)
        : Math.floor((server.weight / total) * vnodes * servers.length),
    }));
    const whole = (/** @type {number} */ count) => (count > 0 ? Math.ceil(count) : 0);
    /** How many points there are. */
    this.size =
      this.#members.reduce((sum, { digests }) => sum + whole(digests), 0) * whole(replicas);
    if (this.size > MAX_POINTS) {
      throw new RangeError(`these vnodes and replicas give more than ${MAX_POINTS} points`);
    }

    const isScheme =
      algorithm === 'md5' &&
      Number.isInteger(vnodes) &&
      [1, 2, 3, 4].includes(replicas) &&
      !servers.some(hasOwnCount) &&
      (!defaultPort || servers.every(isAsNamed)) &&
      new Set(servers.map(({ string }) => string)).size === servers.length;
    if (isScheme) {
      this.#ring = new Ring(
        servers.map(({ string, weight }) => ({ name: string, weight })),
        'node-hashring',
        {
          vnodes,
          pointsPerDigest: replicas,
          defaultPort: Number.isInteger(defaultPort) ? Number(defaultPort) : 0,
        },
      );
    } else {
      // Now, so that a bad algorithm is reported now.
      this.points();
    }
  }

  /** The servers that have a point. */
  owners() {
    return this.#members.filter(({ digests }) => digests > 0).map(({ name }) => name);
  }

  /** Every point, ascending. */
  points() {
    if (this.#points) return this.#points;
    const { algorithm, replicas } = this.#settings;
    const points = [];
    for (const { name, label, digests } of this.#members) {
      for (let number = 0; number < digests; number++) {
        const bytes = digest(algorithm, `${label}-${number}`);
        for (let at = 0; at < replicas; at++) points.push({ value: word(bytes, at), server: name });
      }
    }
    return (this.#points = points.sort((a, b) => a.value - b.value));
  }

  /** @param {string} key @returns {string | undefined} */
  get(key) {
    return this.#ring ? this.#ring.get(key) : this.points()[this.#position(key)]?.server;
  }

  /**
   * The servers met once round from the key. Repeats may be left out if `distinct` says how many
   * different ones are wanted.
   * @param {string} key @param {number} [distinct]
   * @returns {Iterable<string>}
   */
  *walk(key, distinct) {
    if (this.#ring && distinct !== undefined) return yield* this.#ring.replicas(key, distinct);
    const [points, start] = [this.points(), this.#position(key)];
    for (let step = 0; step < points.length; step++) {
      yield points[(start + step) % points.length].server;
    }
  }

  /** The first point at or above the key's hash. @param {string} key */
  #position(key) {
    const [points, hash] = [this.points(), word(digest(this.#settings.algorithm, key), 0)];
    let [low, high] = [0, points.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (points[middle].value < hash) low = middle + 1;
      else high = middle;
    }
    return low === points.length ? 0 : low;
  }
}

module.exports = { Continuum };
