// Node's part of cost.py, which starts the server. It keeps 100 reads in flight.
'use strict';

const { tracingChannel } = require('node:diagnostics_channel');

const { attach } = require('anyring/memjs');
const memjs = require('memjs');

const { isTraced } = require('../../bindings-node/lib/clients/tracing');

const [ROUNDS, TURNS, IN_FLIGHT, CHECKS] = [30, 100, 100, 1e8];
const client = attach(memjs.Client.create(process.argv[2]), 'ketama');
const subscriber = { start() {}, asyncEnd() {} };

/** @param {number} count @param {() => unknown} work */
async function microsecondsEach(count, work) {
  const began = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(began);
  return (user + system) / count;
}

async function read() {
  for (let turn = 0; turn < TURNS; turn++) {
    await Promise.all(Array.from({ length: IN_FLIGHT }, () => client.get('key')));
  }
}

/** All that tracing does in a call that has no subscriber. */
function check() {
  for (let count = 0; count < CHECKS; count++) if (isTraced()) throw new Error('it has one');
}

async function main() {
  const [without, subscribed] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    without.push(await microsecondsEach(TURNS * IN_FLIGHT, read));
    tracingChannel('anyring').subscribe(subscriber);
    subscribed.push(await microsecondsEach(TURNS * IN_FLIGHT, read));
    tracingChannel('anyring').unsubscribe(subscriber);
  }
  const median = (times) => times.sort((a, b) => a - b)[ROUNDS / 2].toFixed(1);
  const checking = (1000 * (await microsecondsEach(CHECKS, check))).toFixed(1);
  console.log(`Node, no subscriber: ${median(without)} µs, of which tracing ${checking} ns`);
  console.log(`Node, an empty subscriber: ${median(subscribed)} µs`);
}

main();
