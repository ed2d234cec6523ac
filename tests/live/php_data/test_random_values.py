"""PHP writes seeded values, Python and Node change one field, and PHP compares."""

import contextlib

import pytest
from pymemcache import Client

from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from anyring.clients.values import PhpMemcache, PhpMemcached, PhpRedis
from php_data.programs import ENCODINGS, FACES, HANDLERS, Node, Php, Site, ids
from servers import Memcached, Redis

SEEDS = range(40)
SETTINGS = [
    ("Memcache", PhpMemcache, "php", None),
    *(
        ("Memcached", PhpMemcached, serializer, compression)
        for serializer in ("php", "igbinary", "msgpack", "json", "json_array")
        for compression in ("fastlz", "zlib")
    ),
    *(
        ("Redis", PhpRedis, serializer, compression)
        for serializer in ("php", "igbinary", "json")
        for compression in ("none", "lzf", "zstd", "lz4")
    ),
]
CHANGE_IN_NODE = """data.items.map(([hex, flags]) => {
    const format = new values[data.format](data.options);
    const record = format.deserialize('key', Buffer.from(hex, 'hex'), flags);
    record.count += 1;
    const stored = format.serialize('key', record);
    return [stored.data.toString('hex'), stored.flags];
})"""


class AsStored:
    def serialize(self, key, item):
        return item

    def deserialize(self, key, data, flags):
        return data, flags


@pytest.fixture(scope="module")
def node():
    with Node() as node:
        yield node


@pytest.mark.parametrize(("kind", "format", "serializer", "compression"), SETTINGS)
def test_cached_values(start, node, kind, format, serializer, compression):
    server, php = start(Redis() if kind == "Redis" else Memcached()), start(Php())
    constants = (
        {}
        if kind == "Memcache"
        else {
            "OPT_SERIALIZER": f"SERIALIZER_{serializer.upper()}",
            "OPT_COMPRESSION" + "_TYPE" * (kind != "Redis"): f"COMPRESSION_{compression.upper()}",
        }
    )
    options = {"serializer": serializer} | ({"compression": compression} if kind == "Redis" else {})
    php.run("!$GLOBALS['client'] = client(...$data)", [kind, server.host, server.port, constants])
    store = f"$client->set($at[0], (new RandomValues('{serializer}'))->record($at[1]))"
    owners = [[f"{owner}{seed}", seed] for owner in ("php", "python", "node") for seed in SEEDS]
    assert all(php.run(f"array_map(fn ($at) => {store}, $data)", owners))

    values = format() if kind == "Memcache" else format(**options)
    if kind == "Redis":
        client = ShardedRedis([server.name], "ketama", values=values, socket_timeout=10)
        raw = client.clients[server.name]
        read, write = lambda key: (raw.get(key), 0), lambda key, item: raw.set(key, item[0])
    else:
        client = HashClient([server.name], scheme="ketama", values=values, timeout=10)
        raw = start(contextlib.closing(Client(server.name, AsStored(), default_noreply=False)))
        read, write = raw.get, raw.set
    start(contextlib.closing(client))
    for seed in SEEDS:
        record = client.get(f"python{seed}")
        record["count"] += 1
        assert client.set(f"python{seed}", record)
    items = [[data.hex(), flags] for data, flags in (read(f"node{seed}") for seed in SEEDS)]
    request = {"format": format.__name__, "options": {} if kind == "Memcache" else options}
    for seed, (data, flags) in enumerate(node.run(CHANGE_IN_NODE, request | {"items": items})):
        assert write(f"node{seed}", (bytes.fromhex(data), flags))

    # Under `json` PHP reads the record as an object.
    compare = """array_map(function ($key) use ($client) {
        $record = (array) read($client, $key);
        $record['count'] += str_starts_with($key, 'php');
        return described($record);
    }, $data)"""
    expected = php.run(compare, [f"php{seed}" for seed in SEEDS])
    assert len(set(expected)) == len(SEEDS)
    for owner in ("python", "node"):
        assert php.run(compare, [f"{owner}{seed}" for seed in SEEDS]) == expected, owner


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("handler", HANDLERS)
def test_sessions(start, handler, encoding):
    site = Site(start, handler, (1, 2), {"session.serialize_handler": encoding})
    php, names = site.php(), ids(len(SEEDS))
    store = f"visit($id, fn () => !$_SESSION = (new RandomValues('{encoding}'))->record($seed))"
    describe = "array_map(fn ($id) => visit($id, fn () => described($_SESSION)), $data)"

    def changed_by(increment):
        php.run(f"array_map(fn ($id, $seed) => {store}, $data, array_keys($data))", names)
        for id in names:
            increment(id)
        return php.run(describe, names)

    expected = changed_by(lambda id: php.run("increment($data, 1)", id))
    assert len(set(expected)) == len(SEEDS)
    for face in FACES:
        assert changed_by(site.service(face).increment) == expected, face
