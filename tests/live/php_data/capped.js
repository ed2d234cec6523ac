// Reads and writes values under caps on memory that it sets on itself, and prints how each try ended.
'use strict';

const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');

const values = require('anyring/values');

const [name, options] = process.argv.slice(2);
const format = new values[name](JSON.parse(options));
const rows = Array.from({ length: 30_000 }, (_, n) => ({
  id: n,
  name: `user ${n}`,
  tags: [n + 0.5],
}));
const stored = format.serialize('key', rows);
const STEP = 4 << 20;

function capped(room, work) {
  const used = 4096 * Number(readFileSync('/proc/self/statm', 'utf8').split(' ')[0]);
  const cap = (bytes) => execFileSync('prlimit', [`--pid=${process.pid}`, `--as=${bytes}:`]);
  cap(used + room);
  try {
    work();
    return 'succeeded';
  } catch (error) {
    return error instanceof RangeError && /memory|allocation/.test(error.message)
      ? 'refused'
      : `${error}`;
  } finally {
    cap('unlimited');
  }
}

function sweep(work) {
  const endings = [];
  while (endings.at(-1) !== 'succeeded' && endings.length < 200) {
    global.gc();
    endings.push(capped(STEP * (endings.length + 2), work));
  }
  return endings;
}

const read = () => format.deserialize('key', stored.data, stored.flags);
console.log(JSON.stringify([sweep(() => format.serialize('key', rows)), sweep(read)]));
