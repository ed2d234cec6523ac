"""What a read costs through each adapter, near its servers and a millisecond away."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import memcache
import pylibmc
import pymemcache
import redis
import redis.asyncio
from django.core.cache import CacheHandler

from anyring import Ring
from anyring.clients import asyncio as awaited
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from servers import Memcached, Redis

from .timing import PASSES, microseconds

SCHEME = "libmemcached"
KEYS = [f"user:{number}:profile" for number in range(100)]
VALUE = b"v" * 100
MOST_EXTRA = 3
MOST_ROUND_TRIPS = 2


class Pool:
    """Each key is where the ring puts it. The first server has them all, for the bare clients."""

    def __init__(self, stack: ExitStack, kind: Any, count: int, is_far: bool = False) -> None:
        servers = [stack.enter_context(kind()) for _ in range(count)]
        self.names = [server.name for server in servers]
        if is_far:
            command = [sys.executable, "-m", "bench.clients.delay", *(str(s.port) for s in servers)]
            relay = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            assert relay.stdout
            self.names = [f"127.0.0.1:{int(port)}" for port in relay.stdout.readline().split()]
        self.host, port = self.names[0].split(":")
        self.port = int(port)
        ring = Ring(self.names, SCHEME)
        candidates = (f"session:{number}" for number in range(5000))
        self.own = [key for key in candidates if ring.get(key) == self.names[0]][
            : 3 if is_far else 60
        ]
        """Keys of the first server."""
        for names in (self.names, self.names[:1]):
            client: Any = (ShardedRedis if kind is Redis else HashClient)(names, scheme=SCHEME)
            store = client.mset if kind is Redis else client.set_many
            store(dict.fromkeys(KEYS + self.own, VALUE))

    def python(self, ours: Any, bare: Any, many: str) -> list[float]:
        """Ours and the bare client on one key, and then on a hundred."""
        batches = [KEYS] * 3
        works = (getattr(ours, many), batches), (getattr(bare, many), batches)
        return microseconds((ours.get, self.own), (bare.get, self.own), *works)

    def node(self, library: str) -> list[float]:
        job = {"library": library, "scheme": SCHEME, "servers": self.names, "passes": PASSES}
        command = ["node", str(Path(__file__).with_name("runner.js"))]
        printed = subprocess.check_output(
            [*command, json.dumps(job | {"own": self.own, "keys": KEYS})]
        )
        times: list[float] = json.loads(printed)
        return times


def _django(backend: str, location: list[str], **options: Any) -> Any:
    settings = {"BACKEND": backend, "LOCATION": location, "OPTIONS": options}
    return CacheHandler({"default": settings | {"KEY_FUNCTION": lambda key, *_: key}})["default"]


def _new_clients(caches: Pool, stores: Pool) -> dict[str, Callable[[], list[float]]]:
    return {
        "asyncio `HashClient`": lambda: caches.python(
            awaited.HashClient(caches.names, scheme=SCHEME),
            pymemcache.Client((caches.host, caches.port)),
            "get_many",
        ),
        "asyncio `ShardedRedis`": lambda: stores.python(
            awaited.ShardedRedis(stores.names, SCHEME),
            redis.asyncio.Redis(host=stores.host, port=stores.port),
            "mget",
        ),
        "ioredis `ShardedRedis`": lambda: stores.node("ioredis"),
    }


def near() -> Iterator[list[str]]:
    with ExitStack() as stack:
        caches, stores = Pool(stack, Memcached, 5), Pool(stack, Redis, 5)
        names, first = caches.names, caches.names[:1]
        rows = {
            "pymemcache": lambda: caches.python(
                HashClient(names, scheme=SCHEME),
                pymemcache.Client((caches.host, caches.port)),
                "get_many",
            ),
            "python-memcached": lambda: caches.python(
                Client(names, scheme=SCHEME), memcache.Client(first), "get_multi"
            ),
            "Django": lambda: caches.python(
                _django("anyring.clients.django.MemcachedCache", names, scheme=SCHEME),
                _django("django.core.cache.backends.memcached.PyMemcacheCache", first),
                "get_many",
            ),
            "`ShardedRedis`": lambda: stores.python(
                ShardedRedis(stores.names, SCHEME), redis.Redis(stores.host, stores.port), "mget"
            ),
            "memjs": lambda: caches.node("memjs"),
            "npm memcached": lambda: caches.node("npm memcached"),
        }
        for name, measure in (rows | _new_clients(caches, stores)).items():
            ours, bare, *many = measure()
            # pymemcache has no asyncio client of its own to compare with.
            is_twin = name == "asyncio `HashClient`"
            verdict = "" if is_twin else "yes" if ours - bare <= MOST_EXTRA else "**missed**"
            shown = [
                _us(ours),
                "" if is_twin else _us(bare),
                "" if is_twin else f"{ours - bare:+.1f} µs",
            ]
            yield [name, *shown, verdict, _us(many[0]), "" if is_twin else _us(many[1])]
        sharded = pylibmc.Client(names, behaviors={"ketama_weighted": True})
        times = list(map(_us, caches.python(sharded, pylibmc.Client(first), "get_multi")))
        yield ["pylibmc, for comparison", *times[:2], "", "", *times[2:]]


def far() -> Iterator[list[str]]:
    with ExitStack() as stack:
        pools = Pool(stack, Memcached, 10, is_far=True), Pool(stack, Redis, 10, is_far=True)
        for name, measure in _new_clients(*pools).items():
            _, round_trip, many, _ = measure()
            trips = many / round_trip
            verdict = "yes" if trips < MOST_ROUND_TRIPS else "**missed**"
            yield [name, _us(round_trip), _us(many), f"{trips:.2f}", verdict]


def _us(time: float) -> str:
    return f"{time:.1f} µs" if time < 100 else f"{time:,.0f} µs"
