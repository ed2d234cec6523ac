// The Node runner: anyring, hashring and consistent-hash. See bench/measure.py.
'use strict';

const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');

const { Ring } = require('../..');

// The peers have no typings.
const load = createRequire(__filename);
const [mode, name, scheme, work, ...files] = process.argv.slice(2);
/** @type {string[][]} The round trip gives strings of their own, where `split` gives slices. */
const [nodes, keys] = files.map((file) =>
  JSON.parse(JSON.stringify(readFileSync(file, 'utf8').trimEnd().split('\n'))),
);

/**
 * @typedef {object} Library
 * @property {(nodes: string[]) => any} build
 * @property {(ring: any, node: string) => unknown} add
 */

/** @type {Record<string, () => Library>} */
const libraries = {
  anyring: () => ({
    build: (nodes) => new Ring(nodes, scheme),
    add: (ring, node) => ring.withAdded([node]),
  }),
  hashring() {
    const HashRing = load('hashring');
    return { build: (nodes) => new HashRing(nodes), add: (ring, node) => ring.add(node) };
  },
  'consistent-hash'() {
    const ConsistentHash = load('consistent-hash');
    /** @type {(ring: any, nodes: string[]) => any} It sorts its points at the first lookup. */
    const extend = (ring, nodes) => {
      for (const node of nodes) ring.add(node);
      ring.get('');
      return ring;
    };
    return {
      build: (nodes) => extend(new ConsistentHash(), nodes),
      add: (ring, node) => extend(ring, [node]),
    };
  },
};
const library = libraries[name]();

/** @param {() => unknown} work */
function time(work) {
  const start = process.hrtime.bigint();
  work();
  return Number(process.hrtime.bigint() - start);
}

/** @returns {() => unknown[]} */
function lookups() {
  const ring = library.build(nodes);
  return work === 'batch' ? () => ring.getMany(keys) : () => keys.map((key) => ring.get(key));
}

/** @type {unknown[]} Held here, since the collector would free a local that is not read again. */
const kept = [];

/** V8's heap, which holds all of a peer's ring. Enough copies drown out compiled code. */
function heapBytes() {
  const used = () => (globalThis.gc?.(), process.memoryUsage().heapUsed);
  const count = Math.ceil(1_000 / nodes.length);
  kept.push(library.build(nodes));
  const before = used();
  for (let copy = 0; copy < count; copy++) kept.push(library.build(nodes));
  return (used() - before) / count;
}

/** @returns {() => number} */
function measurement() {
  if (work === 'memory') return heapBytes;
  if (work === 'build') return () => time(() => library.build(nodes));
  if (work === 'add') {
    return () => {
      const ring = library.build(nodes.slice(0, -1));
      return time(() => library.add(ring, nodes[nodes.length - 1]));
    };
  }
  const lookUp = lookups();
  return () => time(lookUp);
}

if (mode === 'answers') {
  console.log(lookups()().join('\n'));
} else {
  const pass = measurement();
  let best = pass();
  const deadline = process.hrtime.bigint() + BigInt(mode);
  while (process.hrtime.bigint() < deadline) best = Math.min(best, pass());
  console.log(best);
}
