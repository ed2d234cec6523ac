// Puts a PhpRedis between the values that users hold and ioredis's commands.
'use strict';

const { addon } = require('../../addon');
const check = require('../../arguments');
const { PhpRedis } = require('../values');

/** @import { Command } from 'ioredis' */

/** No option is longer, and only options decide where the values are. */
const LONGEST_OPTION = 16;

/** @param {unknown[]} words @param {boolean} inReply */
function places(words, inReply) {
  const texts = words.map((word) =>
    typeof word === 'string' && word.length <= LONGEST_OPTION ? word : '',
  );
  const [first, end, step] = addon.redisValues(texts, inReply);
  const has = (/** @type {number} */ at) => at >= first && at < end && (at - first) % step === 0;
  return { first, step, has, isEmpty: first >= end };
}

class RedisValues {
  #format;
  #writers;

  /** @param {unknown} format @param {string[]} commands All of their names. */
  constructor(format, commands) {
    if (!(format instanceof PhpRedis)) throw check.wrongType('values', 'a PhpRedis', format);
    this.#format = format;
    this.#writers = commands.filter((name) => !places([name], false).isEmpty);
  }

  /**
   * Makes a client or a pipeline take values. By `sendCommand` they would be text already.
   * @template T @param {T} commander @returns {T}
   */
  packOn(commander) {
    const methods = /** @type {Record<string, Function>} */ (commander);
    for (const name of [...this.#writers, 'call']) {
      const stock = methods[name];
      methods[name] = (/** @type {unknown[]} */ ...args) => {
        const callback = typeof args.at(-1) === 'function' ? args.splice(-1) : [];
        const words = this.#pack(name === 'call' ? args : [name, ...args]);
        return stock.call(commander, ...words.slice(name === 'call' ? 0 : 1), ...callback);
      };
    }
    return commander;
  }

  /** Makes a command read the values in its reply, unless it asks for Buffers. @param {Command} command */
  unpackOn(command) {
    const { name, args } = command;
    const { has, isEmpty } = places([name, ...args], true);
    const shape = /** @type {(reply: unknown) => any} */ (command.transformReply.bind(command));
    if (isEmpty || Buffer.isBuffer(shape(Buffer.alloc(0)))) return;
    command.transformReply = (reply) => {
      let count = 0;
      /** @type {unknown[]} */
      const values = [];
      // ioredis makes text of every Buffer, so a symbol holds each value's place meanwhile.
      const held = mapped(reply, (item) => {
        const at = count++;
        if (!Buffer.isBuffer(item) || !has(at)) return item;
        // Each of MGET's values has a key of its own.
        const value = this.#format.deserialize(args[name === 'mget' ? at : 0], item);
        return Symbol(values.push(value) - 1);
      });
      return /** @type {any} */ (
        mapped(shape(held), (item) =>
          typeof item === 'symbol' ? values[Number(item.description)] : item,
        )
      );
    };
  }

  /** @param {unknown[]} words */
  #pack(words) {
    const { first, step } = places(words, false);
    const last = words.at(-1);
    // ioredis takes a command's pairs as one object, Map or array too.
    if (step === 2 && words.length === first && Object(last) === last && !Buffer.isBuffer(last)) {
      const entries = last instanceof Map ? [...last] : Object.entries(Object(last));
      words = [...words.slice(0, -1), ...(Array.isArray(last) ? last : entries.flat())];
    }
    const { has } = places(words, false);
    return words.map((word, at) => (has(at) ? this.#format.serialize(words[1], word).data : word));
  }
}

/**
 * The reply in its own shape, with each item changed.
 * @param {any} reply @param {(item: unknown) => any} change @returns {unknown}
 */
function mapped(reply, change) {
  if (Array.isArray(reply)) return reply.map((item) => mapped(item, change));
  if (Object(reply) !== reply || Buffer.isBuffer(reply)) return change(reply);
  const entries = Object.entries(reply);
  return Object.fromEntries(entries.map(([key, item]) => [change(key), mapped(item, change)]));
}

module.exports = { RedisValues };
