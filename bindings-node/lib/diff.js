// What moves from one ring to another.
'use strict';

const { addon } = require('./addon');

/** @import { Handle } from './addon' */
/** @typedef {{ from: string | undefined, to: string | undefined }} Way Undefined is no node. */
/** @typedef {Way & { first: bigint, last: bigint }} MovedRange Both ends are included. */

/**
 * All figures are fractions of all keys.
 * @typedef {object} Diff
 * @property {number} moved
 * @property {number} least The least that any scheme could move to reach the new shares.
 * @property {number} needless How much moves between nodes that are up and unchanged in both rings.
 * @property {boolean} exact Whether the figures come from the rings themselves, not from a sample.
 * @property {number} error Three standard errors of `moved`; 0 if it is exact.
 * @property {(Way & { share: number })[]} flows What moves where, the largest first.
 * @property {MovedRange[] | undefined} ranges The hash values, tokens or slots that move, if exact.
 * @property {number | undefined} modulus If set, `ranges` are remainders of the key hash by this.
 */

/** @param {string | null} from @param {string | null} to @returns {Way} */
function way(from, to) {
  return { from: from ?? undefined, to: to ?? undefined };
}

/** @param {Handle} old @param {Handle} next @returns {Pick<Diff, 'ranges' | 'modulus'>} */
function positions(old, next) {
  /** @type {{ modulus: number | null, ranges: [string, string, string | null, string | null][] } | null} */
  const report = JSON.parse(addon.movedRangesJson(old, next));
  const ranges = report?.ranges.map(([first, last, from, to]) => ({
    first: BigInt(first),
    last: BigInt(last),
    ...way(from, to),
  }));
  return { ranges, modulus: report?.modulus ?? undefined };
}

/** @param {Handle} old @param {Handle} next @returns {Diff} */
function diff(old, next) {
  const report = JSON.parse(addon.diffJson(old, next));
  for (const flow of report.flows) Object.assign(flow, way(flow.from, flow.to));
  /** @type {ReturnType<typeof positions> | undefined} */
  let listed;
  // There can be a million ranges, so they are made on demand. Being bigints, they are kept out
  // of JSON.stringify's way too.
  return Object.defineProperties(report, {
    ranges: { get: () => (listed ??= positions(old, next)).ranges },
    modulus: { get: () => (listed ??= positions(old, next)).modulus },
  });
}

module.exports = { diff };
