// Which scheme is this cluster using?
'use strict';

const { addon } = require('./addon');
const check = require('./arguments');
const { isInteger, writtenKey } = require('./keys');
const { wrap } = require('./ring');

/** @import { Nodes } from './arguments' */
/** @import { Key } from './keys' */
/** @import { Ring } from './ring' */

/**
 * A ring that explains the observations.
 * @typedef {object} Candidate
 * @property {Ring} ring
 * @property {number} agreement The fraction of the observed keys that it puts where they were seen.
 * @property {Map<string, string>} observedNames For each node that the ring spells differently,
 *   the name that it was observed under.
 * @property {string} unhashedPrefix A start of the stored keys that the client does not hash, or
 *   nothing. Give `ring` keys without it.
 */
/** @typedef {'identified' | 'indistinguishable' | 'likely' | 'partial' | 'too-few' | 'nothing-fits'} Verdict */
/** @typedef {Candidate[] & { verdict: Verdict, message: string }} Identification */

/** @param {string} what @param {unknown} pairs */
function pairsOf(what, pairs) {
  return Array.from(check.entriesOf(pairs) ?? check.several(what, pairs), (pair) => {
    if (Array.isArray(pair) && pair.length === 2) return pair;
    throw check.wrongType(`each of ${what}`, 'a pair', pair);
  });
}

/**
 * Finds the rings that put keys where they were observed: best first, with a `verdict` on how
 * far to trust the first and a `message` that says what to do next.
 * @param {Iterable<readonly [Key, string]> | Readonly<Record<string, string>>} observed
 *   From keys to server names.
 * @param {Nodes} [nodes] The servers as far as they are known.
 * @param {{ otherNames?: ReadonlyMap<string, string[]> | Readonly<Record<string, string[]>> }} [options]
 *   For a node, further names by which its clients may know it.
 * @returns {Identification}
 */
function identify(observed, nodes, options) {
  const [json, rings] = addon.identify(
    pairsOf('the observations', observed).map(([key, node]) => [
      writtenKey(key),
      isInteger(key),
      node,
    ]),
    nodes ?? [],
    pairsOf('the other names', check.onlyOption('otherNames', options) ?? {}),
  );
  const { verdict, message, candidates } = JSON.parse(json);
  /** @param {{ agreement: number, observed_names: Record<string, string>, unhashed_prefix: string }} each @param {number} at */
  const candidate = (each, at) => ({
    ring: wrap(rings[at]),
    agreement: each.agreement,
    observedNames: new Map(Object.entries(each.observed_names)),
    unhashedPrefix: each.unhashed_prefix,
  });
  return Object.defineProperties(candidates.map(candidate), {
    verdict: { value: verdict },
    message: { value: message },
  });
}

module.exports = { identify };
