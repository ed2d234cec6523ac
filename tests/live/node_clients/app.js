// A Node program with one cache client, which lives on while servers come and go.
// Each line of input is [source, data]: an expression to evaluate, and a value that it can use.
'use strict';

const { createInterface } = require('node:readline');
const { isDeepStrictEqual, inspect, promisify } = require('node:util');

const { Ring } = require('anyring');
const Memcached = require('memcached');
const memjs = require('memjs');

const { library, weights, settings, scheme, options } = JSON.parse(process.argv[2]);

// The Redis clients may be given `connect` as its source, and then `servers` are its names.
const { servers = weights, connect, ...others } = options;
const sharding = {
  ...others,
  connect: connect && new Function('require', `return ${connect}`)(require),
};

const LIBRARIES = {
  ioredis() {
    const { ShardedRedis } = require('anyring/ioredis');
    const client = new ShardedRedis(servers, scheme, {
      commandTimeout: settings.timeout,
      ...sharding,
    });
    const call = (method, ...rest) => client[method](...rest);
    return { client, call, get: (key) => call('get', key), set: (...item) => call('set', ...item) };
  },
  redis() {
    const client = require('anyring/redis').createShardedClient(servers, scheme, sharding);
    const call = (method, ...rest) => client[method](...rest);
    return { client, call, get: (key) => call('get', key), set: (...item) => call('set', ...item) };
  },
  memcached() {
    const client = new Memcached(weights, settings);
    if (scheme) require('anyring/memcached').attach(client, scheme, options);
    const call = (method, ...rest) => promisify(client[method]).apply(client, rest);
    return {
      client,
      call,
      get: (key) => call('get', key),
      set: (...item) => call('set', ...item, 0),
    };
  },
  memjs() {
    const quiet = { logger: { log: (line) => console.warn(line) } };
    const client = memjs.Client.create(Object.keys(weights).join(), { ...quiet, ...settings });
    if (scheme) require('anyring/memjs').attach(client, scheme, { weights, ...options });
    const call = (method, ...rest) => client[method](...rest);
    const get = async (key) => {
      const { value, flags } = await client.get(key);
      if (flags) return options.values ? value : value.toString();
    };
    return { client, call, get, set: (...item) => call('set', ...item) };
  },
};
const { client, call, get, set } = LIBRARIES[library]();

const events = [];
const sharded = library.endsWith('redis') ? client : client.anyring;
sharded?.on('down', (name) => events.push([name, false]));
sharded?.on('up', (name) => events.push([name, true]));
const log = [];
console.warn = (line) => log.push(line);

/** The keys that are found, with their values. A key that fails is not found. */
async function fetch(keys) {
  const found = {};
  for (const key of keys) found[key] = await get(key).catch(() => undefined);
  return found;
}

/** Servers as they came, or a ring from its document. */
const revive = (given) => (typeof given === 'string' ? Ring.fromJson(given) : (given ?? undefined));

async function store(values) {
  for (const [key, value] of Object.entries(values)) await set(key, value);
}

/** True, or what the key holds instead. */
async function holds(key, expected) {
  const value = await get(key);
  return isDeepStrictEqual(value, expected) || inspect(value, { maxStringLength: 99 });
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const [source, data] = JSON.parse(line);
    const scope = {
      client,
      sharded,
      call,
      get,
      set,
      fetch,
      store,
      holds,
      revive,
      events,
      log,
      data,
    };
    const evaluate = new Function(...Object.keys(scope), `return (async () => (${source}))()`);
    const answer = await evaluate(...Object.values(scope)).then(
      (value) => ({ value }),
      (error) => ({ error: String(error) }),
    );
    console.log(JSON.stringify(answer));
  }
  process.exit();
}

main();
