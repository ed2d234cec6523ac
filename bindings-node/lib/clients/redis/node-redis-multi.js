// What `multi()` gives on the node-redis client. Each command is run by the client's own method,
// which makes its words and shapes its reply, and is held back until `exec`.
'use strict';

const { ErrorReply, MultiErrorReply, WatchError } = require('redis');

const { WatchEnded } = require('./job');

/** @import { Driver } from './driver' */
/** @import { NodeRedisOrder } from './node-redis-session' */
/** @typedef {NodeRedisOrder & { resolve: (reply: unknown) => void, reject: (error: unknown) => void }} Held */
/** @typedef {(call: () => Promise<unknown>) => [Held | undefined, Promise<unknown>]} Hold */

/**
 * @param {any} client @param {Driver} driver @param {Hold} hold
 * @param {Map<string, string>} scripts Each defined script, by its SHA-1.
 */
function newMulti(client, driver, hold, scripts) {
  /** @type {[Held | undefined, Promise<unknown>][]} */
  const queue = [];

  /** @param {() => Promise<unknown>} call */
  function add(call) {
    const [order, result] = hold(call);
    // Its error is given by `exec`.
    result.catch(() => {});
    // A script that the server lacks could not be sent again in its place.
    const script = order && /^EVALSHA/.test(order.name) && scripts.get(String(order.args[0]));
    if (script) [order.name, order.args[0]] = [order.name.replace('SHA', ''), script];
    queue.push([order, result]);
    return multi;
  }

  async function exec(isPipeline = false) {
    // A command that made no words has thrown.
    for (const [order, result] of queue) if (!order) await result;
    const orders = queue.map(([order]) => /** @type {Held} */ (order));
    /** @type {unknown[]} */
    const replies = await new Promise((resolve, reject) => {
      driver[isPipeline ? 'run' : 'transact'](orders, (_, own, error) => {
        if (own) return resolve(own);
        const refusal = orders.map(({ queued }) => queued).find((each) => each instanceof Error);
        reject(error instanceof WatchEnded ? new WatchError() : (refusal ?? error));
      });
    });
    const failed = replies.flatMap((reply, at) => (reply instanceof Error ? at : []));
    const first = replies[failed[0]];
    if (first && (isPipeline || !(first instanceof ErrorReply))) throw first;
    const shaped = await Promise.all(
      replies.map((reply, at) => {
        if (reply instanceof Error) return reply;
        orders[at].resolve(reply);
        return queue[at][1];
      }),
    );
    if (first) throw new MultiErrorReply(/** @type {any} */ (shaped), failed);
    return shaped;
  }

  const addCommand = (/** @type {unknown[]} */ words, /** @type {any} */ shape) =>
    add(() => client.sendCommand(words).then(shape));
  const execAsPipeline = () => exec(true);
  const own = {
    ...{ exec, EXEC: exec, execTyped: exec, execAsPipeline, execAsPipelineTyped: execAsPipeline },
    ...{ addCommand, sendCommand: addCommand },
  };

  /** Queues the commands of the client, or of one of its modules. @param {any} source @param {object} base */
  const queuing = (source, base) =>
    new Proxy(base, {
      /** @returns {unknown} */
      get(target, name) {
        if (name in target) return Reflect.get(target, name);
        const member = source[name];
        if (typeof member !== 'function')
          return Object(member) === member ? queuing(member, {}) : undefined;
        return (/** @type {unknown[]} */ ...args) => add(() => member.apply(source, args));
      },
    });
  const multi = queuing(client, own);
  return multi;
}

module.exports = { newMulti };
