// Makes memjs and npm memcached clients for the tests beside it, and calls them in one way.
'use strict';

const { after } = require('node:test');

const Memcached = require('memcached');
const memjs = require('memjs');

const SERVERS = process.env.SERVERS.split(' ');
const opened = [];
after(() => opened.forEach((client) => (client.end ? client.end() : client.close())));

/** The arguments that the method's callback is given. */
const call = (client, method, ...rest) =>
  new Promise((resolve) => client[method](...rest, (...answer) => resolve(structured(answer))));

/** Stock npm memcached empties a list as soon as the callback returns. */
const structured = (answer) => answer.map((each) => (Array.isArray(each) ? [...each] : each));

async function result(...all) {
  const [error, value] = await call(...all);
  if (error) throw error;
  return value;
}

const LIBRARIES = {
  memjs: {
    stock(servers, settings) {
      const patient = { timeout: 20, logger: { log() {} }, ...settings };
      return memjs.Client.create(servers.join(), patient);
    },
    set: (client, key, value, expires = 0) => result(client, 'set', key, value, { expires }),
    add: (client, key, value) => result(client, 'add', key, value, {}),
    count: (client, key, amount) => result(client, 'increment', key, amount, {}),
  },
  memcached: {
    stock: (servers, settings) => new Memcached(servers, { timeout: 20_000, ...settings }),
    set: (client, key, value, lifetime = 0) => result(client, 'set', key, value, lifetime),
    add: async (client, key, value) => (await call(client, 'add', key, value, 0))[1],
    count: (client, key, amount) => result(client, 'incr', key, amount),
  },
};

for (const [name, library] of Object.entries(LIBRARIES)) {
  const { stock } = library;
  library.stock = (...all) => opened[opened.push(stock(...all)) - 1];
  library.attached = (servers, settings, options) =>
    require(`anyring/${name}`).attach(library.stock(servers, settings), 'ketama', options);
  library.get = async (client, key) => (await result(client, 'get', key))?.toString();
}

module.exports = { LIBRARIES, SERVERS, call, result };
