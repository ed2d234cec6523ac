// A service beside a PHP site: it knows who is logged in, and shares the cart and the cache.
//
// SERVERS=127.0.0.1:11211,127.0.0.1:11212 PORT=8000 node app.js
'use strict';

const { attach } = require('anyring/memjs');
const { PhpSessions } = require('anyring/sessions');
const cookieParser = require('cookie-parser');
const express = require('express');
const memjs = require('memjs');

const app = express().use(cookieParser());
const servers = process.env.SERVERS ?? '';
const sessions = new PhpSessions('memcached', servers);
const cache = attach(memjs.Client.create(servers), 'libmemcached', { values: 'php-memcached' });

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
