// Whether a server is down. A client forgets a failure after a while, even if the server is still
// dead. Keys would then move back and forth, under some schemes between healthy servers too.
'use strict';

const { connect } = require('node:net');

/** @typedef {{ host: string, port: number, request: string | Buffer }} Probed */
/** @typedef {Probed & { hasFailed: () => boolean }} Watched */

const PROBE_INTERVAL_MS = 500;
const PROBE_TIMEOUT_MS = 2000;

/**
 * Finds out whether a server answers on a new connection. A frozen one would still accept it, and
 * so would a forwarder in front of a dead one.
 * @param {Probed} server @param {(answered: boolean) => void} callback
 */
function probe({ host, port, request }, callback) {
  const socket = connect({ host, port, timeout: PROBE_TIMEOUT_MS });
  for (const event of ['data', 'error', 'timeout']) socket.on(event, () => socket.destroy());
  socket.on('close', () => callback(socket.bytesRead > 0));
  socket.write(request);
  return socket;
}

/**
 * A test that is true from when the client reports a failure until it has forgotten that and the
 * server answers. Watching never keeps the process alive.
 * @param {Watched} server
 */
function watch(server) {
  let unreachable = false;

  const probeLater = () => setTimeout(() => probe(server, note).unref(), PROBE_INTERVAL_MS).unref();
  /** @param {boolean} answered */
  function note(answered) {
    if (answered) unreachable = false;
    else probeLater();
  }

  return function isDown() {
    if (!unreachable && server.hasFailed()) {
      unreachable = true;
      probeLater();
    }
    return unreachable;
  };
}

module.exports = { probe, watch };
