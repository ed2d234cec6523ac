// The Node service beside shop.php. Each line of input is [settings, round].
'use strict';

const { createInterface } = require('node:readline');
const memjs = require('memjs');

const { Ring } = require('anyring');
const { attach } = require('anyring/memjs');
const { PhpSessions } = require('anyring/sessions');

let cache, sessions, applied;

function apply(settings) {
  const { scheme, servers, previous, values, timeout } = settings;
  if (!cache) {
    cache = memjs.Client.create(servers.join(), { timeout, conntimeout: timeout });
    attach(cache, scheme, { values });
  }
  cache.anyring.setServers(new Ring(servers, scheme), {
    previous: previous ? new Ring(previous, scheme) : undefined,
  });
  sessions?.close();
  const options = { timeout, previous: settings.previous_path ?? undefined };
  sessions = new PhpSessions(settings.handler, settings.path, settings.ini, options);
}

async function perform({ reads, writes, counter, user }) {
  const found = await Promise.all(reads.map((key) => cache.get(key)));
  for (const [key, version] of Object.entries(writes)) await cache.set(key, { version });
  return {
    versions: found.map(({ value }) => value?.version ?? null),
    count: (await cache.increment(counter, 1)).value,
    visits: await sessions.edit(user, (session) => (session ? ++session.visits : null)),
  };
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const [settings, round] = JSON.parse(line);
    if (applied !== JSON.stringify(settings)) apply(settings);
    applied = JSON.stringify(settings);
    const answer = await perform(round).then(
      (value) => ({ value }),
      (error) => ({ error: String(error) }),
    );
    console.log(JSON.stringify(answer));
  }
}

main();
