// The Node runner: anyring, hashring, consistent-hash and memjs. See bench/measure.py.
'use strict';

const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');

const { Balancer, Ring } = require('../..');

// The peers have no typings.
const load = createRequire(__filename);
const [mode, name, scheme, task, ...files] = process.argv.slice(2);
const [work, condition] = task.split('+');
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
  memjs() {
    const { Client } = load('memjs');
    /** @type {(nodes: string[]) => any} Stand-ins for its servers, which would connect. */
    const build = (nodes) => {
      const client = new Client(nodes.map((name) => ({ name })));
      return { nodes, get: (/** @type {string} */ key) => client.server(key).name };
    };
    return { build, add: (ring, node) => build([...ring.nodes, node]) };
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

/** @type {Record<string, (ring: any) => () => any>} Each prepares a call that is then timed. */
const calls = {
  get: (ring) => () => keys.map((key) => ring.get(key)),
  batch: (ring) => () => ring.getMany(keys),
  replicas: (ring) => () => keys.map((key) => ring.replicas(key, 3)),
  group: (ring) => () => ring.group(keys),
  acquire(ring) {
    const balancer = new Balancer(ring, { factor: 1.25 });
    return () =>
      keys.map((key) => {
        const lease = balancer.acquire(key);
        lease.release();
        return lease.node;
      });
  },
  remove: (ring) => () => ring.withRemoved([nodes[nodes.length >> 1]]),
  mark_down: (ring) => () => ring.withDown([nodes[nodes.length >> 1]]),
  shares: (ring) => () => ring.shares(),
  diff(ring) {
    const smaller = ring.withRemoved(nodes.slice(-1));
    return () => smaller.diff(ring);
  },
  to_json: (ring) => () => ring.toJson(),
  from_json(ring) {
    const document = ring.toJson();
    return () => Ring.fromJson(document);
  },
};

function prepare() {
  const ring = library.build(nodes);
  return calls[work](condition === 'down' ? ring.withDown(nodes.slice(0, 1)) : ring);
}

/** @param {(string | string[])[] | Map<string, string[]>} answers */
function spelled(answers) {
  if (Array.isArray(answers)) return answers.map((answer) => [answer].flat().join(' '));
  const homes = new Map([...answers].flatMap(([node, group]) => group.map((key) => [key, node])));
  return keys.map((key) => homes.get(key));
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
  const call = prepare();
  return () => time(call);
}

if (mode === 'answers') {
  console.log(spelled(prepare()()).join('\n'));
} else {
  const pass = measurement();
  let best = pass();
  const deadline = process.hrtime.bigint() + BigInt(mode);
  while (process.hrtime.bigint() < deadline) best = Math.min(best, pass());
  console.log(best);
}
