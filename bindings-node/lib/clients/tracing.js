// Publishes each call on the tracing channel `anyring`, in the words of OpenTelemetry's conventions
// for databases. No message holds a key, a value, a login or an error's text.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const { tracingChannel } = require('node:diagnostics_channel');

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {{ host?: string, port?: number | null, path?: string }} Address */
/**
 * Every event of one call gives this same object.
 * @typedef {object} Message
 * @property {string} name The operation.
 * @property {Attributes} attributes Some are added when the call ends.
 * @property {string} [error] The kind of failure.
 */

const { start, end, asyncStart, asyncEnd, error } = tracingChannel('anyring');

/** A client asks this first, and does nothing more for a call that nobody watches. */
const isTraced = () =>
  start.hasSubscribers ||
  asyncEnd.hasSubscribers ||
  error.hasSubscribers ||
  end.hasSubscribers ||
  asyncStart.hasSubscribers;

/** One call, from when it is made. */
class Trace {
  /** @type {Message} */
  #message;
  /** Calls share connections, so a reply arrives in the async context of whichever opened its own. */
  #caller = new AsyncResource('anyring');

  /** @param {string} system @param {string} name @param {Attributes} [more] */
  constructor(system, name, more) {
    const attributes = { 'db.system.name': system, 'db.operation.name': name, ...more };
    this.#message = { name, attributes };
    start.runStores(this.#message, () => end.publish(this.#message));
  }

  /** @param {Attributes} attributes */
  add(attributes) {
    Object.assign(this.#message.attributes, attributes);
  }

  /**
   * @param {string | undefined} errorType
   * @param {() => void} [tell] Tells the caller, in the caller's own async context.
   */
  end(errorType, tell) {
    const message = this.#message;
    this.#caller.runInAsyncScope(() => {
      if (errorType) {
        message.error = message.attributes['error.type'] = errorType;
        error.publish(message);
      }
      asyncStart.publish(message);
      asyncEnd.publish(message);
      tell?.();
    });
  }

  /** Ends when the promise does. @template T @param {Promise<T>} promise */
  async until(promise) {
    try {
      const result = await promise;
      this.end(undefined);
      return result;
    } catch (thrown) {
      this.end(errorTypeOf(thrown));
      throw thrown;
    }
  }
}

/** A system's code, such as ECONNREFUSED, or else the class. @param {unknown} thrown */
function errorTypeOf(thrown) {
  if (!(thrown instanceof Error)) return '_OTHER';
  const { code } = /** @type {NodeJS.ErrnoException} */ (thrown);
  if (typeof code === 'string') return code;
  return thrown.name === 'Error' ? thrown.constructor.name : thrown.name;
}

/** @param {Address} address @returns {Attributes} */
function serverAttributes({ host, port, path }) {
  if (path) return { 'server.address': path };
  return host ? { 'server.address': host, ...(port && { 'server.port': Number(port) }) } : {};
}

module.exports = { Trace, errorTypeOf, isTraced, serverAttributes };
