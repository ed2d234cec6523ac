// Whether a server is down. A client forgets a failure after a while, even if the server is still
// dead. Keys would then move back and forth, under some schemes between healthy servers too.
'use strict';

const { connect } = require('node:net');

/** @typedef {{ host: string, port: number, hasFailed: () => boolean }} Watched */

const PROBE_INTERVAL_MS = 500;
const PROBE_TIMEOUT_MS = 2000;

/**
 * A test that is true from when the client reports a failure until it has forgotten that and the
 * server accepts connections. Probing never keeps the process alive.
 * @param {Watched} server
 */
function watch({ host, port, hasFailed }) {
  let unreachable = false;

  const probeLater = () => setTimeout(probe, PROBE_INTERVAL_MS).unref();
  function probe() {
    const socket = connect({ host, port, timeout: PROBE_TIMEOUT_MS }).unref();
    socket.on('timeout', () => socket.destroy(new Error('timed out')));
    socket.on('error', probeLater);
    socket.on('connect', () => {
      unreachable = false;
      socket.destroy();
    });
  }

  return function isDown() {
    if (!unreachable && hasFailed()) {
      unreachable = true;
      probeLater();
    }
    return unreachable;
  };
}

module.exports = { watch };
