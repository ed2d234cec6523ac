// Times memjs and npm memcached, stock and attached, in turns. It takes { servers, passes?, only? } as
// JSON, and prints a row for each work and client, with the median microseconds for one call.
'use strict';

const assert = require('node:assert');
const { createRequire } = require('node:module');

// These have no typings.
const load = createRequire(__filename);
const [Memcached, memjs] = [load('memcached'), load('memjs')];

/** @typedef {Record<string, ((...args: any[]) => Promise<any>) | undefined>} Calls */
/** @typedef {{ name: string, isOurs: boolean, calls: Calls, prefix: string }} Client */
/**
 * @typedef {object} Work
 * @property {string} name
 * @property {string} needs The call that it times.
 * @property {number} count How many calls one pass makes.
 * @property {number} [inFlight]
 * @property {number} [keys] How many keys are stored first. `count` by default.
 * @property {string} [value] What they hold.
 * @property {boolean} [spendsKeys] Whether they must be stored again for each pass.
 * @property {(call: any, keys: string[], at: number) => Promise<any>} run It must give a true value.
 */

const SCHEME = 'ketama';
const VALUE = 'v'.repeat(100);
/** In seconds. Only a test of outages should depend on how busy the machine is. */
const PATIENCE = 30;

/** @param {string[]} servers @param {Function} [attach] @returns {Calls} */
function memjsCalls(servers, attach) {
  const client = memjs.Client.create(servers.join(), { timeout: PATIENCE });
  attach?.(client, SCHEME);
  /** @param {string} key */
  const get = (key) => client.get(key);
  /** @param {string[]} keys */
  const getEach = async (keys) => (await Promise.all(keys.map(get))).filter(({ value }) => value);
  return {
    get,
    getMany: client.anyring?.getMany ? (keys) => client.anyring.getMany(keys) : getEach,
    gat: client.gat && ((key) => client.gat(key, 600)),
    set: (key, value) => client.set(key, value, {}),
    add: (key, value) => client.add(key, value, {}),
    replace: (key, value) => client.replace(key, value, {}),
    append: (key, value) => client.append(key, value),
    touch: (key) => client.touch(key, 600),
    incr: (key) => client.increment(key, 1, {}),
    delete: (key) => client.delete(key),
  };
}

/** @param {string[]} servers @param {Function} [attach] @returns {Calls} */
function memcachedCalls(servers, attach) {
  // With a smaller pool, the stock client waits a second for a free connection.
  const client = new Memcached(servers, { timeout: 1000 * PATIENCE, poolSize: 100 });
  attach?.(client, SCHEME);
  /** @param {string} method @param {...unknown} args */
  const call = (method, ...args) =>
    new Promise((resolve, reject) => {
      /** @param {any} error @param {unknown} result */
      const done = (error, result) => (error && !error.notStored ? reject(error) : resolve(result));
      client[method](...args, done);
    });
  return {
    get: (key) => call('get', key),
    getMany: (keys) => call('getMulti', keys),
    gets: (key) => call('gets', key),
    gat: client.gat && ((key) => call('gat', key, 600)),
    set: (key, value) => call('set', key, value, 0),
    add: (key, value) => call('add', key, value, 0),
    replace: (key, value) => call('replace', key, value, 0),
    cas: (key, value, token) => call('cas', key, value, token, 0),
    append: (key, value) => call('append', key, value),
    touch: (key) => call('touch', key, 600),
    incr: (key) => call('incr', key, 1),
    delete: (key) => call('del', key),
  };
}

/** @type {Work['run']} */
const onKey = (call, keys, at) => call(keys[at % keys.length]);
/** @type {(value: string) => Work['run']} */
const withValue = (value) => (call, keys, at) => call(keys[at % keys.length], value);
/** @type {Work['run']} A write whose condition does not hold. */
const declined = async (call, keys, at) => !(await call(keys[at], VALUE, '1'));

/** @type {Work[]} */
const WORKS = [
  { name: 'get', needs: 'get', count: 1000, run: onKey },
  { name: 'get, 100 in flight', needs: 'get', count: 1e4, keys: 1000, inFlight: 100, run: onKey },
  { name: 'set', needs: 'set', count: 1000, run: withValue(VALUE) },
  {
    name: 'set, 100 in flight',
    needs: 'set',
    count: 5000,
    keys: 1000,
    inFlight: 100,
    run: withValue(VALUE),
  },
  ...['gets', 'gat', 'touch'].map((name) => ({ name, needs: name, count: 300, run: onKey })),
  ...['add', 'cas'].map((name) => ({ name, needs: name, count: 300, run: declined })),
  ...['replace', 'append'].map((name) => ({ name, needs: name, count: 300, run: withValue('v') })),
  { name: 'incr', needs: 'incr', count: 300, value: '1', run: onKey },
  { name: 'delete', needs: 'delete', count: 300, spendsKeys: true, run: onKey },
  ...[1, 10, 100, 1000, 10_000].map((keys) => ({
    name: `get ${keys.toLocaleString('en')} key${keys > 1 ? 's' : ''}`,
    needs: 'getMany',
    count: Math.min(300, 10_000 / keys),
    keys,
    /** @type {Work['run']} */
    run: (call, all) => call(all),
  })),
  ...Object.entries({ '10 B': 10, '1 kB': 1e3, '10 kB': 1e4, '100 kB': 1e5, '1 MB': 1e6 }).flatMap(
    ([size, bytes]) => {
      const value = 'v'.repeat(bytes);
      const common = { count: Math.min(300, 1e7 / bytes), keys: 5, value };
      return [
        { name: `get ${size}`, needs: 'get', ...common, run: onKey },
        { name: `set ${size}`, needs: 'set', ...common, run: withValue(value) },
      ];
    },
  ),
];

/** Stores a work's keys, and checks that they are read back. @param {Client} client @param {Work} work */
async function prepare({ calls, prefix }, { count, keys: stored = count, value = VALUE }) {
  const keys = Array.from({ length: stored }, (_, at) => `${prefix}:user:${at}:profile`);
  for (let at = 0; at < stored; at += 50) {
    await Promise.all(keys.slice(at, at + 50).map((key) => calls.set?.(key, value)));
  }
  const found = await calls.getMany?.(keys);
  assert.equal(found.size ?? Object.keys(found).length, stored);
  return keys;
}

/** The CPU and clock time of one call. @param {Client} client @param {Work} work @param {string[]} keys */
async function pass({ calls }, { needs, count, inFlight = 1, run }, keys) {
  const call = calls[needs];
  let next = 0;
  const worker = async () => {
    while (next < count) assert(await run(call, keys, next++));
  };
  const [usage, start] = [process.cpuUsage(), performance.now()];
  await Promise.all(Array.from({ length: inFlight }, worker));
  const { user, system } = process.cpuUsage(usage);
  return [(user + system) / count, (1000 * (performance.now() - start)) / count];
}

/** @param {Client[]} all @param {Work} work @param {number} passes */
async function measure(all, work, passes) {
  const entries = [];
  for (const client of all.filter(({ calls }) => calls[work.needs])) {
    entries.push({ client, keys: await prepare(client, work), times: Array() });
  }
  // The first passes only warm the compiler.
  for (let count = -2; count < passes; count++) {
    // Each pays for some of the garbage of the one before, so they take turns to go first.
    const first = (count + 2) % entries.length;
    const order = [...entries.slice(first), ...entries.slice(0, first)];
    for (const { client, keys, times } of count % 2 ? order.reverse() : order) {
      if (work.spendsKeys) await prepare(client, work);
      const time = await pass(client, work, keys);
      if (count >= 0) times.push(time);
    }
  }
  return entries.map(({ client, times }) => {
    const [cpu, clock] = [0, 1].map(
      (at) => times.map((time) => time[at]).sort((a, b) => a - b)[passes >> 1],
    );
    const { name, isOurs } = client;
    return { work: work.name, client: name, is_ours: isOurs, cpu_us: cpu, clock_us: clock };
  });
}

async function main() {
  const { servers, passes = 7, only = '.*' } = JSON.parse(process.argv[2]);
  /** @type {[string, Calls][]} */
  const named = [
    ['anyring/memjs', memjsCalls(servers, require('anyring/memjs').attach)],
    ['memjs', memjsCalls(servers)],
    ['anyring/memcached', memcachedCalls(servers, require('anyring/memcached').attach)],
    ['npm memcached', memcachedCalls(servers)],
  ];
  const clients = named.map(([name, calls], at) => {
    return { name, isOurs: name.startsWith('anyring/'), calls, prefix: `node${at}` };
  });
  const rows = [];
  const works = WORKS.filter(({ name }) => new RegExp(`^(${only})$`).test(name));
  for (const work of works) rows.push(...(await measure(clients, work, passes)));
  // The stock clients' connections would keep Node running.
  process.stdout.write(`${JSON.stringify(rows)}\n`, () => process.exit());
}

main();
