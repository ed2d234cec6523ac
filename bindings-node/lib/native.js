// The base of every class whose state is in the addon.
'use strict';

const NOT_CLONEABLE = Symbol("pass a Ring's toJson() instead: an object of anyring's");

class Native {
  /**
   * `structuredClone` and `postMessage` skip private fields, and would give an empty object in
   * silence. They refuse a symbol, with a message that quotes it.
   * @private
   */
  native = NOT_CLONEABLE;
}

module.exports = { Native };
