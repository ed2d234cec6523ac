// The pool and the keys that most tests use.
'use strict';

const POOL = [1, 2, 3, 4, 5].map((number) => `127.4.0.${number}:11211`);
const KEYS = Array.from({ length: 5000 }, (_, number) => `user:${number}:profile`);
const numbered = (count) => Array.from({ length: count }, (_, number) => String(number));

module.exports = { KEYS, POOL, numbered };
