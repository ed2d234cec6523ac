"""PHP and every memcached adapter find each other's keys, with servers up and down."""

import contextlib
import time

import pytest

from php_site import FAILOVER, PhpSite
from python_clients.adapters import KEYS, weights_of
from servers import Memcached, wait_until


def labelled(label, keys=KEYS):
    return {key: f"{label} {key}" for key in keys}


def holders(servers):
    return {key.decode(): server.name for server in servers for key in server.items()}


def test_each_side_reads_all_that_the_other_wrote(site, client):
    site.store(labelled("php"))
    assert {key: client.get(key) for key in KEYS} == labelled("php")
    assert client.get_many(KEYS) == labelled("php")

    for key, value in labelled("one").items():
        client.set(key, value)
    assert site.fetch(KEYS) == labelled("one")
    assert client.set_many(labelled("many")) == []
    assert site.fetch(KEYS) == labelled("many")

    client.delete_many(KEYS[10:])
    assert site.fetch(KEYS) == labelled("many", KEYS[:10])


def test_the_default_port_is_spelled_as_each_extension_spells_it(adapter, start, site):
    hosts = [f"127.4.1.{number}" for number in range(1, 4)]
    site.weights = {start(Memcached(11211, host)).name: 1 for host in hosts}
    values = labelled("php", KEYS[:300])
    site.store(values)
    for servers in (hosts, list(site.weights), [f"inet:{host}" for host in hosts], ";".join(hosts)):
        client = adapter(servers, scheme=site.scheme, values=site.extension)
        assert client.get_many(values) == values


@pytest.mark.parametrize(
    ("extension", "settings", "options"),
    [
        ("php-memcache", {"ini": {"memcache.prefix_static_key": "my app:"}}, {"prefix": "my app:"}),
        ("php-memcache", {"ini": {"memcache.hash_function": "fnv"}}, {"hash": "fnv"}),
        (
            "php-memcache",
            {"ini": {"memcache.hash_strategy": "standard"}},
            {"scheme": "php-memcache-standard"},
        ),
        ("php-memcached", {"options": {"OPT_PREFIX_KEY": "app:"}}, {"prefix": "app:"}),
        (
            "php-memcached",
            {"options": {"OPT_PREFIX_KEY": "app:", "OPT_HASH_WITH_PREFIX_KEY": True}},
            {"prefix": "app:", "hash_with_prefix": True},
        ),
    ],
)
def test_php_settings(adapter, memcached_pool, extension, settings, options):
    site = PhpSite(extension, weights_of(memcached_pool), **settings)
    client = adapter(site.weights, **{"scheme": site.scheme, "values": extension, **options})
    keys = KEYS[:300]
    site.store(labelled("php", keys))
    assert client.get_many(keys) == {key: client.get(key) for key in keys} == labelled("php", keys)
    client.set_many(labelled("python", keys))
    assert site.fetch(keys) == labelled("python", keys)


def test_keys_that_php_memcache_rewrites(adapter, memcached_pool):
    site = PhpSite("php-memcache", weights_of(memcached_pool), {"memcache.prefix_static_key": "p:"})
    client = adapter(site.weights, scheme=site.scheme, values=site.extension, prefix="p:")
    shapes = ["two words {}", "line\r\nflush_all {}", "Zoë {}", "{}" + "x" * 300]
    keys = [shape.format(number) for shape in shapes for number in range(30)]
    site.store(labelled("php", keys))
    assert client.get_many(keys) == {key: client.get(key) for key in keys} == labelled("php", keys)
    client.set_many(labelled("python", keys))
    assert site.fetch(keys) == labelled("python", keys)

    client.set("a b", 1)
    assert client.get_many(["a b", "a_b"]) == {"a b": 1, "a_b": 1}


@pytest.mark.parametrize("batch", [False, True], ids=["single", "batch"])
def test_a_server_stops_and_returns(adapter, site, memcached_pool, batch):
    site.options = FAILOVER
    client = adapter(site.weights, scheme=site.scheme, values=site.extension, failover=True)
    victim = memcached_pool[2]
    keys = KEYS if batch else KEYS[:1000]

    def read():
        return client.get_many(keys) if batch else {key: client.get(key) for key in keys}

    def check_agreement(label, live):
        for server in live:
            server.flush()
        site.store(labelled(f"php {label}", keys))
        assert read() == labelled(f"php {label}", keys)
        for key, value in labelled(label, [] if batch else keys).items():
            client.set(key, value)
        assert client.set_many(labelled(label, keys if batch else [])) == []
        assert site.fetch(keys) == labelled(label, keys)

    check_agreement("before", memcached_pool)
    owners = holders(memcached_pool)

    victim.stop()
    read()
    assert client.client.ring.down == {victim.name}
    check_agreement("during", [server for server in memcached_pool if server is not victim])

    victim.start()
    wait_until(
        lambda: all(each.up and not each.hints for each in client.client.health().values()),
        "the server's return",
    )
    check_agreement("after", memcached_pool)
    assert holders(memcached_pool) == owners


def test_a_server_returns_by_the_real_clock(adapter, memcached_pool):
    client = adapter(weights_of(memcached_pool), scheme="php-memcache", dead_time=1)
    victim, start = memcached_pool[4], time.monotonic()
    victim.stop()
    assert client.set_many(dict.fromkeys(KEYS[:100], b"1")) == []
    victim.start()
    wait_until(lambda: not client.client.ring.down, "the server's return")
    assert time.monotonic() - start >= 1
    client.set_many(dict.fromkeys(KEYS[:100], b"1"))
    assert victim.items()


def test_an_unnoticed_restart_moves_no_key_and_a_death_costs_no_call(adapter, memcached_pool):
    client = adapter(weights_of(memcached_pool), scheme="php-memcache")
    values = dict.fromkeys(KEYS[:100], b"1")
    client.set_many(values)
    memcached_pool[4].restart()
    assert client.set_many(values) == []
    assert not client.client.ring.down
    memcached_pool[4].stop()
    for key, value in values.items():
        client.set(key, value)
    assert client.get_many(values) == values


def test_a_dead_time_of_zero_still_fails_over(adapter, memcached_pool):
    client = adapter(weights_of(memcached_pool), scheme="php-memcache", dead_time=0)
    # Light servers: with most of the weight down, PHP's twenty tries can all miss.
    memcached_pool[0].stop()
    memcached_pool[1].stop()
    values = dict.fromkeys(KEYS[:100], b"1")
    assert client.set_many(values) == []
    assert {key: client.get(key) for key in values} == values


def test_without_failover_keys_stay_as_under_php_memcacheds_defaults(adapter, memcached_pool):
    site = PhpSite("php-memcached", weights_of(memcached_pool))
    site.store(labelled("php"))
    client = adapter(site.weights, scheme=site.scheme, values=site.extension)
    lost = {key.decode() for key in memcached_pool[2].items()}
    memcached_pool[2].stop()
    with contextlib.suppress(ConnectionRefusedError):
        client.get(min(lost))

    assert client.get_many(KEYS) == site.fetch(KEYS) == labelled("php", set(KEYS) - lost)
    assert set(client.set_many(labelled("python"))) == lost
