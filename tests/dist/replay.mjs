// Prints the index of each key's node. tests/replays.py describes the input.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';

import { Ring } from 'anyring';

for (const line of (await text(process.stdin)).split('\n').slice(0, -1)) {
  const [document, ...spelled] = line.split('\t');
  const ring = Ring.fromJson(document);
  const keys = spelled.map((key) => Buffer.from(key, 'hex'));
  const singly = keys.map((key) => ring.get(key));
  assert.deepEqual(ring.getMany(keys), singly);
  console.log(ring.indexMany(keys).join(' '));
}
