// One Node client that follows a source. It answers each line of [expression, data].
'use strict';

const { readFileSync } = require('node:fs');
const { createInterface } = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');

const { Dns, ElastiCache } = require('anyring/discovery');

const { client: kind, source, options } = JSON.parse(process.argv[2]);
const KEYS = Array.from({ length: 40 }, (_, number) => `key${number}`);
const [SCHEME, PATIENCE] = ['libmemcached-modula', 60];
const [log, failures] = [[], []];
let count = 0;
console.warn = (line) => log.push(line);

const { name, port, endpoint, ...timing } = source;
const listed = name ? new Dns(name, port, timing) : new ElastiCache(endpoint, timing);
const { cacert, ...settings } = options;
if (cacert) settings.tls = { ca: readFileSync(cacert) };

const CLIENTS = {
  memjs() {
    const own = { timeout: PATIENCE, logger: { log: console.warn } };
    const stock = require('memjs').Client.create('', own);
    const client = require('anyring/memjs').attach(stock, SCHEME, { servers: listed, ...settings });
    const get = async (key) => (await client.get(key)).value?.toString();
    return [client.anyring, get, (key, value) => client.set(key, value, {}), () => client.close()];
  },
  memcached() {
    const stock = new (require('memcached'))([], { timeout: 1000 * PATIENCE });
    const { attach } = require('anyring/memcached');
    const client = attach(stock, SCHEME, { servers: listed, ...settings });
    const [get, set] = [client.get, client.set].map((method) => promisify(method.bind(client)));
    return [client.anyring, get, (key, value) => set(key, value, 0), () => client.end()];
  },
  ioredis() {
    const { ShardedRedis } = require('anyring/ioredis');
    const own = { failover: true, commandTimeout: 1000 * PATIENCE };
    const client = new ShardedRedis(listed, SCHEME, own);
    return [client, client.get.bind(client), client.set.bind(client), () => client.disconnect()];
  },
  'node-redis'() {
    const own = { failover: true, commandOptions: { timeout: 1000 * PATIENCE } };
    const client = require('anyring/redis').createShardedClient(listed, SCHEME, own);
    return [client, client.get.bind(client), client.set.bind(client), () => client.close()];
  },
};
const [pool, get, set, close] = CLIENTS[kind]();

async function run() {
  const last = new Map();
  const visit = async (key) => {
    const value = (await get(key)) ?? last.get(key);
    if (value !== last.get(key)) failures.push(`${key} is ${value}, not ${last.get(key)}`);
    last.set(key, String(count));
    await set(key, last.get(key));
  };
  for (; ; count++) {
    await Promise.all(KEYS.map((key) => visit(key).catch((error) => failures.push(String(error)))));
    await sleep(2);
  }
}

async function main() {
  const scope = { pool, get, set, close, log, failures, Dns, ElastiCache, listed };
  scope.servers = () => pool.ring.names;
  scope.passes = () => count;
  scope.traffic = () => void run();
  for await (const line of createInterface({ input: process.stdin })) {
    const [expression, data] = JSON.parse(line);
    const names = [...Object.keys(scope), 'data'];
    const evaluate = new Function(...names, `return (async () => (${expression}))()`);
    const answer = await evaluate(...Object.values(scope), data).then(
      (value) => ({ value }),
      (error) => ({ error: String(error) }),
    );
    console.log(JSON.stringify(answer));
  }
}

main();
