"""The asyncio clients beside their blocking twins. The outage scenarios have them too."""

import asyncio
import contextlib
import random

import pytest
import redis

from anyring.clients.asyncio import HashClient, ShardedRedis
from anyring.clients.pymemcache import HashClient as BlockingHashClient
from anyring.clients.redis import CrossNodeError
from anyring.clients.values import PhpRedis
from redis_clients.test_commands import random_call
from servers import Memcached, Redis


def names(start, kind, count=3):
    return [start(kind()).name for _ in range(count)]


def memcached_call(draw):
    key, *keys = (f"key{draw.randrange(12)}" for _ in range(6))
    value = draw.choice([7, "text", b"a\r\nEND\r\n", {"n": [1.5]}, "x" * 300_000])
    return draw.choice(
        [
            *((method, key, value) for method in ("set", "add", "replace")),
            *((method, key) for method in ("get", "delete", "touch")),
            *((method, keys) for method in ("get_many", "delete_many")),
            ("get", key, "default"),
            ("set", key, value, -1),
            ("set", "bad key\n" * 40, value, "never"),
            ("set", key, random.Random(0).randbytes(2_000_000)),
            ("incr", key, 3),
            ("cas", key, value, 1 << 60),
            ("set_many", dict.fromkeys(keys, value)),
        ]
    )


def outcome(work):
    try:
        return work()
    except Exception as error:
        return type(error)


async def awaited_outcome(work):
    try:
        return await work()
    except Exception as error:
        return type(error)


def test_hash_client_answers_as_its_twin(start):
    options = {"scheme": "php-memcache", "values": "php-memcached", "key_prefix": "app:"}
    twin = BlockingHashClient(names(start, Memcached), **options)

    async def main():
        draw = random.Random(1)
        async with HashClient(names(start, Memcached), **options) as client:
            for method, *args in (memcached_call(draw) for _ in range(400)):
                expected = outcome(lambda m=method, a=args: getattr(twin, m)(*a))
                assert (
                    await awaited_outcome(lambda m=method, a=args: getattr(client, m)(*a))
                    == expected
                )
            assert await client.set("quiet", 1, noreply=True)
            value, token = await client.gets("quiet")
            assert await client.cas("quiet", value + 1, token) and await client.get("quiet") == 2
            assert await client.flush_all() and await client.get("quiet") is None

    asyncio.run(main())


def test_sharded_redis_answers_as_one_redis(start):
    single = redis.Redis(*start(Redis()).name.split(":"))

    async def main():
        draw = random.Random(2)
        async with ShardedRedis(names(start, Redis), "balanced", hash_tag="{}") as client:
            for _ in range(60):
                calls = [random_call(draw) for _ in range(5)]
                theirs, ours = single.pipeline(), client.pipeline()
                for method, *args in calls:
                    expected = outcome(lambda m=method, a=args: getattr(single, m)(*a))
                    assert (
                        await awaited_outcome(lambda m=method, a=args: getattr(client, m)(*a))
                        == expected
                    )
                    getattr(theirs, method)(*args), getattr(ours, method)(*args)
                kinds = [type(e) if isinstance(e, Exception) else e for e in theirs.execute(False)]
                assert [
                    type(e) if isinstance(e, Exception) else e for e in await ours.execute(False)
                ] == kinds
            assert {key async for key in client.scan_iter()} == set(single.scan_iter())

    asyncio.run(main())


def test_transactions_scripts_locks_and_values(start):
    async def main():
        client = ShardedRedis(
            names(start, Redis), "balanced", hash_tag="{}", values=PhpRedis("php")
        )
        await client.set("{u}cart", {"apples": 0})

        async def add_one(pipeline):
            cart = await pipeline.get("{u}cart")
            pipeline.multi()
            pipeline.set("{u}cart", {"apples": cart["apples"] + 1})

        await asyncio.gather(*(client.transaction(add_one, "{u}cart") for _ in range(10)))
        assert await client.get("{u}cart") == {"apples": 10}
        assert (
            await client.register_script("return redis.call('EXISTS', KEYS[1])")(["{u}cart"]) == 1
        )
        async with client.lock("lock"):
            assert not await client.lock("lock").acquire(blocking=False)
        assert await client.blpop("nothing", 1.3) is None
        with pytest.raises(CrossNodeError, match="spans the nodes"):
            await client.sinter([f"key{number}" for number in range(30)])
        await client.aclose()

    asyncio.run(main())


@pytest.mark.parametrize(("kind", "make"), [(Memcached, HashClient), (Redis, ShardedRedis)])
def test_a_cancelled_call_leaves_no_reply_behind(start, kind, make):
    servers = [start(kind()) for _ in range(2)]
    client = make([server.name for server in servers], scheme="ketama")
    keys = [f"key{number}" for number in range(300)]
    get_many = client.get_many if make is HashClient else client.mget

    async def check():
        assert await asyncio.gather(*map(client.get, keys)) == [key.encode() for key in keys]

    async def main():
        await asyncio.gather(*(client.set(key, key) for key in keys))
        with servers[0].frozen():
            for call in (get_many(keys), asyncio.gather(*map(client.get, keys[::-1]))):
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(call, 0.05)
        await check()
        for turns in range(12):
            task = asyncio.ensure_future(get_many(keys[turns:]))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
            assert await client.get(keys[turns]) == keys[turns].encode()
        assert all(health.up for health in client.health().values())
        await client.close()

    asyncio.run(main())
    # In another loop, as under a test runner.
    asyncio.run(check())
