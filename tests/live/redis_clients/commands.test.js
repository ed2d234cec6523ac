// Every command with a key, through one shard and through the stock client on a server of its own.
// The arguments are made from the server's COMMAND DOCS, and each is tried on every type of value.
'use strict';

const assert = require('node:assert/strict');
const { after, test } = require('node:test');

const { ShardedRedis } = require('anyring/ioredis');
const { createShardedClient } = require('anyring/redis');
const { Redis } = require('ioredis');
const { createClient } = require('redis');

const [sharded, alone] = process.env.SERVERS.split(' ');
after(() => setImmediate(process.exit));

const FILLINGS = [
  ['set', '1'],
  ['hset', '1', '2', '3', '4'],
  ['rpush', '1', '2'],
  ['sadd', '1'],
  ['zadd', '1', '1', '2.5', '2'],
  ['xadd', '1-1', '1', '1'],
  ['geoadd', '1', '1', '1'],
];
// Their replies are random or go by the clock, or they wait for another client or reach another server.
const LEFT_OUT = /^(xread|xreadgroup|migrate|pfdebug|restore.*|.*rand.*|.*ttl|.*expiretime|xadd)$/;

const fieldsOf = (list) =>
  Object.fromEntries(list.flatMap((name, at) => (at % 2 ? [] : [[name, list[at + 1]]])));

/** The words for an argument, with one of its optional parts at most. */
function wordsFor(argument, option) {
  const { name, type, token, flags = [], arguments: inner = [] } = fieldsOf(argument);
  if (flags.includes('optional') && argument !== option) return [];
  const own = {
    key: () => [`key:${name}`],
    'pure-token': () => [],
    oneof: () => wordsFor(inner[0], option),
    block: () => inner.flatMap((each) => wordsFor(each, option)),
  }[type]?.() ?? [name === 'timeout' ? '0.001' : /second/.test(name) ? '4000000000' : '1'];
  return token ? [token, ...own] : own;
}

/** Each command, plain and with each of its options. */
async function samples() {
  const redis = new Redis(`redis://${alone}`, { protocol: 2 });
  const docs = fieldsOf(await redis.call('COMMAND', 'DOCS'));
  return Object.entries(docs).flatMap(([name, doc]) => {
    const { arguments: all = [], group } = fieldsOf(doc);
    const options = [
      undefined,
      ...all.filter((each) => fieldsOf(each).flags?.includes('optional')),
    ];
    const calls = options.map((option) => [name, ...all.flatMap((each) => wordsFor(each, option))]);
    const hasKey = (words) => words.some((word) => word.startsWith('key:'));
    const isApart = LEFT_OUT.test(name) || ['scripting', 'transactions'].includes(group);
    return isApart ? [] : calls.filter(hasKey);
  });
}

/** Each sample on each type, as commands that leave nothing behind. */
async function scripts() {
  return (await samples()).flatMap((words) => {
    const keys = [...new Set(words.filter((word) => word.startsWith('key:')))];
    const filled = ([name, ...rest]) => keys.map((key) => [name, key, ...rest]);
    return FILLINGS.map((filling) => [...filled(filling), words, ['del', ...keys]]);
  });
}

const plain = (reply) => (reply instanceof Error ? reply.message : reply);
const results = (list) => list.map(([error, reply]) => plain(error ?? reply));
const method = (on, name, suffix = '') =>
  on[name] ? on[name + suffix].bind(on) : on[`call${suffix}`].bind(on, name);
const queued = (on, script) => (script.forEach(([name, ...args]) => method(on, name)(...args)), on);

const IOREDIS_WAYS = {
  alone: (on, script) =>
    Promise.all(script.map(([name, ...args]) => method(on, name)(...args).catch(plain))),
  Buffers: (on, script) =>
    Promise.all(script.map(([name, ...args]) => method(on, name, 'Buffer')(...args).catch(plain))),
  pipeline: (on, script) => queued(on.pipeline(), script).exec().then(results),
  multi: (on, script) =>
    queued(on.multi(), script)
      .exec()
      .then(results, (error) => [plain(error), null]),
};

async function compare(ours, theirs, run) {
  const all = await scripts();
  const answered = new Set();
  for (const script of all) {
    // A command that blocks holds up no other, so the next one could run first.
    const blocks = /^b.*(pop|move)/.test(script.at(-2)[0]);
    const pieces = blocks ? [script.slice(0, -1), script.slice(-1)] : [script];
    const inTurn = async (on) => [
      ...(await run(on, pieces[0])),
      ...(blocks ? await run(on, pieces[1]) : []),
    ];
    const [actual, expected] = await Promise.all([inTurn(ours), inTurn(theirs)]);
    assert.deepEqual(actual, expected, script.join(' | '));
    if (!/^"(ERR|WRONG|NOGROUP|EXECABORT)/.test(JSON.stringify(expected.at(-2))))
      answered.add(script.at(-2)[0]);
  }
  assert(answered.size > 150, `only ${answered.size} commands had more than errors`);
}

const isNewest = 'protocol' in new Redis({ lazyConnect: true }).options;
const SETTINGS = [{ replyMapping: 'resp3' }, { protocol: 2, stringNumbers: true }];
for (const [at, [way, run]] of Object.entries(IOREDIS_WAYS).entries()) {
  for (const settings of isNewest ? [{}, SETTINGS[at % 2]] : [{}]) {
    test(`ioredis, ${way}, ${JSON.stringify(settings)}`, () => {
      const ours = new ShardedRedis([sharded], 'ketama', { ...settings, commandTimeout: 30_000 });
      return compare(ours, new Redis(`redis://${alone}`, settings), run);
    });
  }
}

for (const RESP of [2, 3]) {
  test(`node-redis, RESP ${RESP}`, async () => {
    const ours = createShardedClient([sharded], 'ketama', {
      RESP,
      commandOptions: { timeout: 30_000 },
    });
    const theirs = await createClient({ url: `redis://${alone}`, RESP }).connect();
    await compare(ours, theirs, (on, script) =>
      Promise.all(script.map((words) => on.sendCommand(words).catch(plain))),
    );
  });
}
