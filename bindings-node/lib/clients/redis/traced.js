// What the tracing channel hears of a Redis command, pipeline or transaction.
'use strict';

const { Trace, errorTypeOf, serverAttributes } = require('../tracing');
const { constants } = require('./native');

/** @import { Finish, Job } from './job' */
/** @import { Pool } from './pool' */

/**
 * Publishes the job's start, and makes its `finish` publish its end.
 * @param {Job} job @param {number} manner @param {Pool} pool
 */
function trace(job, manner, pool) {
  const { length } = job.orders;
  const names = new Set(job.orders.map(({ name }) => name));
  const words = names.size === 1 ? [...names] : [];
  if (length !== 1) words.unshift(manner === constants.PLAIN ? 'PIPELINE' : 'MULTI');
  const batch = length === 1 ? undefined : { 'db.operation.batch.size': length };
  const call = new Trace('redis', words.join(' '), batch);

  const finish = /** @type {Finish} */ (job.finish);
  const servers = (job.servers = new Set());
  job.finish = (orders, replies, error) => {
    const [server] = servers;
    if (servers.size === 1 && pool.has(server)) {
      const { database = 0, ...address } = pool.shard(server).endpoint;
      call.add({ 'db.namespace': String(database), ...serverAttributes(address) });
    }
    const failure = error ?? replies?.find((reply) => reply instanceof Error);
    call.end(failure && errorTypeOf(failure), () => finish(orders, replies, error));
  };
}

module.exports = { trace };
