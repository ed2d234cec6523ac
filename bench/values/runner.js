// Reads the samples as JSON, and prints for each work the best times of anyring and php-serialize.
'use strict';

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');

const { serialize, unserialize } = require('php-serialize');

const { PhpMemcached } = require('../../bindings-node/lib/clients/values');

const [seconds, budget, rounds] = process.argv.slice(2).map(Number);
const codec = new PhpMemcached({ compressThreshold: 0 });

/** Nanoseconds a call. @param {() => unknown} work @param {number} calls */
function time(work, calls) {
  const start = process.hrtime.bigint();
  for (let call = 0; call < calls; call++) work();
  return Number(process.hrtime.bigint() - start) / calls;
}

/** @param {(() => unknown)[]} works */
function best(works) {
  const times = works.map((work) => time(work, 1));
  const end = performance.now() + budget * 1000;
  for (let round = 0; round < rounds || performance.now() < end; round++) {
    works.forEach((work, at) => {
      times[at] = Math.min(times[at], time(work, Math.ceil((seconds * 1e9) / times[at])));
    });
  }
  return times;
}

/** @type {Record<string, string>} */
const samples = JSON.parse(readFileSync(0, 'utf8'));
const figures = Object.entries(samples).map(([name, text]) => {
  const data = Buffer.from(text);
  const value = codec.deserialize('key', data, 4);
  assert.deepEqual(value, unserialize(data));
  assert.equal(codec.serialize('key', value).data.toString(), text);
  const read = best([() => codec.deserialize('key', data, 4), () => unserialize(data)]);
  // A client needs bytes, so the peer's string is made into some.
  const write = best([() => codec.serialize('key', value), () => Buffer.from(serialize(value))]);
  return [name, { read, write }];
});
console.log(JSON.stringify(Object.fromEntries(figures)));
