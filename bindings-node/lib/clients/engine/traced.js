// What the tracing channel hears of a memcached call.
'use strict';

const { isUint8Array } = require('node:util').types;

const { Trace, errorTypeOf, serverAttributes } = require('../tracing');
const { constants, native } = require('./native');

/** @import { Handle } from '../../addon' */
/** @import { Replies } from './replies' */
/** @import { Request } from './requests' */

const { FAILED, REFUSED, UNREADABLE } = constants;
const DEFAULT_PORT = 11211;
const VERBS = new Map(
  ['get', 'gets', 'gat', 'gats', 'set', 'add', 'replace', 'append', 'prepend', 'cas']
    .concat('delete', 'touch', 'incr', 'decr', 'flush_all', 'stats', 'version')
    .map((name) => [constants[name.toUpperCase()], name]),
);

/** That of the first reply which is a failure. @param {Replies} replies */
function errorTypeIn(replies) {
  for (; replies.hasReply; replies.next()) {
    if (replies.result === FAILED) return errorTypeOf(replies.failure());
    if (replies.result === REFUSED) return 'refused';
    if (replies.result === UNREADABLE) return 'unreadable';
  }
  return undefined;
}

/** @param {Handle} client @param {unknown} key */
function serverOf(client, key) {
  if (typeof key !== 'string' && !isUint8Array(key)) return {};
  const address = native.memcachedAddressOf(client, Buffer.from(key), DEFAULT_PORT);
  return address ? serverAttributes({ host: address[0], port: address[1] }) : {};
}

/**
 * Publishes the call's start, and makes the request publish its end.
 * @param {Request} request @param {Handle} client @param {number} verb
 * @param {unknown} [key] If it has just one.
 */
function trace(request, client, verb, key) {
  const call = new Trace('memcached', String(VERBS.get(verb)), serverOf(client, key));
  const { settle, fail } = request;
  // With its own methods back, since its `settle` may call its `fail`.
  const restored = () => Object.assign(request, { settle, fail });
  request.settle = (replies) =>
    call.end(errorTypeIn(replies.copy()), () => restored().settle(replies));
  request.fail = (error) => call.end(errorTypeOf(error), () => restored().fail(error));
}

module.exports = { trace };
