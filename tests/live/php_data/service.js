// A Node service beside a PHP site. Each line of input is [source, data]: an expression to
// evaluate, and a value that it can use.
'use strict';

const { createInterface } = require('node:readline');

const { ShardedRedis } = require('anyring/ioredis');
const { PhpSessions } = require('anyring/sessions');
const values = require('anyring/values');

const settings = JSON.parse(process.argv[2]);
const sessions = settings && new PhpSessions(...settings);
const events = [];
sessions?.on('down', (name) => events.push([name, false]));
sessions?.on('up', (name) => events.push([name, true]));

const increment = (id) => sessions.edit(id, (session) => session && ++session.count);

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const [source, data] = JSON.parse(line);
    const scope = { ShardedRedis, sessions, values, events, increment, data };
    const evaluate = new Function(...Object.keys(scope), `return (async () => (${source}))()`);
    const answer = await evaluate(...Object.values(scope)).then(
      (value) => ({ value }),
      (error) => ({ error: String(error) }),
    );
    console.log(JSON.stringify(answer));
  }
}

main();
