// Finds who is logged in to a Symfony site. See docs/frameworks.md.

'use strict';

const { attach } = require('anyring/memjs');
const { PhpSessionData } = require('anyring/values');
const memjs = require('memjs');

const client = memjs.Client.create('127.0.0.1:11211,127.0.0.1:11212');
const store = attach(client, 'libmemcached', { values: 'php-memcached' });
const variables = new PhpSessionData();

/** @param {string} cookie */
async function user(cookie) {
  const id = cookie.replaceAll('%2C', ',');
  const data = /^[\w,-]{22,200}$/.test(id) ? (await store.get(`sf2s${id}`)).value : null;
  return data && variables.deserialize('session', Buffer.from(data))._sf2_attributes.user_id;
}

module.exports = { user };
