"""The Python recipes of docs/recipes.md, with each library's whole interface."""

import asyncio
import itertools

import aiocache
import pytest
import redis
from aiocache.lock import OptimisticLock, OptimisticLockError, RedLock
from dogpile.cache import make_region
from dogpile.cache.api import NO_VALUE
from flask import Flask
from flask_caching import Cache

from anyring import Ring
from anyring.clients.aiocache import RedisCache
from anyring.clients.redis import ShardedRedis
from pages import blocks

VALUES = {f"user:{number}": {"number": number} for number in range(100)}


@pytest.fixture
def recipe(on_our_servers):
    def run(word):
        (source,) = (block for block in blocks("docs/recipes.md", "python") if word in block)
        exec(on_our_servers(source), names := {"__name__": "recipe"})
        return names

    return run


def names(servers):
    return [server.name for server in servers]


def keys_on(server):
    if hasattr(server, "items"):
        return {key.decode() for key in server.items()}
    with redis.Redis(server.host, server.port, decode_responses=True) as client:
        return set(client.keys())


def assert_placed(servers, keys):
    """The servers have just these keys, each where ketama puts it."""
    wanted = Ring(names(servers), "ketama").group(list(keys))
    assert [keys_on(each) for each in servers] == [
        set(wanted.get(each.name, ())) for each in servers
    ]


def check_flask(app, cache, servers):
    counter = itertools.count()
    app.get("/")(cache.cached()(lambda: str(next(counter))))
    assert [app.test_client().get("/").text for _ in range(2)] == ["0", "0"]
    assert cache.clear()
    assert app.test_client().get("/").text == "1"

    @cache.memoize()
    def numbered(name):
        return name, next(counter)

    assert numbered("a") == numbered("a") == ("a", 2)
    cache.delete_memoized(numbered)
    assert numbered("a") == ("a", 3)

    cache.clear()
    assert cache.set_many(VALUES) == list(VALUES)
    assert_placed(servers, (f"flask_cache_{key}" for key in VALUES))
    assert cache.get_many(*VALUES, "absent") == [*VALUES.values(), None]
    assert cache.has("user:1") and not cache.has("absent")
    assert not cache.add("user:1", 0) and cache.add("count", 1)
    assert cache.cache.inc("count") == 2
    cache.delete_many("count", *VALUES)
    assert_placed(servers, [])


def test_flask_caching_on_memcached(recipe, memcacheds):
    made = recipe("flask_caching")
    check_flask(made["app"], made["cache"], memcacheds)


def test_flask_caching_on_redis(redises):
    app, client = Flask(__name__), ShardedRedis(names(redises), "ketama")
    cache = Cache(app, config={"CACHE_TYPE": "RedisCache", "CACHE_REDIS_HOST": client})
    check_flask(app, cache, redises)


def check_dogpile(region, servers, stock_backend, url_of):
    def create():
        assert any("_lockreport" in keys_on(server) for server in servers)
        return "made"

    assert region.get_or_create("report", create) == "made"
    assert region.get_or_create("report", lambda: "again") == "made"
    region.delete("report")

    region.set_multi(VALUES)
    assert_placed(servers, VALUES)
    assert region.get_multi([*VALUES, "absent"]) == [*VALUES.values(), NO_VALUE]

    home = Ring(names(servers), "ketama").get("user:1")
    stock = make_region().configure(stock_backend, arguments={"url": url_of(home)})
    assert stock.get("user:1") == VALUES["user:1"]
    stock.set("user:1", "from the stock backend")
    assert region.get("user:1") == "from the stock backend"

    region.delete_multi(list(VALUES))
    assert_placed(servers, [])


def test_dogpile_on_memcached(recipe, memcacheds):
    check_dogpile(recipe("dogpile")["region"], memcacheds, "dogpile.cache.pymemcache", str)


@pytest.mark.parametrize("expiry", [0, 600])
def test_dogpile_on_redis(redises, expiry):
    arguments = {"url": names(redises), "scheme": "ketama", "redis_expiration_time": expiry}
    arguments |= {"distributed_lock": True, "thread_local_lock": False}
    region = make_region().configure("anyring.redis", arguments=arguments)
    check_dogpile(region, redises, "dogpile.cache.redis", "redis://{}".format)
    region.set("key", 1)
    assert (region.backend.reader_client.ttl("key") > 0) == bool(expiry)


@pytest.mark.parametrize(
    ("backend", "setting"),
    [("anyring.memcached", "enable_retry_client"), ("anyring.redis", "connection_pool")],
)
def test_dogpile_refuses_what_it_cannot_honour(memcacheds, backend, setting):
    arguments = {"url": names(memcacheds), "scheme": "ketama", setting: True}
    with pytest.raises((TypeError, ValueError), match=setting):
        make_region().configure(backend, arguments=arguments)
    with pytest.raises(TypeError, match="`url` is missing"):
        make_region().configure(backend, arguments={"scheme": "ketama"})


@pytest.mark.parametrize("ttl", [None, 600, 600.5])
def test_aiocache(recipe, redises, ttl):
    async def use(cache):
        await cache.multi_set(list(VALUES.items()), ttl=ttl)
        assert_placed(redises, (f"shop:{key}" for key in VALUES))
        assert (await cache.raw("ttl", "shop:user:1") > 60) == bool(ttl)
        assert await cache.multi_get([*VALUES, "absent"]) == [*VALUES.values(), None]
        assert await cache.increment("count", 2) == 2
        async with RedLock(cache, "report", lease=600):
            assert await cache.exists("report-lock")
        assert not await cache.exists("report-lock")
        async with OptimisticLock(cache, "user:1") as lock:
            await cache.set("user:1", "changed")
            with pytest.raises(OptimisticLockError):
                await lock.cas("lost")
        await cache.clear(namespace="shop")
        assert_placed(redises, [])
        await cache.close()

    asyncio.run(use(recipe("aiocache")["cache"]))


def test_aiocaches_decorator(redises):
    counter = itertools.count()

    @aiocache.cached(cache=RedisCache, servers=names(redises), scheme="ketama", key="count")
    async def count():
        return next(counter)

    async def use():
        assert [await count(), await count()] == [0, 0]
        await count.cache.close()

    asyncio.run(use())
    assert_placed(redises, ["count"])
