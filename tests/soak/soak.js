// Fails unless memory stays flat over a million ring builds and a hundred million lookups.
// The event loop never turns, so no finalizer gets to run.
'use strict';

const assert = require('node:assert/strict');

const { Balancer, Ring } = require('anyring');

const NAMES = [1, 2, 3, 4, 5].map((number) => `127.4.0.${number}:11211`);
const KEYS = Array.from({ length: 5000 }, (_, at) => (at < 4950 ? `user:${at}:profile` : at));
const RING = new Ring(NAMES, 'ketama');
const BALANCER = new Balancer(RING);
// The collector lets 64 MiB of external memory build up before it runs.
const ALLOWED_GROWTH = 64 * 2 ** 20;

function buildFour() {
  const ring = new Ring(NAMES, 'ketama').withRemoved([NAMES[0]]).withDown([NAMES[1]]);
  assert.ok(Ring.fromJson(ring.withDown([]).toJson()).nodes);
}

function lookUp() {
  for (const key of KEYS) RING.get(key);
  RING.getMany(KEYS);
  RING.indexMany(KEYS);
  RING.group(KEYS);
}

function leaseAndFail() {
  BALANCER.acquire('key').release();
  assert.throws(() => RING.withDown(['stranger']), RangeError);
}

function soak(what, total, step, each) {
  const peaks = Array.from({ length: 10 }, () => {
    for (let done = 0; done < total / 10; done += each) step();
    return process.resourceUsage().maxRSS * 1024;
  });
  const [first, last] = [peaks[0], peaks[9]].map((bytes) => Math.round(bytes / 2 ** 20));
  console.log(
    `Node, ${total.toLocaleString('en')} ${what}: ${first} MiB after a tenth, ${last} at the end`,
  );
  assert.ok(peaks[9] - peaks[0] <= ALLOWED_GROWTH, 'memory grew');
}

soak('lookups', 1e8, lookUp, 4 * KEYS.length);
soak('leases and errors', 1e6, leaseAndFail, 1);
soak('ring builds', 1e6, buildFour, 4);
