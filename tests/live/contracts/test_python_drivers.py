"""What is particular to Python's drivers: signals, threads, gevent and event loops."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import uvloop
from django.core.cache import InvalidCacheKey
from pymemcache.client.base import KeepaliveOpts
from pymemcache.exceptions import MemcacheIllegalInputError, MemcacheServerError

import guarded_servers
from anyring.clients import ServerUnavailableError
from anyring.clients import asyncio as awaited
from anyring.clients.django import MemcachedCache
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from relay import Relay
from servers import Memcached, program, wait_until

KEYS = [f"user:{number}:profile" for number in range(100)]
blocking_drivers = pytest.mark.parametrize(
    "options", [{}, {"socket_keepalive": KeepaliveOpts()}], ids=["library", "python"]
)


@pytest.fixture
def server(start):
    return start(Memcached())


def hash_client(start, servers, **options):
    names = [getattr(each, "name", each) for each in servers]
    return start(contextlib.closing(HashClient(names, scheme="php-memcache", **options)))


def statistic(server, name):
    with server.connect() as connection, connection.makefile("rb") as lines:
        connection.sendall(b"stats\r\n")
        return int(next(line for line in lines if line.split()[1] == name.encode()).split()[2])


class Counting(Relay):
    """Keeps each piece that a client sends."""

    def __init__(self, server):
        super().__init__(server)
        self.requests = []

    def _carry(self, client):
        requests = self.requests

        class Noted(socket.socket):
            def recv(self, size):
                requests.append(super().recv(size))
                return requests[-1]

        super()._carry(Noted(fileno=os.dup(client.fileno())))
        client.close()


@blocking_drivers
def test_it_reads_while_it_writes(start, open_directory, options):
    open_directory.chmod(0o777)
    path = str(open_directory / "mc.sock")
    with subprocess.Popen([program("memcached"), "-s", path, "-u", "nobody"]) as process:
        try:
            wait_until(lambda: os.path.exists(path), "memcached's socket")
            client = hash_client(start, [path], **options)
            values = {f"key{number}": b"%d" % number for number in range(100_000)}
            assert client.set_many(values) == []
            assert client.get_many(values) == values
        finally:
            process.kill()


@blocking_drivers
@pytest.mark.parametrize("ignore_exc", [False, True])
def test_a_signals_exception_ends_the_call(start, server, options, ignore_exc):
    def expire(*_):
        raise TimeoutError("the caller's own deadline")

    client = hash_client(start, [server], timeout=20, ignore_exc=ignore_exc, **options)
    client.set_many({"a": b"first", "b": b"second"})
    handler = signal.signal(signal.SIGALRM, expire)
    try:
        with server.frozen(), pytest.raises(TimeoutError, match="own deadline"):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            client.get("a")
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert client.get("b") == b"second"
    assert client.health()[server.name] == (True, 0, 0)


@blocking_drivers
def test_calls_repair_where_no_thread_can_start(start, server, options, monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    client = hash_client(start, [server], ignore_exc=True, **options)
    client.set("key", b"value")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    with server.frozen():
        assert client.get("key") is None and client.ring.down
    time.sleep(1)
    wait_until(lambda: client.get("key"), "a call to find the server")


def test_each_call_may_have_a_loop_of_its_own(server):
    client = awaited.HashClient([server.name], scheme="php-memcache", ignore_exc=True)
    asyncio.run(client.set("key", b"value"))
    with server.frozen():
        assert asyncio.run(client.get("key")) is None and client.ring.down
    time.sleep(1)
    wait_until(lambda: asyncio.run(client.get("key")), "a call to find the server")
    # The one that asks is the only connection left.
    wait_until(lambda: statistic(server, "curr_connections") <= 2, "the loops' sockets to close")


@blocking_drivers
def test_writes_with_no_reply_shift_no_later_reply(start, options):
    server = start(Memcached(arguments=["-I", "2k", "-o", "slab_chunk_max=1024"]))
    client = hash_client(start, [server], default_noreply=True, **options)
    client.set("count", b"1")
    for _ in range(3):
        assert client.set("large", bytes(5000))
        client.incr("count", 1, noreply=True)
    assert client.incr("count", 1) == 5
    assert client.get_many(["large", "count"]) == {"count": b"5"}
    with pytest.raises(MemcacheServerError, match="too large"):
        client.set("large", bytes(5000), noreply=False)


def test_no_argument_becomes_a_command(start, server):
    ours, theirs = (make([server.name], scheme="ketama") for make in (HashClient, Client))
    ours.set("victim", b"alive")
    attack = b"delete victim"
    for expire in (1.5, "0", None, 2**31, -(2**31) - 1, 2**70):
        with pytest.raises(MemcacheIllegalInputError):
            ours.set("key", attack, expire)
    for call in (
        lambda: ours.set("key", attack, flags=2**32),
        lambda: ours.cas("key", attack, 2**64),
        lambda: ours.cas("key", attack, "1 2"),
        lambda: ours.incr("key", -1),
        lambda: ours.get(("victim", "key")),
        lambda: ours.set(("victim", "key"), [b"1"]),
        lambda: ours.delete(("victim", "key")),
        lambda: ours.set_many({"fine": b"1", "key\r\n": attack}),
    ):
        with pytest.raises(MemcacheIllegalInputError):
            call()
    for call in (
        lambda: theirs.set("key", attack, 2**31),
        lambda: theirs.get_stats("\r\ndelete victim"),
        lambda: theirs.delete_multi(["victim"], time=5),
    ):
        with pytest.raises(ValueError):
            call()
    assert server.items() == {b"victim": b"alive"}


def test_gat_reads_and_renews(start, server):
    ours, theirs = hash_client(start, [server]), Client([server.name], 0, scheme="ketama")
    ours.set_many(dict.fromkeys("abcd", b"value"))
    value, token = ours.gats("a", 100)
    assert value == b"value" and ours.cas("a", b"new", token)
    assert (ours.gat("b", -1), theirs.gat("c", -1), theirs.gats("d", -1)) == (b"value",) * 3
    assert ours.get_many("abcd") == {"a": b"new"}
    assert (ours.gat("b", 1, "miss"), ours.gats("b")) == ("miss", (None, None))


def test_errors_are_of_their_causes_classes(start, open_directory):
    server = start(guarded_servers.with_tls(guarded_servers.certificate(open_directory, "server")))
    client = hash_client(start, [server], tls_context=ssl.create_default_context())
    with pytest.raises(ssl.SSLCertVerificationError, match="certificate verify failed") as caught:
        client.get("key")
    assert isinstance(caught.value, ServerUnavailableError) and server.name in str(caught.value)


@blocking_drivers
def test_threads_share_idle_connections(start, server, options):
    client = hash_client(start, [server], **options)
    before = statistic(server, "total_connections")
    for key in KEYS[:20]:
        thread = threading.Thread(target=client.set, args=(key, b"value"))
        thread.start()
        thread.join()
    assert statistic(server, "total_connections") == before + 2


@pytest.mark.parametrize("make", [HashClient, Client])
def test_a_client_that_is_dropped_leaves_no_connection_or_thread(start, server, make):
    dead = start(Memcached())
    dead.stop()
    threads, connections = threading.active_count(), statistic(server, "curr_connections")
    client = make([server.name, dead.name], scheme="php-memcache")
    client.get_multi(KEYS)
    del client
    gc.collect()
    wait_until(lambda: threading.active_count() <= threads, "the worker's end")
    wait_until(lambda: statistic(server, "curr_connections") <= connections, "the sockets' end")


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_one_turns_reads_are_one_multi_get_and_calls_keep_their_order(start, server, run):
    relay = start(Counting(server))

    async def main():
        async with awaited.HashClient([relay.name], scheme="php-memcache") as client:
            await client.set_many({key: key for key in KEYS})
            relay.requests.clear()
            assert await asyncio.gather(*map(client.get, KEYS)) == [key.encode() for key in KEYS]
            assert b"".join(relay.requests) == f"get {' '.join(KEYS)}\r\n".encode()

            settled = []

            async def note(call):
                settled.append(await call)

            # The connection breaks under them, and then a large value is in their way.
            relay.replies_to_lose = 1
            for large in (b"", bytes(600_000)):
                settled.clear()
                values = [large + b"%d" % number for number in range(5)]
                pairs = [(client.set("key", value), client.get("key")) for value in values]
                await asyncio.gather(*(note(call) for pair in pairs for call in pair))
                assert settled == [each for value in values for each in (True, value)]

    run(main())


def test_a_read_that_is_sent_again_never_sees_a_later_write(start, server):
    relay = start(Relay(server))

    async def main():
        async with awaited.HashClient([relay.name], scheme="php-memcache") as client:
            await client.set_many({"key": b"old", "other": b"same"})
            relay.replies_to_lose = 1
            calls = client.get("key"), client.get("other"), client.set("key", b"new")
            return await asyncio.gather(*calls, return_exceptions=True)

    overtaken, *others = asyncio.run(main())
    assert isinstance(overtaken, ServerUnavailableError) and "later write" in str(overtaken)
    assert others == [b"same", True]


def test_a_request_to_django_leaves_the_connections_open(server):
    cache = MemcachedCache(server.name, {"OPTIONS": {"scheme": "ketama"}})
    cache.set("key", 1)
    opened = statistic(server, "total_connections")
    for _ in range(5):
        cache.close()
        assert cache.get("key") == 1
    assert statistic(server, "total_connections") == opened + 1


@pytest.mark.parametrize("settings", [{}, {"KEY_FUNCTION": lambda key, *_: f"{key}!"}])
@pytest.mark.parametrize("keys", [["a", "b"], ["a", 7]])
def test_djangos_calls_on_many_keys_agree_with_those_on_one(server, settings, keys):
    settings = {"KEY_PREFIX": "shop", "OPTIONS": {"scheme": "ketama"}, **settings}
    cache, values = MemcachedCache(server.name, settings), {key: [key] for key in keys}
    assert cache.set_many(values, version=2) == []
    assert {key: cache.get(key, version=2) for key in keys} == values
    assert cache.get_many(iter([*keys, "absent"]), version=2) == values
    for call in cache.get_many, cache.set_many, cache.delete_many:
        with pytest.raises(InvalidCacheKey):
            call({"a": 1, "two words": 2}, version=2)
    assert len(server.items()) == 2
    cache.delete_many(keys, version=2)
    assert server.items() == {}


def test_a_busy_loop_blames_no_server(server):
    async def hog():
        while True:
            time.sleep(0.6)
            await asyncio.sleep(0)

    async def main():
        client = awaited.HashClient([server.name], scheme="php-memcache")
        busy = asyncio.ensure_future(hog())
        assert all(await asyncio.gather(*(client.set(key, key) for key in KEYS)))
        busy.cancel()
        assert client.health()[server.name] == (True, 0, 0)

    asyncio.run(main())


@pytest.mark.parametrize("way", ["patched", "patched later", "socket_module"])
def test_gevent(start, way):
    slow, quick = start(Memcached()), start(Memcached())
    command = [sys.executable, Path(__file__).with_name("greenlets.py"), way, slow.name, quick.name]
    with slow.frozen():
        subprocess.run(command, check=True, timeout=60)


def test_a_daemon_thread_in_a_call_does_not_spoil_the_exit(server):
    code = f"""
import threading, time
from anyring.clients.pymemcache import HashClient
client = HashClient([{server.name!r}], scheme="ketama")
def work():
    while True: client.get("key")
for _ in range(4): threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
