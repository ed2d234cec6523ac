// Keeps the commands for one key in order. One that is held up, by a probe or by a second try,
// must not be overtaken by the next, whose write it would then undo.
'use strict';

/** @typedef {string | Uint8Array} Key */

/** @param {Key} key */
const textOf = (key) => (typeof key === 'string' ? key : Buffer.from(key).toString());

class Turns {
  /** @type {Map<string, Promise<unknown>>} */
  #held = new Map();
  /** @type {Promise<unknown> | undefined} A flush that waits for its turn. */
  #flush;

  /** Whether no command is held up. */
  get isClear() {
    return this.#held.size === 0 && !this.#flush;
  }

  /**
   * What a command for these keys, or for all, must wait for, if anything.
   * @param {Key[]} [keys]
   */
  earlier(keys) {
    if (this.isClear) return undefined;
    const held = keys?.flatMap((key) => this.#held.get(textOf(key)) ?? []) ?? this.#held.values();
    const all = [...held, ...(this.#flush ? [this.#flush] : [])];
    return all.length ? Promise.all(all) : undefined;
  }

  /** Makes every later command wait for this. @param {Promise<unknown>} begun */
  holdAll(begun) {
    this.#flush = begun;
    begun.then(() => this.#flush === begun && (this.#flush = undefined));
  }

  /**
   * Makes later commands for these keys wait, until the function that it gives is called.
   * @param {Key[]} keys @param {Promise<unknown>} [earlier]
   */
  hold(keys, earlier = this.earlier(keys)) {
    let release = () => {};
    const own = new Promise((resolve) => (release = () => resolve(undefined)));
    const turn = Promise.all([own, earlier]);
    const texts = keys.map(textOf);
    for (const text of texts) this.#held.set(text, turn);
    turn.then(() =>
      texts.forEach((text) => this.#held.get(text) === turn && this.#held.delete(text)),
    );
    return release;
  }
}

module.exports = { Turns };
