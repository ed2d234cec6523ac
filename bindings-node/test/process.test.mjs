// Living in someone else's process: ES modules, worker threads and the collector.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Worker } from 'node:worker_threads';

import { Balancer, Lease, Ring } from 'anyring';
import { KEYS, POOL } from './common.js';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function worker(source, workerData) {
  const preamble = `const { Ring } = require('anyring'), { parentPort, workerData } = require('node:worker_threads');`;
  return new Worker(preamble + source, { eval: true, workerData });
}

test('worker threads answer by the old ring or the new while this thread swaps them', async () => {
  const rings = [new Ring(POOL, 'ketama'), new Ring(POOL.slice(1), 'ketama')];
  const expected = rings.map((ring) => ring.getMany(KEYS).join());
  const source = `
    let ring = Ring.fromJson(workerData.json);
    parentPort.on('message', (json) => (ring = Ring.fromJson(json)));
    setInterval(() => parentPort.postMessage(ring.getMany(workerData.keys).join()), 1);`;
  const swapOften = async () => {
    const thread = worker(source, { json: rings[0].toJson(), keys: KEYS });
    try {
      for (let swaps = 1; swaps <= 20; swaps++) {
        thread.postMessage(rings[swaps % 2].toJson());
        for (let answer; answer !== expected[swaps % 2];) {
          [answer] = await once(thread, 'message', { signal: AbortSignal.timeout(30_000) });
          assert.ok(expected.includes(answer));
        }
      }
    } finally {
      await thread.terminate();
    }
  };
  assert.notEqual(...expected);
  await Promise.all([swapOften(), swapOften()]);
});

test('a worker can be ended while it builds rings', async () => {
  const source = `for (let made = 0; ; made++) { new Ring(workerData, 'ketama'); if (made === 3000) parentPort.postMessage(0); }`;
  const busy = worker(source, POOL);
  await once(busy, 'message');
  assert.equal(await busy.terminate(), 1);
});

test('the collector knows what a ring weighs, and kept rings survive sweeps', () => {
  const kept = new Ring(POOL, 'ketama');
  const expected = kept.getMany(KEYS);
  const before = process.memoryUsage.rss();
  // A gigabyte in all, with no turn of the event loop.
  for (let made = 0; made < 1000; made++) new Ring(POOL, 'ring', { vnodes: 16_000 });
  assert.ok(process.memoryUsage.rss() - before < 400e6);
  assert.deepEqual(kept.getMany(KEYS), expected);
});

test('a lease that is lost is released in the end', async () => {
  const balancer = new Balancer(new Ring(['a'], 'balanced'));
  (() => void balancer.acquire('k'))();
  assert.equal(balancer.loads().get('a'), 1);
  collect();
  await setImmediate();
  await setImmediate();
  assert.equal(balancer.loads().get('a'), 0);
});

test('a handle of another addon or class is a TypeError', (t) => {
  const require = createRequire(import.meta.url);
  const folder = mkdtempSync(join(tmpdir(), 'anyring-'));
  t.after(() => rmSync(folder, { recursive: true }));
  copyFileSync(require.resolve('../anyring.node'), join(folder, 'other.node'));
  const [ours, other] = [require('../anyring.node'), require(join(folder, 'other.node'))];
  const json = new Ring(POOL, 'ketama').toJson();
  const foreign = Array.from({ length: 100 }, () => other.fromJson(json));
  for (const handle of [...foreign, ours.fromJson(json), {}, 7, undefined]) {
    assert.throws(() => new Lease(handle, 'a').release(), TypeError);
  }
  for (const handle of foreign) assert.throws(() => ours.get(handle, 'k'), TypeError);
});
