// A client's counts, latency and hot keys. The library keeps them, and this gives them types.
'use strict';

const { addon } = require('../addon');
const check = require('../arguments');

/** @import { Handle } from '../addon' */

/**
 * A histogram of how long calls took, in seconds.
 * @typedef {object} Latency
 * @property {number} count
 * @property {number} sum
 * @property {[seconds: number, count: number][]} buckets Times in rising order, each with the number of calls that took no longer.
 */
/**
 * One server's use by this client.
 * @typedef {object} Metrics
 * @property {number} calls Round trips for the program's commands.
 * @property {number} errors The calls that were not sent, got no reply, or got an error for some key.
 * @property {number} hits The keys that were read, and had a value.
 * @property {number} misses
 * @property {number} previousHits The hits on keys that are only there because the previous ring puts them there.
 * @property {number} sentBytes The size of the keys and values that were sent.
 * @property {number} receivedBytes The size of the values that were read.
 * @property {Latency} latency
 * @property {boolean} up
 * @property {number} hints How many keys it has yet to be told to delete.
 * @property {boolean} inPreviousRing
 */
/**
 * @typedef {object} HotKey
 * @property {string} key As its server has it. It ends in `...` in place of a session's id, or past 250 bytes.
 * @property {string} server
 * @property {number} share Its part of all the keys in recent calls, from 0 to 1.
 */
/** @typedef {Readonly<Record<string, string | number>> | ReadonlyMap<string, string | number>} Labels */

/**
 * @typedef {object} Native
 * @property {(router: Handle) => string} routerMetricsJson
 * @property {(router: Handle, count: number) => string} routerHotKeysJson
 * @property {(router: Handle, labels: [string, string][]) => string} routerPrometheus
 */

const native = /** @type {Native} */ (/** @type {unknown} */ (addon));

/** @param {Handle} router @returns {Map<string, Metrics>} */
function metricsOf(router) {
  const servers = new Map();
  for (const { name, ...fields } of JSON.parse(native.routerMetricsJson(router))) {
    const renamed = Object.entries(fields).map(([field, value]) => [check.camelCase(field), value]);
    servers.set(name, Object.fromEntries(renamed));
  }
  return servers;
}

/** @param {Handle} router @param {number} [count] @returns {HotKey[]} */
function hotKeysOf(router, count = 10) {
  return JSON.parse(native.routerHotKeysJson(router, check.count('the number of keys', count)));
}

/** @param {Handle} router @param {Labels} [labels] */
function prometheusOf(router, labels = {}) {
  const entries = check.entriesOf(labels);
  if (!entries) throw check.wrongType('the labels', 'an object or a Map', labels);
  return native.routerPrometheus(
    router,
    Array.from(entries, ([name, value]) => [String(name), String(value)]),
  );
}

module.exports = { hotKeysOf, metricsOf, prometheusOf };
