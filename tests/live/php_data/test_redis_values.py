"""`ShardedRedis` takes for values what phpredis does."""

import asyncio

import pytest

from anyring.clients import asyncio as asyncio_clients
from anyring.clients.redis import ShardedRedis
from anyring.clients.values import PhpRedis, UnreadableValueError
from php_data.programs import Node, Php
from servers import Redis

A, B = {"name": "Zoë", "tags": [1, 2.5]}, [True, None]
# The same writes, by PHP and by us.
IN_PHP = """[
    $client->set('s', $data[0]), $client->setex('t', 99, $data[1]), $client->setnx('u', 5),
    $client->mset(['v' => $data[0], 'w' => 'text']),
    $client->hSet('h', 'a', $data[0]), $client->hMSet('h', ['b' => $data[1]]),
    $client->hSetNx('h', 'c', 1),
    $client->rPush('l', $data[0], 'x', 'y'), $client->lPush('l', 1), $client->lSet('l', 0, 2),
    $client->lInsert('l', Redis::BEFORE, 'x', $data[1]), $client->lRem('l', 'y', 0),
    $client->sAdd('e', 'x', 7, 'gone'), $client->sRem('e', 'gone'), $client->sAdd('f', $data[1]),
    $client->zAdd('z', ['NX'], 1, 'x', 2, 7), $client->zIncrBy('z', 2, 'x'),
]"""
IN_NODE = """(async ([name, protocol, A, B]) => {
    const format = new values.PhpRedis({ serializer: 'igbinary' });
    const options = { values: format, protocol, commandTimeout: 1e4 };
    const client = new ShardedRedis([name], 'ketama', options);
    await client.set('s', A);
    await client.call('set', 't', B, 'EX', 99);
    await new Promise((done) => client.setnx('u', 5, done));
    await client.mset({ v: A, w: 'text' });
    await client.hset('h', new Map([['a', A], ['b', B]]));
    await client.pipeline([['hsetnx', 'h', 'c', 1]]).rpush('l', A, 'x', 'y').lpush('l', 1).exec();
    await client.multi().lset('l', 0, 2).linsert('l', 'BEFORE', 'x', B).lrem('l', 0, 'y').exec();
    await Promise.all([client.sadd('e', 'x', 7), client.sadd('f', B)]);
    await client.zadd('z', 'NX', 3, 'x', 2, 7);
    return Promise.all([
        client.get('s'),
        client.mget(['t', 'absent', 'u']),
        client.hgetall('h'),
        client.hscan('h', 0),
        client.pipeline().lrange('l', 0, -1).hkeys('h').exec(),
        client.zrange('z', 0, -1, 'WITHSCORES'),
        client.getBuffer('u').then(Array.from),
        client.append('bad', 'text').then(() => client.get('bad')).catch((error) => error.name),
    ]).finally(() => client.quit());
})(data)"""


def write(client):
    client.set("s", A)
    client.set("t", B, ex=99)
    client.setnx("u", 5)
    client.mset({"v": A, "w": "text"})
    client.hset("h", mapping={"a": A, "b": B})
    client.hsetnx("h", "c", 1)
    pipeline = client.pipeline().rpush("l", A, "x", "y").lpush("l", 1).lset("l", 0, 2)
    pipeline.linsert("l", "BEFORE", "x", B).lrem("l", 0, "y").execute()
    client.sadd("e", "x", 7, "gone")
    client.srem("e", "gone")
    client.sadd("f", B)
    client.zadd("z", {"x": 1, 7: 2}, nx=True)
    client.zincrby("z", 2, "x")


def contents(raw):
    strings, hashes = raw.mget(*"stuvw"), raw.hgetall("h")
    return strings, hashes, raw.lrange("l", 0, -1), raw.sunion("e", "f"), raw.zrange("z", 0, -1)


@pytest.fixture
def connect(start):
    server = start(Redis())

    def make(values, **arguments):
        client = ShardedRedis(
            [server.name], "ketama", values=values, socket_timeout=10, **arguments
        )
        return start(client)

    make.server = server
    return make


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("serializer", ["php", "igbinary"])
def test_each_kind_of_key_is_shared_with_php(start, connect, serializer, protocol):
    client = connect(PhpRedis(serializer), protocol=protocol)
    (raw,), php = client.clients.values(), start(Php())
    write(client)
    ours = contents(raw)
    raw.flushall()
    constants = {"OPT_SERIALIZER": f"SERIALIZER_{serializer.upper()}"}
    where = [connect.server.host, connect.server.port]
    php.run("!$GLOBALS['client'] = client(...$data)", ["Redis", *where, constants])
    php.run(IN_PHP, [A, B])
    assert contents(raw) == ours

    def pairs(reply):
        return list(map(tuple, reply))

    assert [client.get("s"), client.get("s"), client.get("absent")] == [A, A, None]
    assert client.mget("t", "absent", "u", "w") == [B, None, 5, "text"]
    assert client.set("u", 6, get=True) == 5 and client.getdel("u") == 6
    assert client.hgetall("h") == dict(client.hscan_iter("h")) == {b"a": A, b"b": B, b"c": 1}
    assert client.pipeline().hget("h", "a").hkeys("h").execute() == [A, [b"a", b"b", b"c"]]
    assert client.lrange("l", 0, -1) == [2, A, B, "x"]
    assert tuple(client.blpop("l", 1)) == (b"l", 2)
    assert client.smembers("e") == set(client.sscan_iter("e")) == {"x", 7}
    assert client.smembers("f") == [B] and client.sismember("f", B)
    assert client.zrange("z", 0, -1) == [7, "x"] and client.zscore("z", "x") == 3
    assert pairs(client.zrange("z", 0, -1, withscores=True)) == [(7, 2), ("x", 3)]
    assert pairs(client.zscan_iter("z")) == [(7, 2), ("x", 3)]


@pytest.mark.parametrize("protocol", [2, 3])
def test_node_and_asyncio_do_the_same(start, connect, protocol):
    client, name = connect(PhpRedis("igbinary")), connect.server.name
    (raw,) = client.clients.values()
    write(client)
    expected = contents(raw)
    raw.flushall()
    assert start(Node()).run(IN_NODE, [name, protocol, A, B]) == [
        A,
        [B, None, 5],
        {"a": A, "b": B, "c": 1},
        ["0", ["a", A, "b", B, "c", 1]],
        [[None, [2, A, B, "x"]], [None, ["a", "b", "c"]]],
        [7, "2", "x", "3"],
        list(raw.get("u")),
        "UnreadableValueError",
    ]
    assert contents(raw) == expected

    async def main():
        settings = {"values": PhpRedis("igbinary"), "protocol": protocol, "socket_timeout": 10}
        async with asyncio_clients.ShardedRedis([name], "ketama", **settings) as shards:
            await shards.set("s", [await shards.get("s"), await shards.mget("t")])

    asyncio.run(main())
    assert client.get("s") == [A, [B]]


def test_transactions_locks_and_counters(connect):
    client = connect(PhpRedis("php", "zstd"))
    client.set("cart", ["apple"])

    def add(pipeline):
        cart = pipeline.get("cart")
        pipeline.multi()
        pipeline.set("cart", [*cart, "pear"]).get("cart")

    assert client.transaction(add, "cart") == [True, ["apple", "pear"]]
    with client.lock("lock", timeout=9) as lock:
        assert lock.owned() and lock.extend(9)
    assert not client.exists("lock")
    assert (client.incr("visits"), client.get("visits")) == (1, "1")


def test_what_cannot_be_read_or_written_is_named(connect):
    client = connect(PhpRedis("igbinary"))
    connect(None).set("plain", "text")
    with pytest.raises(UnreadableValueError, match="plain"):
        client.mget("absent", "plain")
    with pytest.raises(TypeError, match="set"):
        client.mset({"b": 1, "c": {1}})
    assert not client.exists("b")
    with pytest.raises(TypeError, match="takes a PhpRedis"):
        connect("phpredis")
    with pytest.raises(ValueError, match="decode_responses"):
        connect(PhpRedis(), decode_responses=True)
