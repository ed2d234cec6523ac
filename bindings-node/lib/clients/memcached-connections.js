// Makes npm memcached's record of failures fit to move keys by: a server has failed only if it
// fails on a new connection. Whatever else goes wrong fails the commands that it concerns.
'use strict';

const { probe } = require('./health');
const { Replies } = require('./memcached-replies');

/** @import { Socket as NetSocket } from 'node:net' */

/**
 * The part of memcached 2.2 that this module touches.
 * @typedef {object} Connections
 * @property {number} retries
 * @property {number} failures
 * @property {number} reconnect
 * @property {number} idle
 * @property {Record<string, { failed: boolean } | undefined>} issues
 * @property {(server: string, callback: (error: unknown, socket?: Socket) => void) => void} connect
 * @property {(error: unknown, socket: Socket) => void} connectionIssue
 * @property {(callback: unknown, error: Error) => void} makeCallback
 */
/** @typedef {NetSocket & { serverAddress: string, tokens: string[], metaData: { callback: unknown, start: number }[] }} Socket */

/** The package's own defaults for when to give a server up. */
const DEFAULTS = { retries: 5, failures: 5, reconnect: 18_000_000 };
/** How often a command asks for a connection, as under those defaults. */
const MAX_TRIES = DEFAULTS.retries;
/** A read, because proxies hang up on most other commands. */
const PROBE = 'get anyring-probe\r\n';

/**
 * Whether a command found every connection busy or still opening, and so was never sent.
 * @param {unknown} error
 */
const foundNoConnection = (error) => /pool is full/.test(String(error));

/**
 * Whether the other end hung up on a command, which may or may not have run.
 * @param {unknown} error
 */
const lostConnection = (error) => /connection to \S+ broke/.test(String(error));

/** @param {Socket} socket */
function screenReplies(socket) {
  const [parse] = socket.listeners('data');
  const replies = new Replies();
  // The client has set an encoding, which cannot be unset. This one keeps every byte.
  socket.removeAllListeners('data').setEncoding('latin1');
  socket.on('data', (/** @type {string} */ chunk) => {
    const text = replies.read(Buffer.from(chunk, 'latin1'));
    if (text) parse(text);
  });
}

/**
 * Closes a connection that leaves a command unanswered. The client's own timer starts again at
 * each write, and then waits for the server to take all that was written.
 * @param {Socket} socket @param {number} idle
 */
function closeOnSilence(socket, idle) {
  let read = 0;
  const timer = setInterval(() => {
    const [oldest] = socket.metaData;
    if (oldest && socket.bytesRead === read && Date.now() - oldest.start >= idle) socket.destroy();
    read = socket.bytesRead;
  }, idle).unref();
  socket.once('close', () => clearInterval(timer));
}

/**
 * The client would never answer the commands that are left on a closed connection.
 * @param {Connections} client @param {Socket} socket @param {Connections['connectionIssue']} reportDeath
 */
function failUnanswered(client, socket, reportDeath) {
  const commands = socket.metaData.splice(0);
  if (!commands.length) return;
  const how = socket.errored || socket.readableEnded ? 'broke' : 'timed out or was ended';
  const message = `the connection to ${socket.serverAddress} ${how} before the reply`;
  const [port, host] = socket.tokens;
  probe({ host, port: Number(port), request: PROBE }, (answered) => {
    if (!answered) reportDeath(message, socket);
    for (const { callback } of commands) client.makeCallback(callback, new Error(message));
  });
}

/** @param {Connections} client */
function watchConnections(client) {
  // By default it takes two minutes to notice a death, and soon gives the server up for five hours.
  if (client.retries === DEFAULTS.retries) client.retries = 1;
  if (client.failures === DEFAULTS.failures && client.reconnect === DEFAULTS.reconnect) {
    Object.assign(client, { failures: Number.MAX_SAFE_INTEGER, failuresTimeout: 0 });
  }

  const report = client.connectionIssue.bind(client);
  /** @type {typeof report} */
  const reportDeath = (error, socket) => {
    // The client would take a second report of one death, from a concurrent command, for the last straw.
    if (client.issues[socket.serverAddress]?.failed) socket.end?.();
    else report(error, socket);
  };

  const established = new WeakSet();
  client.connectionIssue = (error, socket) => {
    if (!established.has(socket) && !foundNoConnection(error)) reportDeath(error, socket);
  };

  const connect = client.connect.bind(client);
  client.connect = (server, callback) =>
    connect(server, (error, socket) => {
      if (socket && !error && !established.has(socket)) {
        established.add(socket);
        screenReplies(socket);
        if (client.idle) closeOnSilence(socket, client.idle);
        socket.once('close', () => failUnanswered(client, socket, reportDeath));
      }
      callback(error, socket);
    });
}

module.exports = { MAX_TRIES, PROBE, foundNoConnection, lostConnection, watchConnections };
