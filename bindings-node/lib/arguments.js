// The types of arguments. The addon checks them, and asks this file what only JavaScript can say.
'use strict';

const { inspect } = require('node:util');

const { addon } = require('./addon');

const { count, optionTexts } = addon;

/**
 * A server. A scheme refuses the optional fields that it has no use for.
 * @typedef {object} Node
 * @property {string} name
 * @property {number} [weight] 1 by default.
 * @property {string} [alias] What the program hashes in place of the name.
 * @property {string} [zone] The rack, zone or sub-cluster.
 * @property {readonly (bigint | number | string)[]} [tokens] Explicit positions on the ring.
 * @property {readonly (readonly [number, number])[]} [slots] Ranges, both ends included.
 * @property {boolean} [backup] Whether it gets keys only while every other kind of node is down.
 */
/** @typedef {(Iterable<string | Node> & object) | ReadonlyMap<string, number> | Readonly<Record<string, number>>} Nodes */
/** @typedef {Readonly<Record<string, string | number | boolean | undefined>>} Options */
/** @typedef {number | { factor?: number }} Factor Of bounded loads; 1.25 by default. */

/** @param {string} what @param {string} wanted @param {unknown} value */
function wrongType(what, wanted, value) {
  return new TypeError(`${what} must be ${wanted}, not ${addon.shown(value)}`);
}

/** @param {string} what @param {unknown} value */
function text(what, value) {
  if (typeof value !== 'string') throw wrongType(what, 'a string', value);
  // As UTF-8 it would become U+FFFD, and so another text.
  if (!value.isWellFormed()) throw new RangeError(`${what} holds a lone surrogate`);
  return value;
}

/**
 * The one setting that an object of options may have.
 * @param {string} name
 * @param {unknown} options
 */
function onlyOption(name, options = {}) {
  const entries = entriesOf(options);
  if (!entries) throw wrongType('the options', 'an object', options);
  const given = new Map(entries);
  const unknown = [...given.keys()].find((key) => key !== name);
  if (unknown !== undefined)
    throw new TypeError(`unknown option ${unknown}: there is only ${name}`);
  return given.get(name);
}

/** The factor, given alone or as an option. @param {unknown} given */
function factor(given) {
  return typeof given === 'object' ? onlyOption('factor', given) : given;
}

/** @param {unknown} value @returns {value is Iterable<unknown>} */
function isIterable(value) {
  return typeof value === 'object' && value !== null && Symbol.iterator in value;
}

/** @param {string} what @param {unknown} items */
function several(what, items) {
  if (!isIterable(items)) throw wrongType(what, 'a list', items);
  return items;
}

/**
 * The entries of a Map or of a plain object, or undefined for anything else.
 * @param {unknown} value
 * @returns {Iterable<[unknown, unknown]> | undefined}
 */
function entriesOf(value) {
  const tag = Object.prototype.toString.call(value);
  if (tag === '[object Map]') return /** @type {Map<unknown, unknown>} */ (value);
  return tag === '[object Object]' && !isIterable(value)
    ? Object.entries(Object(value))
    : undefined;
}

/** @param {Iterable<unknown> | undefined} items @param {number} most */
function first(items, most) {
  if (!items) return undefined;
  const kept = [];
  for (const item of items) if (kept.push(item) >= most) break;
  return kept;
}

/** @param {string} name */
function camelCase(name) {
  return name.replace(/_(.)/g, (_, initial) => initial.toUpperCase());
}

addon.setHelpers({
  items: (value, most) => first(isIterable(value) ? value : undefined, most),
  entries: (value, most) => first(entriesOf(value), most),
  fieldNames: (value) =>
    typeof value === 'object' && value && !Array.isArray(value) ? Object.keys(value) : undefined,
  isRing: (value) => typeof Object(value).withDown === 'function',
  // A string that was cut short could show the start of a password, so the addon cuts it later.
  shown: (value) =>
    inspect(value, { depth: 1, maxStringLength: null, maxArrayLength: 4, breakLength: Infinity }),
});

module.exports = {
  camelCase,
  count,
  entriesOf,
  factor,
  onlyOption,
  optionTexts,
  several,
  text,
  wrongType,
};
