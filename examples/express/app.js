// A service beside a PHP site: it logs users in and out, and shares the cart and the cache.
//
// SERVERS=127.0.0.1:11211,127.0.0.1:11212 PORT=8000 PASSWORD=... node app.js
'use strict';

const { createHash, timingSafeEqual } = require('node:crypto');

const { attach } = require('anyring/memjs');
const { PhpSessions } = require('anyring/sessions');
const { PhpObject } = require('anyring/values');
const cookieParser = require('cookie-parser');
const express = require('express');
const memjs = require('memjs');

const app = express().use(cookieParser(), express.json());
const servers = process.env.SERVERS ?? '';
const sessions = new PhpSessions('memcached', servers);
const cache = attach(memjs.Client.create(servers), 'libmemcached', { values: 'php-memcached' });

const digest = (text) => createHash('sha256').update(text).digest();

/** Stands for the site's own check of a user's password. */
function isValid(name, password) {
  const expected = process.env.PASSWORD;
  if (!name || !expected || typeof name !== 'string' || typeof password !== 'string') return false;
  return timingSafeEqual(digest(password), digest(expected));
}

app.post('/login', async (request, response) => {
  const { name, password } = request.body ?? {};
  if (!isValid(name, password)) return response.sendStatus(401);
  // Somebody else may know the id that the visitor came with.
  await sessions.destroy(request.cookies.PHPSESSID);
  const id = await sessions.create({ user: new PhpObject('User', { name }), cart: [] });
  response.cookie('PHPSESSID', id, { httpOnly: true, sameSite: 'lax' }).json(name);
});

app.post('/logout', async (request, response) => {
  response.clearCookie('PHPSESSID').json(await sessions.destroy(request.cookies.PHPSESSID));
});

app.get('/products/:number', async (request, response) => {
  const { value } = await cache.get(`product:${Number(request.params.number)}`);
  if (value === null) return response.sendStatus(404);
  response.json(value);
});

app.get('/me', async (request, response) => {
  const session = await sessions.get(request.cookies.PHPSESSID);
  if (!session?.user) return response.sendStatus(401);
  response.json({ name: session.user.name, cart: session.cart });
});

app.post('/cart/:item', async (request, response) => {
  const cart = await sessions.edit(request.cookies.PHPSESSID, (session) => {
    if (!session?.user) return null;
    session.cart.push(request.params.item);
    return session.cart;
  });
  if (!cart) return response.sendStatus(401);
  response.json(cart);
});

app.listen(Number(process.env.PORT), '127.0.0.1');
