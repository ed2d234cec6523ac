"""ShardedRedis finds all that the other clients stored, and stores where they would."""

import asyncio
import json
import logging
import random
import subprocess

import pytest
import redis

from anyring.clients.asyncio import ShardedRedis as AsyncShardedRedis
from anyring.clients.redis import ShardedRedis
from drivers import redis_clients
from pages import ROOT
from servers import TIMEOUT, Redis

PASSWORD = "open-sesame"
DRAW = random.Random(1)
KEYS = [
    "",
    "long" * 100,
    *(f"user:{number}:profile" for number in range(200)),
    *(f"{{user:{number}}}:cart" for number in range(50)),
    *(f"cart:{{é{number}}}" for number in range(50)),
    *sorted({"".join(DRAW.choices("{{}}ab\n", k=DRAW.randint(1, 7))) for _ in range(300)}),
]
# The scheme, how its program names a server, and its prefix.
POOLS = [
    ("phpredis", "{}", ""),
    ("phpredis", "{}", "app:"),
    ("phpredis-consistent", "tcp://{}", "{app}:"),
    ("predis", "tcp://{}?database=2&password=" + PASSWORD, ""),
    ("predis", "{}", "app:"),
    ("predis-ketama", "redis://:" + PASSWORD + "@{}/3", "a{"),
    ("redis-rb-4", "redis://:" + PASSWORD + "@{}/1", ""),
    ("redis-rb-4", "{}", ""),
    ("django-redis", "redis://:" + PASSWORD + "@{}/1", ":1:"),
    ("django-redis", "redis://{}?db=4", "site:2:"),
]


def pool(start, form):
    arguments = ["--requirepass", PASSWORD] if PASSWORD in form else []
    servers = [start(Redis(arguments=arguments)) for _ in range(3)]
    return servers, [form.format(server.name) for server in servers]


async def read_with_asyncio(names, scheme, options):
    async with AsyncShardedRedis(names, scheme, **options, socket_timeout=TIMEOUT) as client:
        return [await client.get(key) for key in KEYS]


def read_with_node(names, scheme, options):
    script = """
        const { ShardedRedis } = require('anyring/ioredis');
        const [keys, ...settings] = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
        const client = new ShardedRedis(...settings);
        client.mget(keys).then(JSON.stringify).then(console.log).finally(() => client.quit());
    """
    given = json.dumps([KEYS, names, scheme, options | {"commandTimeout": 1000 * TIMEOUT}])
    return json.loads(
        subprocess.check_output(["node", "-e", script], input=given, text=True, cwd=ROOT)
    )


@pytest.mark.parametrize(("scheme", "form", "prefix"), POOLS)
def test_every_key_is_found(start, scheme, form, prefix):
    _, names = pool(start, form)
    options = {"prefix": prefix} if prefix else {}
    nodes = [{"name": name, "weight": 1} for name in names]
    redis_clients.store({"nodes": nodes, "keys": KEYS, "options": options}, scheme)

    with ShardedRedis(names, scheme, **options, socket_timeout=TIMEOUT) as client:
        expected = [b"%d" % number for number in range(len(KEYS))]
        assert [client.get(key) for key in KEYS] == expected
        assert client.mget(KEYS) == expected
        assert all(node.dbsize() for node in client.clients.values())
        assert [client.client_for(key).get(prefix + key) for key in KEYS] == expected
        assert asyncio.run(read_with_asyncio(names, scheme, options)) == expected
        assert read_with_node(names, scheme, options) == [each.decode() for each in expected]
        client.mset(dict.fromkeys(KEYS, "new"))
        assert sum(node.dbsize() for node in client.clients.values()) == len(KEYS)


def test_a_password_is_never_shown(start, caplog):
    caplog.set_level(logging.DEBUG, "anyring")
    servers, names = pool(start, "redis://:" + PASSWORD + "@{}/0")
    with ShardedRedis(names, "django-redis") as client:
        servers[0].stop()
        with pytest.raises(redis.ConnectionError) as raised:
            client.mget(KEYS)
        shown = f"{raised.value!r} {raised.value.__cause__!r} {client!r} {client.ring!r}"
    assert servers[0].name in caplog.text
    assert PASSWORD not in shown + caplog.text
