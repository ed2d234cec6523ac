// Finds who is logged in to a Laravel site. See docs/frameworks.md.

'use strict';

const crypto = require('node:crypto');
const { PhpRedis } = require('anyring/values');
const Redis = require('ioredis');

const KEY = Buffer.from(process.env.APP_KEY.replace('base64:', ''), 'base64');
const USER = 'login_web_59ba36addc2b2f9401580f014c7f58ea4e30989d';
const store = new Redis(6379, '127.0.0.1');
const values = new PhpRedis({ serializer: 'php' });
const hmac = (hash, text) => crypto.createHmac(hash, KEY).update(text).digest('hex');

/** @param {string} cookie */
function sessionId(cookie) {
  try {
    const { iv, value, mac } = JSON.parse(atob(decodeURIComponent(cookie)));
    if (!crypto.timingSafeEqual(Buffer.from(hmac('sha256', iv + value)), Buffer.from(mac)))
      return null;
    const cipher = crypto.createDecipheriv('aes-256-cbc', KEY, Buffer.from(iv, 'base64'));
    const [start, id] = (cipher.update(value, 'base64', 'utf8') + cipher.final('utf8')).split('|');
    return start === hmac('sha1', 'laravel_sessionv2') ? id : null;
  } catch {
    return null;
  }
}

/** @param {string} cookie */
async function user(cookie) {
  const id = sessionId(cookie);
  const data = id && (await store.getBuffer(`laravel_database_laravel_cache:${id}`));
  return (
    data && values.deserialize('session', Buffer.from(values.deserialize('session', data)))[USER]
  );
}

module.exports = { user };
