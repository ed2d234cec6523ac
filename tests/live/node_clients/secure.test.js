// Each way to give TLS or a login to a Node client.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { LIBRARIES, SERVERS } = require('./clients');

const [SECURE, ANNS, BOBS] = SERVERS;
const tls = { ca: process.env.CERTIFICATE };
const login = { username: 'ann', password: 'ann-secret' };

for (const [name, { attached, get, set }] of Object.entries(LIBRARIES)) {
  test(`${name}: the settings may be the client's, or the options of attach`, async () => {
    const value = name.repeat(100_000);
    for (const [server, given] of [
      [SECURE, { tls }],
      [ANNS, login],
    ]) {
      await set(attached([server], given), 'key', value);
      assert.ok((await get(attached([server], {}, given), 'key')) === value);
    }
  });

  test(`${name}: a certificate that is not trusted, or a wrong password, is named`, async () => {
    const doubting = attached([SECURE], {}, { tls: true });
    await assert.rejects(get(doubting, 'key'), { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
    const misnamed = attached([SECURE], {}, { tls: { ...tls, servername: 'other.test' } });
    await assert.rejects(get(misnamed, 'key'), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
    await assert.rejects(get(attached([BOBS], {}, login), 'key'), /user and password/);
  });
}

test("memjs: a server's name may hold a login of its own", async () => {
  const keys = Array.from({ length: 40 }, (_, at) => `key${at}`);
  const servers = [ANNS, `bob:bob-secret@${BOBS}`];
  const [whole, grown] = [servers, [ANNS]].map((list) => LIBRARIES.memjs.attached(list, login));
  grown.anyring.setServers(servers);
  await Promise.all(keys.map((key) => whole.set(key, key)));
  assert.equal((await grown.anyring.getMany(keys)).size, keys.length);
  assert.deepEqual([...grown.anyring.health().keys()], [ANNS, BOBS]);
});
