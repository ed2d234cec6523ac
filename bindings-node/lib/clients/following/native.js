// The addon's functions for following a pool's list of servers.
'use strict';

const { addon } = require('../../addon');

/** @import { Handle } from '../../addon' */

/**
 * @typedef {object} Native
 * @property {(endpoint: string, pool?: string, interval?: number) => Handle} discoveryOfEndpoint
 * @property {(name: string, port: number, interval?: number) => Handle} discoveryOfName
 * @property {(rules: Handle) => number} discoveryDelay
 * @property {(engine: Handle, endpoint: string) => number} discoveryAsk
 * @property {(rules: Handle, answer: string, client?: Handle) => string | null} discoveryRead
 * @property {(rules: Handle, failure?: string) => string | null} discoveryEnd
 * @property {(rules: Handle) => string | null} discoveryFailure
 */

module.exports = { native: /** @type {Native} */ (/** @type {unknown} */ (addon)) };
