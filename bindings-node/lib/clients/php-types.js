// What PHP has and JavaScript lacks, as inert records.
'use strict';

/**
 * An object's members under their stored names: `id`, `\0*\0id` or `\0Class\0id`.
 * The plain name finds a protected or private member too.
 * @extends {Map<string, any>}
 */
class Members extends Map {
  /** @param {Iterable<readonly [string | number, unknown]>} [entries] */
  constructor(entries = []) {
    super();
    for (const [name, value] of entries) super.set(String(name), value);
    // A property that was assigned in place of `set` would never reach PHP.
    Object.preventExtensions(this);
  }

  /** @param {string | number} given */
  #stored(given) {
    const name = String(given);
    if (super.has(name)) return name;
    // PHP lists a parent's members first, and a class's own hides them.
    const isIt = (/** @type {string} */ each) => each[0] === '\0' && each.endsWith(`\0${name}`);
    return [...this.keys()].findLast(isIt) ?? name;
  }

  /** @param {string | number} name */
  get(name) {
    return super.get(this.#stored(name));
  }

  /** @param {string | number} name */
  has(name) {
    return super.has(this.#stored(name));
  }

  /** @param {string | number} name @param {unknown} value */
  set(name, value) {
    return super.set(this.#stored(name), value);
  }

  /** @param {string | number} name */
  delete(name) {
    return super.delete(this.#stored(name));
  }

  toJSON() {
    return Object.fromEntries(this);
  }
}

/** An object of a PHP class. `user.name` stands for `user.members.get('name')`. */
class PhpObject {
  /**
   * @param {string} className
   * @param {Iterable<readonly [string | number, unknown]> | Readonly<Record<string, unknown>>} [members]
   */
  constructor(className, members = new Members()) {
    /** @type {string} */
    this.className = className;
    /** @type {Members} */
    this.members =
      members instanceof Members
        ? members
        : new Members(Symbol.iterator in members ? members : Object.entries(members));
  }
}

// A name that the object lacks is looked up here, so plain names cost an object nothing.
Object.setPrototypeOf(
  PhpObject.prototype,
  new Proxy(
    {},
    {
      get(inherited, name, object) {
        const isMember = typeof name === 'string' && !(name in inherited);
        return isMember ? object.members?.get(name) : Reflect.get(inherited, name, object);
      },
      set(inherited, name, value, object) {
        if (typeof name !== 'string') return Reflect.set(inherited, name, value, object);
        object.members.set(name, value);
        return true;
      },
    },
  ),
);
// These two are the object's own, and never reach the proxy.
for (const name of ['className', 'members']) {
  Object.defineProperty(PhpObject.prototype, name, { value: undefined, writable: true });
}

/** A case of a PHP enum. PHP does not store its backing value. */
class PhpEnum {
  /** @param {string} className @param {string} name */
  constructor(className, name) {
    /** @readonly */
    this.className = className;
    /** @readonly */
    this.case = name;
    Object.freeze(this);
  }
}

/** An object that is `Serializable`, with the string that its class made of it. */
class PhpCustom {
  /** @param {string} className @param {string | Uint8Array} data */
  constructor(className, data) {
    this.className = className;
    this.data = data;
  }
}

module.exports = { Members, PhpCustom, PhpEnum, PhpObject };
