// Finds who is logged in to a Magento site. See docs/frameworks.md.

'use strict';

const zlib = require('node:zlib');
const { PhpSessionData } = require('anyring/values');
const Redis = require('ioredis');

const store = new Redis(6379, '127.0.0.1', { db: 2 });
const variables = new PhpSessionData();

/** @param {string} cookie */
async function user(cookie) {
  const data = await store.hgetBuffer(`sess_${cookie.replaceAll('%2C', ',')}`, 'data');
  const plain =
    data?.toString('latin1', 0, 4) === ':gz:' ? zlib.inflateSync(data.subarray(4)) : data;
  return plain && variables.deserialize('session', plain).customer_base?.customer_id;
}

module.exports = { user };
