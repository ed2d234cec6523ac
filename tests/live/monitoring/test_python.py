"""Names, labels, time, sessions and a million keys, through the Python clients."""

import asyncio
import itertools
import time

import pytest

from anyring import Ring
from anyring.clients import asyncio as awaited
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from anyring.clients.sessions import PhpSessions
from monitoring.scrapes import samples
from php_data.programs import Node
from python_clients.adapters import django_cache
from relay import Relay
from servers import Memcached, Redis


def total(client, field):
    return sum(getattr(each, field) for each in client.metrics().values())


def test_any_name_and_label_survives_the_text():
    odd = ['a"b', "a\\", "a\\n", '\\"', "a\nb", "a\rb", "} 1 # x", "a,b=c", "é☃\u2028", "\t"]
    # Nothing connects to these.
    names = [f"/nowhere/{each}.sock" for each in odd]
    client = HashClient(Ring(names, "rendezvous"))
    assert list(client.metrics()) == names
    for value in odd:
        found = samples(client.prometheus({"app": value}))
        assert {labels["server"] for _, _, labels, _ in found} == set(names)
        assert {labels["app"] for _, _, labels, _ in found} == {value}


@pytest.mark.parametrize("name", ["", "1st", "a-b", "é", "__name__", "server", "le", 'a="b",c'])
def test_a_label_that_would_spoil_the_text_is_refused(name):
    with pytest.raises(ValueError, match="a label cannot be named"):
        HashClient(["/nowhere"], scheme="ketama").prometheus({name: 1})


def test_a_count_of_hot_keys_is_a_whole_number():
    client = HashClient(["/nowhere"], scheme="ketama")
    with pytest.raises(ValueError, match="-1"):
        client.hot_keys(-1)
    with pytest.raises(TypeError):
        client.hot_keys("3")


def test_no_password_is_shown_and_no_series_repeats_while_one_is_changed(start):
    server = start(Redis(arguments=["--user", "app", "on", ">sesame", ">tahini", "~*", "+@all"]))
    old, new = (f"redis://app:{word}@{server.name}" for word in ("sesame", "tahini"))
    client = ShardedRedis([old], "jump", socket_timeout=30)
    client.get("1")
    client.set_servers([new], previous=[old])
    shown = f"redis://app:***@{server.name}"
    assert list(client.metrics()) == [shown] and total(client, "calls") == 1
    assert client.hot_keys(1) == [("1", shown, 1)]
    series = [(name, str(labels)) for _, name, labels, _ in samples(client.prometheus())]
    assert len(series) == len(set(series))
    assert "sesame" not in str(series) and "tahini" not in str(series)


@pytest.mark.parametrize("is_redis", [False, True])
def test_a_slow_reply_is_in_a_slow_bucket(start, is_redis):
    relay = start(Relay(start(Redis() if is_redis else Memcached())))
    relay.lag = 0.11
    if is_redis:
        client = ShardedRedis([relay.name], "ketama", socket_timeout=30)
    else:
        client = HashClient([relay.name], scheme="ketama", timeout=30)
    began = time.monotonic()
    client.get("key")
    latency = client.metrics()[relay.name].latency
    assert latency.count == 1 and 0.1 < latency.sum <= time.monotonic() - began
    assert latency.buckets == tuple((at, int(latency.sum <= at)) for at, _ in latency.buckets)


def test_a_key_with_a_hundredth_of_a_million_reads_is_among_the_ten_hottest(memcached_pool):
    client = HashClient([server.name for server in memcached_pool], scheme="ketama", timeout=30)
    others = map("user:{}".format, itertools.count())
    for _ in range(10_000):
        client.get_many(["motto", *itertools.islice(others, 99)])
    assert total(client, "misses") == 1_000_000
    (hot,) = (each for each in client.hot_keys(10) if each.key == "motto")
    # The order of the replies moves the samples, by about 0.0008 either way.
    assert hot.server == client.ring.get("motto") and 0.005 < hot.share < 0.015


def test_a_hot_keys_server_follows_the_ring(start):
    names = [start(Memcached()).name for _ in range(2)]
    client = HashClient(names[:1], scheme="ketama", key_prefix=b"shop:", timeout=30)
    client.get("motto")
    client.set_servers(names[1:])
    assert client.hot_keys() == [("shop:motto", names[1], 1)]


def test_counts_outlast_an_event_loop(start):
    client = awaited.ShardedRedis([start(Redis()).name], "ketama", socket_timeout=30)

    async def read():
        await client.get("key")
        await client.aclose()

    for _ in range(3):
        asyncio.run(read())
    assert total(client, "misses") == 3


def test_djangos_redis_backend_counts_and_hides_the_id_of_a_session(start):
    backend = "anyring.clients.django.RedisCache"
    options = {"scheme": "ketama", "socket_timeout": 30}
    cache = django_cache([start(Redis()).name], options, backend)
    cache.get("django.contrib.sessions.cache4ca7d3")
    assert total(cache, "misses") == 1 and "anyring_misses_total" in cache.prometheus()
    assert cache.hot_keys()[0].key == ":1:django.contrib.sessions.cache..."


@pytest.mark.parametrize("handler", ["memcached", "memcache", "redis"])
def test_sessions_count_their_reads_and_keep_no_id(start, handler):
    server = start(Redis() if handler == "redis" else Memcached())
    path = server.name if handler == "memcached" else f"tcp://{server.name}"
    sessions = start(PhpSessions(handler, path, timeout=30))
    made, unknown = sessions.create({"user": 7}), "a" * 32
    assert [sessions.get(each, renew=False) for each in (made, unknown)] == [{"user": 7}, None]
    metrics = sessions.metrics()[server.name]
    assert (metrics.calls, metrics.hits, metrics.misses, metrics.errors) == (3, 1, 1, 0)
    assert metrics.received_bytes == len("user|i:7;") < metrics.sent_bytes
    assert sessions.hot_keys() == [] and made not in sessions.prometheus()

    async def read():
        async with awaited.PhpSessions(handler, path, timeout=30) as others:
            await others.get(made, renew=False)
            return total(others, "hits"), others.hot_keys()

    assert asyncio.run(read()) == (1, [])

    node = start(Node(handler, path, {}, 30))
    node.run("sessions.get(data, { renew: false })", made)
    assert node.run("[sessions.metrics().get(data).hits, sessions.hotKeys()]", server.name) == [
        1,
        [],
    ]
    assert ("counter", "anyring_hits_total", {"server": server.name}, 1) in samples(
        node.run("sessions.prometheus()")
    )

    server.stop()
    for _ in range(3):
        with pytest.raises(OSError):
            sessions.get(made)
    assert total(sessions, "errors") >= 3


def test_sessions_show_the_progress_of_a_change_of_path(start):
    old, new = (start(Memcached()).name for _ in range(2))
    made = start(PhpSessions("memcached", old, timeout=30)).create({"user": 7})
    sessions = start(PhpSessions("memcached", new, previous=old, timeout=30))
    assert sessions.get(made, renew=False) == {"user": 7}
    progress = {
        name: (it.in_previous_ring, it.previous_hits) for name, it in sessions.metrics().items()
    }
    assert progress == {new: (False, 0), old: (True, 1)}
