"""The Django backend, beside Django's own and beside django-redis."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.core.cache import CacheHandler
from django.core.exceptions import ImproperlyConfigured

from servers import Redis

OURS = "anyring.clients.django.RedisCache"
VALUES = {
    f"{{user:{number}}}:cart" if number % 3 else f"user:{number}": value
    for number, value in enumerate(
        [7, -(2**70), True, None, "12", 1.5, ["long " * 50], {"é": [1]}] * 20
    )
}


@pytest.fixture(autouse=True)
def configured():
    if not settings.configured:
        settings.configure()


@pytest.fixture
def urls(start):
    return [f"redis://{start(Redis()).name}/1" for _ in range(3)]


def handler(backend, location, options=None, **more):
    own = {"BACKEND": backend, "LOCATION": location, "OPTIONS": options or {}, **more}
    return CacheHandler({"default": own})


def cache(*args, **more):
    return handler(*args, **more)["default"]


def test_it_answers_as_djangos_own_backend(start, urls):
    def answers(on):
        yield on.set_many(VALUES, 100), on.get_many([*VALUES, "absent"]), on.get("absent", 5)
        yield on.add("a", 1), on.add("a", 2), on.add("b", 1, 0), on.has_key("b"), on.get("a")
        yield on.incr("a", 2**60), on.decr("a"), on.incr_version("a"), on.get("a", version=2)
        yield (
            on.touch("user:0", None),
            on.touch("absent"),
            on.touch("user:3", 0),
            on.get("user:3", 0),
        )
        yield on.get_or_set("c", list), on.set("c", 1, 0), on.delete("c"), on.delete("user:0")
        with pytest.raises(ValueError, match="not found"):
            on.incr("absent")
        yield asyncio.run(on.aset("d", {1})), asyncio.run(on.aget("d"))
        yield (
            on.delete_many(list(VALUES)[:50]),
            on.get_many(VALUES),
            on.clear(),
            on.get_many(VALUES),
        )

    theirs = cache("django.core.cache.backends.redis.RedisCache", f"redis://{start(Redis()).name}")
    assert list(answers(cache(OURS, urls, {"scheme": "ketama"}))) == list(answers(theirs))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "PICKLE_VERSION": 2,
            "SOCKET_TIMEOUT": 9,
            "CONNECTION_POOL_KWARGS": {"max_connections": 9},
        },
        {"COMPRESSOR": "django_redis.compressors.zlib.ZlibCompressor"},
        {"SERIALIZER": "django_redis.serializers.json.JSONSerializer"},
    ],
    ids=["plain", "connections", "zlib", "json"],
)
def test_it_shares_a_pool_with_django_redis(urls, options):
    options = {"CLIENT_CLASS": "django_redis.client.ShardClient", **options}
    keys = {"KEY_PREFIX": "site", "VERSION": 3}
    theirs = cache("django_redis.cache.RedisCache", urls, options, **keys)
    ours = cache(OURS, ",".join(urls), {**options, "scheme": "django-redis"}, **keys)
    for key, value in VALUES.items():
        theirs.set(key, value)
    assert ours.get_many(VALUES) == VALUES
    assert all(node.dbsize() for node in ours.client.clients.values())
    assert (ours.incr("user:0"), theirs.incr("user:0")) == (8, 9)
    ours.clear()
    ours.set_many(VALUES, 100)
    assert {key: theirs.get(key, "missing") for key in VALUES} == VALUES
    assert 90 < theirs.ttl("user:0") <= 100


def test_threads_share_one_client(urls):
    caches = handler(OURS, urls, {"scheme": "ketama", "failover": True})
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(lambda: caches["default"]).result()
    assert other is not caches["default"] and other.client is caches["default"].client
    other.set_servers(urls[:2])
    assert list(caches["default"].health()) == list(other.ring) == urls[:2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "scheme"),
        ({"scheme": "ketama", "IGNORE_EXCEPTIONS": True}, "IGNORE_EXCEPTIONS"),
        ({"scheme": "ketama", "CLIENT_CLASS": "django_redis.client.HerdClient"}, "CLIENT_CLASS"),
        ({"scheme": "ketama", "decode_responses": True}, "bytes"),
    ],
)
def test_what_cannot_be_honoured_is_named(options, cause):
    with pytest.raises(ImproperlyConfigured, match=cause):
        cache(OURS, ["127.0.0.1:1"], options).health()


def test_it_needs_no_pymemcache():
    code = "import sys; sys.modules['pymemcache'] = None\n"
    code += "from anyring.clients.django import RedisCache"
    subprocess.run([sys.executable, "-c", code], check=True)
