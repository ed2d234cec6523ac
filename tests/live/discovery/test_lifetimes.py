"""When the rounds begin and end, and who runs them."""

import asyncio
import gc
import os
import socket
import subprocess
import threading

import pytest

from anyring.clients import ServerUnavailableError
from anyring.clients import asyncio as awaited
from anyring.clients.discovery import Dns, ElastiCache
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from discovery.mocks import Endpoint
from pages import ROOT
from servers import TIMEOUT, Memcached, Redis, free_port, program, wait_until

HOSTS = ["127.25.1.1", "127.25.1.2"]
INTERVAL = 0.02


class Pool:
    """Two servers, of which a source lists the first until it `grows`."""

    def __init__(self, kind, start, monkeypatch):
        port, self.is_redis = free_port(HOSTS[0]), kind == "redis"
        self.servers = [start((Redis if self.is_redis else Memcached)(port, at)) for at in HOSTS]
        self.names, self._listed = [each.name for each in self.servers], HOSTS[:1]
        self._endpoint = start(Endpoint(self.servers[:1]))
        self.source = ElastiCache(self._endpoint.name, pool="address", interval=INTERVAL)
        if self.is_redis:
            self.source = Dns("cache.test", port, interval=INTERVAL)
        real = socket.getaddrinfo

        def getaddrinfo(name, port, *_, **__):
            hosts = self._listed if name == "cache.test" else [name]
            flags = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
            return [each for host in hosts for each in real(host, port, **flags)]

        monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)

    def client(self, servers=None, is_async=False, **options):
        options |= {"scheme": "ketama", "socket_timeout" if self.is_redis else "timeout": TIMEOUT}
        if is_async:
            kind = awaited.ShardedRedis if self.is_redis else awaited.HashClient
        else:
            kind = ShardedRedis if self.is_redis else HashClient
        return kind(servers or self.source, **options)

    def grow(self):
        self._listed = HOSTS
        self._endpoint.list(self.servers)


@pytest.fixture(params=["memcached", "redis"])
def pool(request, start, monkeypatch):
    return Pool(request.param, start, monkeypatch)


@pytest.fixture
def workers():
    """Gives those that have been started in this test."""
    before = set(threading.enumerate())
    return lambda: [it for it in set(threading.enumerate()) - before if it.name == "anyring"]


def test_one_worker_follows_until_the_client_is_closed_or_dropped(pool, workers):
    client = pool.client()
    assert list(client.ring) == pool.names[:1] and len(workers()) == 1
    client.close()
    wait_until(lambda: not workers(), "the worker's end")
    pool.grow()
    assert list(client.ring) == pool.names[:1]
    client.get("key")
    wait_until(lambda: list(client.ring) == pool.names, "a call to resume the rounds")
    client = None

    def is_gone():
        gc.collect()
        return not workers()

    wait_until(is_gone, "the worker's end")


def test_a_waiting_worker_wakes_for_repairs_and_for_closing(pool, workers):
    client = pool.client(type(pool.source)(**vars(pool.source) | {"interval": 3600}))
    (worker,) = workers()
    pool.servers[0].stop()
    with pytest.raises(ServerUnavailableError):
        client.set("key", b"value")
    pool.servers[0].start()
    wait_until(lambda: client.health()[pool.names[0]].up, "the repair")
    assert workers() == [worker]
    client.close()
    wait_until(lambda: not workers(), "the worker's end")


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_follows_by_itself(pool):
    client = pool.client()
    client.set("key", b"value")
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.read(reader, 1)
            # The stub resolver's list is the child's own.
            pool.grow()
            client.get("key")
            wait_until(lambda: list(client.ring) == pool.names, "the child")
            os._exit(0)
        finally:
            os._exit(1)
    pool.grow()
    os.write(writer, b"!")
    assert os.waitpid(child, 0)[1] == 0
    client.close()


def test_calls_ask_where_no_thread_can_start(pool, monkeypatch):
    start = threading.Thread.start

    def refuse(thread):
        if thread.name == "anyring":
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", refuse)
    client = pool.client()
    pool.grow()
    wait_until(lambda: client.get("key") or list(client.ring) == pool.names, "a call to ask")


def test_a_client_that_is_closed_after_each_call_follows(pool):
    client = pool.client()
    client.close()
    pool.grow()
    wait_until(lambda: client.get("key") or client.close() or len(client.ring) == 2, "a round")


def test_a_loop_for_each_call_follows(pool):
    client = pool.client(is_async=True)

    async def call():
        async with client:
            await client.get("key")

    asyncio.run(call())
    assert list(client.ring) == pool.names[:1]
    pool.grow()
    wait_until(lambda: asyncio.run(call()) or list(client.ring) == pool.names, "a round")


def test_the_first_calls_keep_their_order_and_closing_leaves_no_task(pool):
    async def main():
        client = pool.client(is_async=True)
        calls = [asyncio.ensure_future(client.set("key", b"0"))]
        while len(calls) < 100 or not calls[0].done():
            calls.append(asyncio.ensure_future(client.incr("key", 1)))
            await asyncio.sleep(0)
        assert (await asyncio.gather(*calls))[1:] == list(range(1, len(calls)))
        await client.close()
        # The connections' tasks may take some turns to end.
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            assert not (await asyncio.wait(others, timeout=TIMEOUT))[1]
        pool.grow()
        await asyncio.sleep(5 * INTERVAL)
        assert list(client.ring) == pool.names[:1]

    asyncio.run(main())


def test_set_servers_begins_and_ends_following(pool, workers):
    client = pool.client(pool.names[1:])
    client.set("key", b"old")
    client.set_servers(pool.source, previous=pool.names[1:])
    assert list(client.ring) == pool.names[:1] and client.get("key") == b"old"
    client.set_servers(pool.names[1:])
    pool.grow()
    wait_until(lambda: not workers(), "the worker's end")
    assert list(client.ring) == pool.names[1:]


def test_what_cannot_be_honoured_is_refused(start):
    source = ElastiCache(start(Endpoint([Memcached()])).name, pool="address")
    client = HashClient(source, scheme="ketama", timeout=TIMEOUT)
    for error, words, attempt in [
        (ValueError, "lists the servers", lambda: client.add_server("127.25.1.1:1")),
        (TypeError, "`previous`", lambda: client.set_servers(["127.25.1.1:1"], source)),
        (TypeError, "for Redis", lambda: ShardedRedis(source, "ketama")),
        (TypeError, "name a scheme", lambda: HashClient(source)),
        (ValueError, "host, address", lambda: ElastiCache("a.test", pool="ip")),
        (ValueError, "not host, host:port", lambda: ElastiCache("a.test:port")),
        (ValueError, "interval", lambda: ElastiCache("a.test", interval=0)),
        (ValueError, "interval", lambda: Dns("a.test", 1, interval=float("nan"))),
        (ValueError, "1 to 65535", lambda: Dns("a.test", 65536)),
        (ValueError, "no port", lambda: Dns("a.test:1", 1)),
    ]:
        with pytest.raises(error, match=words):
            attempt()
    client.close()


def test_node(start):
    """It must end by itself, with clients that were never closed."""
    memcached, redis = start(Memcached()), start(Redis())
    ports = {"MEMCACHED": memcached, "REDIS": redis, "ENDPOINT": start(Endpoint([memcached]))}
    ports = {name: str(server.port) for name, server in ports.items()}
    command = [program("node"), "tests/live/discovery/lifetimes.test.js"]
    subprocess.run(command, cwd=ROOT, env=os.environ | ports, check=True, timeout=4 * TIMEOUT)
    assert memcached.items()[b"large"] == b"x" * 100_000
