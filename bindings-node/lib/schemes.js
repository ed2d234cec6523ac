// The list of schemes.
'use strict';

const { addon } = require('./addon');
const { camelCase } = require('./arguments');

/**
 * An option of a scheme. Its `default` is null if it must be given.
 * @typedef {{ name: string, default: string | number | boolean | null, allowed: string, about: string }} Option
 */

/**
 * A named placement rule.
 * @typedef {object} Scheme
 * @property {string} name
 * @property {string} matches The program whose placement it reproduces, or the algorithm that it is.
 * @property {Record<string, Option>} options
 * @property {string[]} fields The optional node fields that it reads.
 */

/**
 * Every scheme, with whom it matches and its options.
 * @returns {Scheme[]}
 */
function schemes() {
  /** @type {(Omit<Scheme, 'options'> & { options: Option[] })[]} */
  const listed = JSON.parse(addon.schemesJson());
  return listed.map((scheme) => {
    const options = scheme.options.map((option) => ({ ...option, name: camelCase(option.name) }));
    return {
      ...scheme,
      options: Object.fromEntries(options.map((option) => [option.name, option])),
    };
  });
}

/** @type {Scheme[] | undefined} */
let known;

/**
 * A scheme's options, each with its default.
 * @param {string} scheme
 */
function defaultsOf(scheme) {
  known ??= schemes();
  const options = known.find(({ name }) => name === scheme)?.options ?? {};
  return Object.values(options).map((option) => [option.name, option.default]);
}

module.exports = { defaultsOf, schemes };
