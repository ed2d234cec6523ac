// The list of schemes.
'use strict';

const { addon } = require('./addon');
const { camelCase } = require('./arguments');

/** @typedef {{ name: string, default: string | number | boolean, allowed: string, about: string }} Option */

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

module.exports = { schemes };
