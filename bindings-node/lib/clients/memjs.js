// Makes a memjs client place keys under a scheme, by replacing its methods.
'use strict';

const { entriesOf, wrongType } = require('../arguments');
const { attachClient, optionsObject } = require('./attachment');
const { constants } = require('./engine/native');
const { methodsOf, reader } = require('./memjs-methods');
const { formatOf } = require('./value-options');

/** @import { AttachOptions, Attachment } from './attachment' */
/** @import { Client } from './engine/client' */
/** @import { Memjs, Server } from './memjs-methods' */

/**
 * @typedef {object} Added What memjs lacks. Each gives a promise if it has no callback.
 * @property {(key: string | Buffer, expires: number, callback?: (error: Error | null, value: any, flags: Buffer | null) => void) => Promise<{ value: any, flags: Buffer | null }>} gat Reads a value, and gives it another expiry.
 * @property {(key: string | Buffer, expires: number, callback?: (error: Error | null, value: any, flags: Buffer | null, cas: string | null) => void) => Promise<{ value: any, flags: Buffer | null, cas: string | null }>} gats The same, with its token.
 */

const STOCK_FAILOVER_TIME = 60;

/** @param {Server} server */
const nameOf = ({ host, port }) => `${host}:${port}`;

/**
 * A setting, if the user gave it. memjs adds its defaults to the user's object, where they come
 * after what the user set.
 * @param {Record<string, any>} options @param {string} name @param {number} stockValue
 */
function ifGiven(options, name, stockValue) {
  const names = Object.keys(options);
  const isGiven = names.indexOf(name) < names.indexOf('keepAliveDelay');
  return isGiven || options[name] !== stockValue ? options[name] : undefined;
}

/** memjs logs in only if it has both. @param {Server} server */
const loginOf = ({ username, password }) => (username && password ? { username, password } : {});

/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & Added & { readonly anyring: Attachment }} The same client.
 */
function attach(client, scheme, options = {}) {
  const memjs = /** @type {Memjs} */ (client);
  if (typeof memjs?.getServer !== 'function') {
    throw wrongType('the client', 'a memjs Client', client);
  }
  if (Object.hasOwn(memjs, 'getServer')) {
    throw new RangeError("the client's getServer cannot be honoured: the scheme picks the server");
  }
  const given = optionsObject(options);
  const format = formatOf(given);
  if (format && memjs.options.serializer) {
    throw new RangeError("the client's serializer cannot be honoured along with the option values");
  }
  const settings = memjs.servers[0]?.options ?? {};
  /** @param {string} list @returns {Server[]} */
  const create = (list) =>
    /** @type {any} */ (client.constructor).create(list, { ...settings }).servers;
  /** That of a server whose name has none: from the options, or the environment. */
  const usualLogin = loginOf(create('any')[0]);
  /** @param {Server} server @param {Client} ours */
  const keepLogin = (server, ours) => {
    const { username, password } = loginOf(server);
    if (username && (username !== usualLogin.username || password !== usualLogin.password)) {
      ours.setLogin(nameOf(server), username, password);
    }
  };
  const read = reader(memjs, format);

  const attached = attachClient(client, scheme, given, {
    members: memjs.servers.map((server) => ({ name: nameOf(server), weight: 1 })),
    settings: {
      protocol: constants.BINARY_PROTOCOL,
      failover: memjs.options.failover,
      timeout: settings.timeout,
      connectTimeout: ifGiven(settings, 'conntimeout', 2 * settings.timeout),
      deadTime: ifGiven(memjs.options, 'failoverTime', STOCK_FAILOVER_TIME),
      ...usualLogin,
    },
    tls: memjs.options.tls ?? settings.tls,
    keepAlive: settings.keepAlive ? 1000 * settings.keepAliveDelay : undefined,
    read(servers, ours) {
      const known = new Map(ours.ring.nodes.map(({ name, weight }) => [name, weight]));
      /** @type {Iterable<unknown[]>} */
      const entries = entriesOf(servers) ?? [servers].flat().map((list) => [list]);
      return Array.from(entries).flatMap(([list, weight]) =>
        // memjs would take an empty list for localhost.
        (list === '' ? [] : create(/** @type {string} */ (list))).map((server) => {
          const name = nameOf(server);
          keepLogin(server, ours);
          return { name, weight: /** @type {number} */ (weight ?? known.get(name) ?? 1) };
        }),
      );
    },
    keyOf: (key) => key,
    valueOf: (replies, key) => read(replies, key).value,
    log: (line) => memjs.options.logger.log(line),
  });
  for (const server of memjs.servers) keepLogin(server, attached.client);
  return /** @type {any} */ (Object.assign(client, methodsOf(memjs, attached.client, format)));
}

module.exports = { attach };
