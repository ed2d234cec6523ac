// Every recorded answer, and what earlier releases stored.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');

const { Ring, schemes } = require('anyring');

const folder = path.join(__dirname, '../../tests/vectors');
const files = fs
  .readdirSync(folder)
  .filter((name) => name.endsWith('.json'))
  .map((name) => require(path.join(folder, name)));

function replay(file, { name, nodes, options, down, replicas, expect, ...rest }) {
  const camelCase = (option) => option.replace(/_(.)/g, (_, initial) => initial.toUpperCase());
  const spelled = Object.entries(options ?? {}).map(([key, value]) => [camelCase(key), value]);
  const built = new Ring(nodes, file.scheme, Object.fromEntries(spelled)).withDown(down ?? []);
  const keys = (rest.keys ?? file.keys).map(file.key_type === 'u64' ? BigInt : String);
  const expected = expect.map((answer) => [
    ...new Set([answer].flat().flatMap((index) => nodes[index]?.name ?? [])),
  ]);
  for (const ring of [built, Ring.fromJson(built.toJson())]) {
    const singly = keys.map((key) => ring.get(key));
    assert.deepEqual(ring.getMany(keys), singly, name);
    assert.deepEqual(
      Array.from(ring.indexMany(keys), (index) => ring.nodes[index]?.name),
      singly,
      name,
    );
    const ours = keys.map((key, at) =>
      replicas ? ring.replicas(key, replicas) : [singly[at] ?? []].flat(),
    );
    assert.deepEqual(ours, expected, name);
  }
}

for (const file of files) {
  test(`${file.scheme}, from ${file.source}`, () =>
    file.cases.forEach((each) => replay(file, each)));
}

test('every scheme has vectors', () => {
  assert.deepEqual(
    new Set(files.map((file) => file.scheme)),
    new Set(schemes().map(({ name }) => name)),
  );
});

test('stored documents open', () => {
  const { keys, rings } = require('../../tests/stored/version-1.json');
  for (const { document, fingerprint, nodes } of rings) {
    const ring = Ring.fromJson(document);
    assert.equal(ring.fingerprint, fingerprint);
    assert.deepEqual(
      ring.getMany(keys).map((name) => name ?? null),
      nodes,
    );
  }
});
