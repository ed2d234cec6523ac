"""What only the Python clients do. It needs only redis-py, of any release."""

import asyncio
import gc
import threading
import time

import pytest
import redis
import redis.asyncio
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from anyring.clients import ServerUnavailableError
from anyring.clients.asyncio import ShardedRedis as AsyncShardedRedis
from anyring.clients.redis import ShardedRedis
from servers import Redis, wait_until

KEYS = [f"key{number}" for number in range(30)]


@pytest.fixture
def servers(start):
    return [start(Redis()) for _ in range(3)]


@pytest.fixture
def names(servers):
    return [server.name for server in servers]


def key_on(client, server):
    return next(key for key in KEYS if client.ring.get(key) == server.name)


def test_a_busy_loop_blames_no_server(names):
    async def hog():
        while True:
            time.sleep(0.6)
            await asyncio.sleep(0)

    async def main():
        async with AsyncShardedRedis(names, "balanced", failover=True) as client:
            hogging = asyncio.ensure_future(hog())
            assert all(await asyncio.gather(*(client.set(key, key) for key in KEYS)))
            hogging.cancel()
            assert await client.mget(KEYS) == [key.encode() for key in KEYS]
            assert set(client.health().values()) == {(True, 0, 0)}

    asyncio.run(main())


@pytest.mark.parametrize("decodes", [False, True])
def test_one_turns_commands_go_together_each_with_its_own_reply(servers, decodes):
    own = redis.Redis(servers[0].host, servers[0].port)
    own.set("bytes", b"\xff")
    own.hset("user", "name", "Zoë")

    async def main():
        async with AsyncShardedRedis(
            [servers[0].name], "ketama", decode_responses=decodes
        ) as client:
            await client.ping()
            before = own.info()["total_reads_processed"]
            calls = [
                call
                for _ in KEYS
                for call in (
                    client.incr("n"),
                    client.get("user"),
                    client.get("bytes"),
                    client.hgetall("user"),
                )
            ]
            replies = await asyncio.gather(*calls, return_exceptions=True)
            assert own.info()["total_reads_processed"] - before <= 3
            return [type(each) if isinstance(each, Exception) else each for each in replies]

    rest = (
        [UnicodeDecodeError, {"name": "Zoë"}] if decodes else [b"\xff", {b"name": "Zoë".encode()}]
    )
    assert asyncio.run(main()) == [
        reply for count in range(1, 31) for reply in (count, redis.ResponseError, *rest)
    ]


def test_calls_on_one_key_keep_their_order_through_a_failover(servers, names):
    async def main():
        async with AsyncShardedRedis(names, "balanced", failover=True) as client:
            key, settled = key_on(client, servers[0]), []
            servers[0].stop()

            async def call(number):
                await asyncio.sleep(0)
                reply = await (client.mget(key, *KEYS) if number % 3 else client.set(key, number))
                settled.append(number)
                assert reply is True or int(reply[0]) == number - number % 3

            await asyncio.gather(*map(call, range(60)))
            assert settled == list(range(60))

    asyncio.run(main())


def test_a_cancelled_pop_takes_no_job(names):
    async def main():
        async with AsyncShardedRedis(names, "balanced") as client:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(client.blpop("jobs", 0), 0.2)
            while (await client.client_for("jobs").info())["blocked_clients"]:
                await asyncio.sleep(0.01)
            await client.rpush("jobs", "one")
            assert await client.lpop("jobs") == b"one"

    asyncio.run(main())


def test_watches_share_few_connections_and_leave_them_clean(names):
    async def add_one(pipeline):
        count = int(await pipeline.get("count") or 0)
        pipeline.multi()
        pipeline.set("count", count + 1)

    async def main():
        async with AsyncShardedRedis(names, "balanced", max_connections=3) as client:
            await asyncio.gather(*(client.transaction(add_one, "count") for _ in range(10)))
            async with client.pipeline() as pipeline:
                await pipeline.watch("count")
            assert await client.incr("count") == 11
            async with client.pipeline() as pipeline:
                await pipeline.watch("count")
                await add_one(pipeline)
                assert await pipeline.execute() == [True]
            assert (await client.client_for("count").info())["connected_clients"] <= 4

    asyncio.run(main())


def test_a_server_returns_though_each_call_has_a_loop_of_its_own(servers, names):
    client = AsyncShardedRedis(names, "balanced", failover=True)
    key = key_on(client, servers[0])
    with servers[0].frozen():
        asyncio.run(client.get(key))
        assert not client.health()[names[0]].up
    wait_until(lambda: asyncio.run(client.get(key)) or client.health()[names[0]].up, "its return")


def test_a_server_returns_though_no_thread_can_start(servers, names, monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with ShardedRedis(names, "balanced", failover=True) as client:
        with servers[0].frozen():
            assert client.mget(KEYS) == [None] * len(KEYS)
            assert not client.health()[names[0]].up
        wait_until(lambda: client.get("key") or client.health()[names[0]].up, "its return")


def test_dead_servers_share_one_worker_which_ends_with_the_client(servers, names):
    before = set(threading.enumerate())
    client = ShardedRedis(names, "balanced")
    for server in servers:
        server.stop()
    with pytest.raises(ServerUnavailableError):
        client.mget(KEYS)
    (worker,) = set(threading.enumerate()) - before
    del client
    wait_until(lambda: gc.collect() >= 0 and not worker.is_alive(), "the worker to end")


def test_one_cursor_scans_every_node_while_the_members_change(names):
    with ShardedRedis(names, "balanced", decode_responses=True) as client:
        client.mset(dict.fromkeys(KEYS, 1))
        cursor, found = client.scan(0, count=2)
        client.set_servers(names[::-1])
        while cursor:
            cursor, page = client.scan(cursor, count=2)
            found += page
        assert sorted(found) == sorted(KEYS)
        with pytest.raises(redis.DataError, match="cursor"):
            client.scan("first")


def test_arguments_are_converted_or_refused_as_redis_py_does(names):
    with ShardedRedis(names, "ketama", encoding="latin-1", prefix="app:") as client:
        client.mset({"é": "é", 7: 1.5, memoryview(b"view"): memoryview(b"a\r\nb")})
        assert client.mget(b"\xe9", "7", "view") == [b"\xe9", b"1.5", b"a\r\nb"]
    with ShardedRedis(names, "ketama") as client:
        for wrong in (None, True, [1]):
            with pytest.raises(redis.DataError, match="Invalid input"):
                client.pipeline().set("a", 1).set("b", wrong).execute()
        with pytest.raises(redis.DataError, match="WATCH"):
            client.execute_command("WATCH", "a")
        assert not client.exists("a")


def test_a_retry_of_the_users_connects_again(servers):
    servers[0].stop()
    starting = threading.Timer(0.3, servers[0].start)
    starting.start()
    with ShardedRedis(
        [servers[0].name],
        "ketama",
        retry=Retry(ConstantBackoff(0.05), 600, (OSError, redis.ConnectionError)),
    ) as client:
        assert client.incr("count") == 1
    starting.join()


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("127.0.0.1:1", {"single_connection_client": True}, "`single_connection_client`"),
        ("redis://127.0.0.1:1?colour=red", {}, "`colour`"),
        ("redis://127.0.0.1:1?socket_timeout=soon", {}, "`socket_timeout`"),
        ("rediss://127.0.0.1:1?ssl=false", {}, "TLS"),
        ("/run/none.sock", {"ssl": True}, "TLS"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(name, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ShardedRedis([name], "ketama", **arguments)
