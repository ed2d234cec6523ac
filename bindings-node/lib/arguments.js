// Checks the types of arguments and spells them for the C layer, which checks their values.
'use strict';

const { inspect } = require('node:util');

/** @import { NodeEntry, Texts } from './addon' */

/**
 * A server. A scheme refuses the optional fields that it has no use for.
 * @typedef {object} Node
 * @property {string} name
 * @property {number} [weight] 1 by default.
 * @property {string} [alias] What the program hashes in place of the name.
 * @property {string} [zone] The rack, zone or sub-cluster.
 * @property {readonly (bigint | number | string)[]} [tokens] Explicit positions on the ring.
 * @property {readonly (readonly [number, number])[]} [slots] Ranges, both ends included.
 */
/** @typedef {(Iterable<string | Node> & object) | ReadonlyMap<string, number> | Readonly<Record<string, number>>} Nodes */
/** @typedef {Readonly<Record<string, string | number | boolean | undefined>>} Options */
/** @typedef {number | { factor?: number }} Factor Of bounded loads; 1.25 by default. */

const MAX_NODES = 65535;
const FIELDS = ['name', 'weight', 'alias', 'zone', 'tokens', 'slots'];

/** @param {string} what @param {string} wanted @param {unknown} value */
function wrongType(what, wanted, value) {
  const shown = inspect(value, { depth: 1, maxStringLength: 80, maxArrayLength: 4 });
  return new TypeError(`${what} must be ${wanted}, not ${shown}`);
}

/** @param {string} what @param {unknown} value */
function text(what, value) {
  if (typeof value !== 'string') throw wrongType(what, 'a string', value);
  // As UTF-8 it would become U+FFFD, and so another text.
  if (!value.isWellFormed()) throw new RangeError(`${what} holds a lone surrogate`);
  return value;
}

/** @param {string} what @param {unknown} value */
function real(what, value) {
  if (typeof value !== 'number') throw wrongType(what, 'a number', value);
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

/** @param {unknown} given */
function factor(given) {
  return real(
    'the factor',
    (typeof given === 'object' ? onlyOption('factor', given) : given) ?? 1.25,
  );
}

/** @param {string} what @param {unknown} value */
function integer(what, value) {
  if (typeof value === 'bigint') return value;
  if (typeof value !== 'number') throw wrongType(what, 'an integer', value);
  if (!Number.isSafeInteger(value)) {
    throw new RangeError(
      `${what} cannot be ${value}: it takes an integer, as a bigint from 2^53 up`,
    );
  }
  return BigInt(value);
}

/** @param {string} what @param {unknown} value @param {number} bits */
function unsigned(what, value, bits) {
  const whole = integer(what, value);
  if (BigInt.asUintN(bits, whole) !== whole) {
    throw new RangeError(`${what} cannot be ${whole}: it takes 0 up to 2^${bits} - 1`);
  }
  return whole;
}

/** @param {string} what @param {unknown} value */
function count(what, value) {
  return Number(unsigned(what, value, 32));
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

/** @param {unknown} token */
function tokenText(token) {
  // Documents and drivers write tokens as decimal strings.
  return typeof token === 'string' && /^-?\d+$/.test(token) ? token : integer('a token', token);
}

/** @param {unknown} pair */
function slotsText(pair) {
  if (!Array.isArray(pair) || pair.length !== 2) {
    throw wrongType('a range of slots', 'a pair [first, last]', pair);
  }
  return pair.map((slot) => integer('a slot', slot)).join('-');
}

/** @param {unknown} node @returns {NodeEntry} */
function nodeEntry(node) {
  if (typeof node === 'string') return [text("a node's name", node), 1, []];
  if (typeof node !== 'object' || node === null || Array.isArray(node)) {
    throw wrongType('a node', 'a name or an object such as { name, weight }', node);
  }
  const given = /** @type {Node} */ (node);
  const name = text("a node's name", given.name);
  const of = `of node ${JSON.stringify(name)}`;
  const unknown = Object.keys(node).find((field) => !FIELDS.includes(field));
  if (unknown !== undefined) {
    throw new TypeError(`unknown field ${unknown} ${of}: a node has ${FIELDS.join(', ')}`);
  }
  const { weight = 1, alias, zone, tokens, slots } = given;
  /** @type {Texts} */
  const fields = [];
  if (alias != null) fields.push(['alias', text(`the alias ${of}`, alias)]);
  if (zone != null) fields.push(['zone', text(`the zone ${of}`, zone)]);
  if (tokens != null)
    fields.push(['tokens', Array.from(several(`the tokens ${of}`, tokens), tokenText).join()]);
  if (slots != null)
    fields.push(['slots', Array.from(several(`the slots ${of}`, slots), slotsText).join()]);
  return [name, real(`the weight ${of}`, weight), fields];
}

/**
 * Converts items up to one past the limit on nodes, which is enough for the refusal.
 * @template T, U
 * @param {Iterable<T>} items
 * @param {(item: T) => U} convert
 */
function limited(items, convert) {
  const converted = [];
  for (const item of items) if (converted.push(convert(item)) > MAX_NODES) break;
  return converted;
}

/** @param {unknown} nodes */
function nodeEntries(nodes) {
  // A ring iterates over its names alone, and its weights would be lost.
  if (typeof Object(nodes).withDown === 'function')
    throw wrongType('the nodes', "a list, such as a Ring's `nodes`", nodes);
  const weights = entriesOf(nodes);
  if (weights)
    return limited(weights, ([name, weight]) => nodeEntry({ name, weight: weight ?? null }));
  return limited(several('the nodes', nodes), nodeEntry);
}

/** @param {unknown} names */
function nameList(names) {
  return Array.from(several('the names', names), (name) =>
    text("a node's name", Object(name).name ?? name),
  );
}

/** @param {unknown} options @returns {Texts} */
function optionTexts(options) {
  const entries = entriesOf(options);
  if (!entries) throw wrongType('the options', 'an object', options);
  const given = [...entries].filter(([, value]) => value != null);
  return given.map(([name, value]) => {
    if (!['string', 'number', 'bigint', 'boolean'].includes(typeof value)) {
      throw wrongType(`the option ${name}`, 'a string, a number or a boolean', value);
    }
    const snakeCase = text('an option', name).replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`);
    return [snakeCase, text(`the option ${name}`, String(value))];
  });
}

/** @param {string} name */
function camelCase(name) {
  return name.replace(/_(.)/g, (_, initial) => initial.toUpperCase());
}

module.exports = {
  camelCase,
  count,
  entriesOf,
  factor,
  limited,
  nameList,
  nodeEntries,
  onlyOption,
  optionTexts,
  real,
  several,
  text,
  unsigned,
  wrongType,
};
