// Keeps the commands for one key in order. One that is held up, by a probe or by a second try,
// must not be overtaken by the next, whose write it would then undo.
'use strict';

/** @typedef {string | Uint8Array} Key */

/** @param {Key} key */
const textOf = (key) => (typeof key === 'string' ? key : Buffer.from(key).toString());

class Turns {
  /** @type {Map<string, Promise<unknown>>} */
  #held = new Map();

  /** Whether no command is held up. */
  get isClear() {
    return this.#held.size === 0;
  }

  /**
   * What a command for these keys must wait for, if anything.
   * @param {Key[]} keys
   */
  earlier(keys) {
    const held = this.isClear ? [] : keys.flatMap((key) => this.#held.get(textOf(key)) ?? []);
    return held.length ? Promise.all(held) : undefined;
  }

  /**
   * Makes later commands for these keys wait, until the function that it gives is called.
   * @param {Key[]} keys
   */
  hold(keys) {
    let release = () => {};
    const own = new Promise((resolve) => (release = () => resolve(undefined)));
    const turn = Promise.all([own, this.earlier(keys)]);
    const texts = keys.map(textOf);
    for (const text of texts) this.#held.set(text, turn);
    turn.then(() =>
      texts.forEach((text) => this.#held.get(text) === turn && this.#held.delete(text)),
    );
    return release;
  }
}

module.exports = { Turns };
