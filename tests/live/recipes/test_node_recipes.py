"""The JavaScript recipes of docs/recipes.md."""

import json
import os
import shutil
import subprocess

import pytest

from anyring import Ring
from pages import ROOT, blocks
from servers import TIMEOUT, program

PAGE = "docs/recipes.md"
NODE_MODULES = ROOT / "node_modules"

USE_KEYV = """
import assert from 'node:assert/strict';
import { Ring } from 'anyring';
import { ShardedRedis } from 'anyring/ioredis';
import memjs from 'memjs';

const keys = Array.from({ length: 100 }, (_, number) => `user:${number}`);
const values = keys.map((key) => ({ key }));
const entries = keys.map((key, at) => ({ key, value: values[at], ttl: 600_000 }));
const nothing = keys.map(() => undefined);
for (const keyv of [onRedis, onMemcached]) {
  keyv.on('error', assert.ifError);
  await keyv.setMany(entries);
  assert.deepEqual(await keyv.getMany(keys), values);
  assert.deepEqual(await keyv.hasMany([...keys, 'absent']), [...keys.map(() => true), false]);
  assert.equal(await keyv.deleteMany(keys), true);
  assert.deepEqual(await keyv.getMany(keys), nothing);
  await keyv.setMany(entries);
  await keyv.clear();
  assert.deepEqual(await keyv.getMany(keys), nothing);
  await keyv.setMany(entries);
}

const listed = [];
for await (const [key] of onRedis.iterator()) listed.push(key);
assert.deepEqual(listed.sort(), keys.toSorted());

for (const [name, node] of client.clients) {
  const stored = await (await node.connect()).keys('*');
  assert.ok(stored.length && stored.every((key) => client.ring.get(key) === name));
}
const ring = new Ring(store.client.anyring.ring.names, 'ketama');
for (const stored of keys.map((key) => `keyv:keyv:${key}`)) {
  const stock = memjs.Client.create(ring.get(stored), { timeout: 30 });
  assert.ok((await stock.get(stored)).value, stored);
  stock.close();
}

// A transaction that depends on watched keys is never split.
const apart = [...client.ring.group(keys).values()].map(([key]) => key);
await client.watch(apart[0]);
await assert.rejects(client.multi().set(apart[0], '1').set(apart[1], '1').exec(), {
  name: 'CrossNodeError',
});
await onRedis.disconnect();

const ioredis = new ShardedRedis(client.ring.names, 'ketama', options);
const replies = await ioredis.multi().incr(apart[0]).incrby(apart[1], 2).get(apart[0]).exec();
assert.deepEqual(replies, [[null, 1], [null, 2], [null, '1']]);
assert.deepEqual(await ioredis.multi().exec(), []);
await ioredis.quit();
"""

USE_SESSIONS = """
import assert from 'node:assert/strict';
import { once } from 'node:events';
import express from 'express';

const app = express().use(middleware);
app.get('/', ({ session }, response) => {
  session.visits = (session.visits ?? 0) + 1;
  response.json(session.visits);
});
app.get('/out', ({ session }, response) => session.destroy(() => response.json(0)));
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');

async function visitor() {
  let cookie = '';
  const visit = async (path) => {
    const url = `http://127.0.0.1:${server.address().port}${path}`;
    const response = await fetch(url, { headers: { cookie } });
    cookie = response.headers.get('set-cookie')?.split(';')[0] ?? cookie;
    return response.json();
  };
  const counts = [await visit('/'), await visit('/'), await visit('/out'), await visit('/')];
  assert.deepEqual(counts, [1, 2, 0, 1]);
}
for (let count = 0; count < 10; count++) await visitor();
server.close();
server.closeAllConnections();
"""

APP = """
import { Ring } from 'anyring';
import { attach } from 'anyring/memjs';
import { ShardedRedis } from 'anyring/ioredis';
import memjs from 'memjs';

async function main() {
  const ring = new Ring(['10.0.0.1:11211', '10.0.0.2:11211', '10.0.0.3:11211'], 'php-memcache');
  console.log(ring.get('user:2'));
  const memcached = attach(memjs.Client.create('127.0.0.1:11211', { timeout: 30 }), 'ketama');
  await memcached.set('key', 'on memcached', {});
  console.log(String((await memcached.get('key')).value));
  const redis = new ShardedRedis(['127.0.0.1:6379'], 'ketama', { commandTimeout: 30_000 });
  await redis.set('key', 'on Redis');
  console.log(await redis.get('key'));
  await redis.quit();
}
main();
"""


def run_recipe(word, on_our_servers, use):
    (source,) = (block for block in blocks(PAGE, "js") if word in block)
    command = [program("node"), "--input-type=module", "--eval", on_our_servers(source) + use]
    subprocess.run(command, cwd=ROOT, check=True, timeout=2 * TIMEOUT)


def test_keyv(on_our_servers):
    run_recipe("Keyv", on_our_servers, USE_KEYV)


def test_express_session(on_our_servers, memcacheds):
    run_recipe("express-session", on_our_servers, USE_SESSIONS)
    ring = Ring([server.name for server in memcacheds], "ketama")
    stored = [(server.name, *item) for server in memcacheds for item in server.items().items()]
    assert len(stored) == 10
    for name, key, data in stored:
        assert (
            key.startswith(b"sess:") and ring.get(key) == name and json.loads(data)["visits"] == 1
        )


@pytest.mark.parametrize("is_packaged", [False, True], ids=["compiled here", "from the tarball"])
def test_esbuild(on_our_servers, tmp_path, is_packaged):
    project = tmp_path / "project"
    package = project / "node_modules/anyring"
    shutil.copytree(ROOT / "bindings-node/lib", package / "bindings-node/lib")
    shutil.copy(ROOT / "package.json", package)
    platform = subprocess.check_output(
        [program("node"), "--print", "`${process.platform}-${process.arch}`"], text=True
    )
    addon = f"anyring.{platform.strip()}.node" if is_packaged else "anyring.node"
    shutil.copy(ROOT / "bindings-node/anyring.node", package / "bindings-node" / addon)
    (package / "bindings-node/anyring.another-platform.node").write_text("not for this machine")
    (project / "app.js").write_text(on_our_servers(APP))

    tools = {"PATH": f"{NODE_MODULES}/.bin:{os.environ['PATH']}", "NODE_PATH": str(NODE_MODULES)}
    (commands,) = blocks(PAGE, "sh")
    subprocess.run(["sh", "-ec", commands], cwd=project, env=os.environ | tools, check=True)
    deployed = (project / "dist").rename(tmp_path / "deployed")
    shutil.rmtree(project)

    def run(bundle):
        command = [program("node"), deployed / bundle]
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)

    for bundle in ("app.cjs", "app.mjs"):
        done = run(bundle)
        assert done.stdout == "10.0.0.3:11211\non memcached\non Redis\n", done.stderr
    for file in deployed.glob("*.node"):
        file.unlink()
    assert "A bundle needs the .node files" in run("app.cjs").stderr
