"""A failed call moves no key unless its server is dead, and no call is lost or run twice."""

import contextlib
import gzip
import os
import resource

import pytest
import redis

from anyring.clients import OutcomeUnknownError
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from python_clients.adapters import KEYS, weights_of
from relay import Relay
from servers import Memcached, Redis, Server, free_port

VALUES = {key: key.encode() for key in KEYS[:100]}

pooled_or_not = pytest.mark.parametrize("use_pooling", [False, True])


@pytest.fixture
def server(start):
    return start(Memcached())


@pytest.fixture
def relay(start, server):
    return start(Relay(server))


@pytest.fixture
def hash_client(start):
    def make(servers, **settings):
        return start(contextlib.closing(HashClient(servers, scheme="php-memcache", **settings)))

    return make


@contextlib.contextmanager
def no_free_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_reset_connection_moves_no_key(adapter, relay):
    client = adapter([relay.name], scheme="php-memcache")
    client.set("key", b"value")
    relay.replies_to_lose = 1
    client.get("key")
    assert not client.client.ring.down
    assert client.get("key") == b"value"


def test_a_frozen_server_is_down(hash_client, memcached_pool):
    names = [server.name for server in memcached_pool]
    ours = hash_client(names, timeout=1)
    theirs = Client(names, scheme="php-memcache", socket_timeout=1)
    with memcached_pool[0].frozen():
        assert ours.get_many(VALUES) == theirs.get_multi(VALUES) == {}
    assert ours.ring.down == theirs.ring.down == {names[0]}
    theirs.disconnect_all()


def test_pymemcache_does_not_blame_a_server_for_a_serde(hash_client, server):
    hash_client([server.name], default_noreply=False).set("key", b"not gzip")
    client = hash_client([server.name], deserializer=lambda _, data, __: gzip.decompress(data))
    with pytest.raises(gzip.BadGzipFile):
        client.get("key")
    assert not client.ring.down


def test_running_out_of_descriptors_moves_no_key(start, hash_client, server):
    ours = hash_client([server.name])
    with ShardedRedis([start(Redis()).name], "balanced", failover=True) as shards:
        for client in (ours, shards):
            with no_free_descriptors(), pytest.raises(Exception, match="Too many open files"):
                client.get("key")
            assert not client.ring.down


@pooled_or_not
def test_pymemcache_resends_only_what_may_run_twice(hash_client, server, relay, use_pooling):
    client = hash_client([relay.name], default_noreply=False, use_pooling=use_pooling)
    relay.replies_to_lose = 1
    assert client.set("count", b"1")
    for call in (
        lambda: client.incr("count", 1),
        lambda: client.append("count", b"0"),
        lambda: client.add("lock", b"mine"),
    ):
        relay.replies_to_lose = 1
        with pytest.raises(ConnectionResetError):
            call()
    assert server.items() == {b"count": b"20", b"lock": b"mine"}
    assert not client.ring.down


@pooled_or_not
def test_pymemcache_loses_no_unanswered_write_to_a_closed_connection(
    hash_client, relay, use_pooling
):
    client = hash_client([relay.name], use_pooling=use_pooling)
    client.set("key", b"old", noreply=False)
    relay.close_connections()
    client.set("key", b"new")
    assert client.get("key") == b"new"


def test_python_memcached_reaches_every_server_past_closed_connections(server, relay):
    client = Client([relay.name], scheme="php-memcache")
    client.set("key", 1)
    relay.close_connections()
    ((_, stats),) = client.get_stats()
    assert stats["curr_items"] == "1"
    relay.replies_to_lose = 1
    with pytest.raises(OutcomeUnknownError):
        client.incr("key")
    client.flush_all()
    assert client.get("key", "miss") == "miss"
    client.disconnect_all()


def test_python_memcached_flushes_only_a_server_that_was_down(server, relay):
    client = Client([relay.name], scheme="php-memcache", flush_on_reconnect=1, socket_timeout=1)
    client.set("key", 1)
    relay.replies_to_lose = 1
    client.get("key")
    assert client.get("key") == 1
    with server.frozen():
        client.get("key")
    client.forget_dead_hosts()
    assert client.get("key", "miss") == "miss"
    client.disconnect_all()


@pytest.mark.parametrize("values", [None, "php-memcache"])
def test_python_memcached_fails_only_the_value_that_is_too_large(memcached_pool, values):
    client = Client(weights_of(memcached_pool), scheme="php-memcache", values=values)
    assert client.set_multi({"big": os.urandom(2 << 20), **VALUES}) == ["big"]
    assert client.get_multi(VALUES).keys() == VALUES.keys()
    client.disconnect_all()


def test_a_redis_whose_pool_is_in_use_is_not_dead(start):
    node = start(Redis())
    pool = redis.BlockingConnectionPool(1, 0.01, host=node.host, port=node.port)
    client = redis.Redis.from_pool(pool)
    with ShardedRedis([node.name], "balanced", failover=True, connect=lambda _: client) as shards:
        shards.get("key")
        pool.get_connection()
        with pytest.raises(redis.ConnectionError, match="No connection available"):
            shards.get("key")
        assert not shards.ring.down


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_redis_with_too_many_clients_is_not_dead(start, protocol):
    node = start(Redis())
    with ShardedRedis([node.name], "balanced", failover=True, protocol=protocol) as shards:
        shards.get("key")
        shards.close()
        own = shards.clients[node.name]
        own.config_set("maxclients", 1)
        own.connection_pool.get_connection()
        for _ in range(20):
            with pytest.raises(redis.ConnectionError):
                shards.get("key")
            assert not shards.ring.down


def test_a_redis_behind_a_sentinel_is_probed_at_its_own_address(start, tmp_path):
    node, port = start(Redis()), free_port()
    settings = tmp_path / "sentinel.conf"
    settings.write_text(f"sentinel monitor m {node.host} {node.port} 1")
    command = ["redis-server", settings, "--sentinel", "--bind", node.host, "--port", port]
    start(Server(command, port))
    with (
        redis.Sentinel([(node.host, port)]) as sentinel,
        ShardedRedis(
            ["m"],
            "balanced",
            failover=True,
            connect=lambda name: sentinel.master_for(name, socket_timeout=0.5),
        ) as shards,
    ):
        with pytest.raises(redis.TimeoutError):
            shards.blpop("list", 0)
        assert not shards.ring.down
