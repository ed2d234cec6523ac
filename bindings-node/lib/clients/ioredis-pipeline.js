// The queue behind ShardedRedis's `pipeline` and `multi`, with ioredis's chaining and results.
'use strict';

const { Redis } = require('ioredis');

/** @import { ChainableCommander, Command } from 'ioredis' */
/** @import { RedisValues } from './redis-values' */
/** @typedef {(commands: Command[]) => Promise<unknown[] | null>} Run */

/** ioredis's class with a method for each command, all of which call `sendCommand`. */
const Commander = /** @type {new () => any} */ (Object.getPrototypeOf(Redis));

/** @param {Command} command @param {unknown} reply */
function settle(command, reply) {
  if (reply instanceof Error) command.reject(reply);
  else command.resolve(reply);
}

/**
 * @template T
 * @param {Promise<T>} promise @param {(error: Error | null, result?: T) => void} [callback]
 */
function withCallback(promise, callback) {
  if (callback) promise.then((result) => callback(null, result), callback);
  return promise;
}

class ShardedPipeline extends Commander {
  /** By these two, a script that the server has forgotten is sent again through the client. */
  isPipeline = true;
  redis;
  #run;
  #values;
  /** @type {Command[]} */
  #queue = [];
  /** @type {Promise<unknown> | undefined} */
  #results;

  /** @param {any} client @param {Run} run @param {RedisValues} [values] */
  constructor(client, run, values) {
    super();
    this.redis = client;
    this.options = client.options;
    this.#run = run;
    this.#values = values;
    values?.packOn(this);
    for (const name of Object.keys(client.scriptsSet)) {
      [this[name], this[`${name}Buffer`]] = [client[name], client[`${name}Buffer`]];
    }
  }

  /**
   * @param {object} client @param {Run} run @param {RedisValues} [values] @param {unknown[][]} [commands]
   * @returns {ChainableCommander}
   */
  static of(client, run, values, commands = []) {
    const pipeline = /** @type {any} */ (new ShardedPipeline(client, run, values));
    for (const [name, ...args] of commands) pipeline[String(name)](...args);
    return pipeline;
  }

  get length() {
    return this.#queue.length;
  }

  /** @param {Command} command */
  sendCommand(command) {
    // Its error is given by `exec`.
    command.promise.catch(() => {});
    this.#values?.unpackOn(command);
    this.#queue.push(command);
    return this;
  }

  /** @param {(error: Error | null, results?: unknown) => void} [callback] */
  exec(callback) {
    return withCallback((this.#results ??= this.#finish()), callback);
  }

  async #finish() {
    const replies = await this.#run(this.#queue).catch((error) => {
      for (const command of this.#queue) command.reject(error);
      throw error;
    });
    if (!replies) return null;
    this.#queue.forEach((command, at) => settle(command, replies[at]));
    return Promise.all(
      this.#queue.map(({ promise }) =>
        promise.then(
          (result) => [null, result],
          (error) => [error],
        ),
      ),
    );
  }
}

module.exports = { Commander, ShardedPipeline, settle, withCallback };
