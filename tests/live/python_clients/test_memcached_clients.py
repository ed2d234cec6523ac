"""The adapters keep their clients' interfaces, and refuse by name what they cannot honour."""

import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import memcache
import pymemcache
import pytest
from django.core.exceptions import ImproperlyConfigured
from pymemcache.exceptions import MemcacheError, MemcacheIllegalInputError

from anyring import Node, Ring
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from php_site import PhpSite
from python_clients.adapters import KEYS, django_cache, weights_of
from servers import free_port, program, wait_until

VALUES = {key: key.encode() for key in KEYS[:300]}
A, B = "127.0.0.1:1", "127.0.0.1:2"


def in_new_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@pytest.fixture
def names(memcached_pool):
    return [server.name for server in memcached_pool]


@pytest.mark.parametrize("use_pooling", [False, True])
def test_pymemcache_answers_as_the_stock_client(names, use_pooling):
    def session(client):
        client.flush_all()
        replies = [client.set("a", "1"), client.add("a", "2"), client.add("b", "2")]
        replies += [client.replace("a", "5"), client.append("a", "0"), client.prepend("a", "1")]
        replies += [client.incr("a", 2), client.decr("a", 1), client.incr("absent", 1)]
        _, token = client.gets("a")
        replies += [client.cas("a", "x", token), client.cas("a", "y", token), client.gets("absent")]
        replies += [client.touch("a", 60), client.get("a"), client.get(b"absent", "default")]
        replies += [client.set_multi(VALUES), client.get_multi([*VALUES, "absent"])]
        replies += [sorted(client.gets_multi(["a", "b"])), client.delete("a"), client.delete("a")]
        replies += [client.delete_multi(KEYS[:100]), client.get_many(VALUES), client.get_many([])]
        return replies

    settings = {"key_prefix": b"app:", "default_noreply": False, "use_pooling": use_pooling}
    stock = pymemcache.HashClient(names, **settings)
    ours = HashClient(names, scheme="pymemcache", **settings)
    assert session(ours) == session(stock)
    assert ours.get_many(VALUES) == stock.get_many(VALUES) != {}
    ours.quit()
    stock.quit()


def test_python_memcached_answers_as_the_stock_client(memcached_pool):
    def session(client):
        client.flush_all()
        replies = [client.set("a", 1), client.add("a", 2), client.add("b", "2")]
        replies += [client.replace("a", 5), client.append("b", "0"), client.prepend("b", "1")]
        replies += [client.incr("a", 2), client.decr("a"), client.incr("absent")]
        replies += [client.gets("b"), client.cas("b", [1]), client.cas("b", 2), client.cas("c", 3)]
        replies += [client.touch("a", 60), client.get("b"), client.get("absent", "default")]
        replies += [client.set_multi({1: "x", "é": None}, key_prefix="p:"), client.get("p:1")]
        replies += [client.get_multi([1, "é", 2], key_prefix="p:"), client.set("big", "x" * 2**21)]
        replies += [
            client.delete_multi([1], key_prefix="p:"),
            client.get("p:1"),
            client.delete("a"),
        ]
        replies += [client.set_multi(VALUES), client.get_multi(VALUES), client.get_multi([])]
        return [*replies, [name for name, _ in client.get_stats()]]

    pairs = list(weights_of(memcached_pool).items())
    stock = memcache.Client(pairs, 0, cache_cas=True)
    ours = Client(pairs, 0, cache_cas=True, scheme="python-memcached")
    assert session(ours) == session(stock)
    assert ours.get_multi(VALUES) == VALUES

    memcached_pool[2].stop()
    for client in (stock, ours):
        client.get_multi(VALUES)
    stock.set_multi(VALUES)
    assert ours.get_multi(VALUES) == VALUES
    memcached_pool[2].start()
    ours.forget_dead_hosts()
    assert not ours.ring.down
    ours.disconnect_all()
    stock.disconnect_all()


def test_python_memcached_prefixes_and_encodes_each_key_once(memcached_pool, names):
    client = Client(names, scheme="php-memcache", prefix="p:", key_encoder=lambda key: f"<{key}>")
    client.cas("a", 1)
    client.set_multi({"b": 2, "c": 3})
    client.delete_multi(["c"])
    assert client.get_multi(["a", "b"]) == {"a": 1, "b": 2}
    assert {key for server in memcached_pool for key in server.items()} == {b"p:<a>", b"p:<b>"}
    client.disconnect_all()


def test_key_prefix_is_phps_prefix(site):
    site.ini, site.options = {"memcache.prefix_static_key": "app:"}, {"OPT_PREFIX_KEY": "app:"}
    site.store(VALUES)
    client = HashClient(site.weights, scheme=site.scheme, key_prefix=b"app:")
    assert client.get_many(VALUES) == VALUES
    client.close()


def test_a_proxys_scheme_hashes_the_prefix_that_the_proxy_would_see(names):
    prefixed = HashClient(names, scheme="twemproxy", key_prefix="app:", default_noreply=False)
    plain = HashClient(names, scheme="twemproxy")
    prefixed.set_many(VALUES)
    assert [plain.get(f"app:{key}") for key in VALUES] == list(VALUES.values())
    prefixed.close()
    plain.close()


@pytest.mark.parametrize("make", [HashClient, Client])
@pytest.mark.parametrize(
    "servers",
    [
        {A: 2, B: 1},
        [(A, 2), B],
        [("127.0.0.1", 1, 2), ("127.0.0.1", 2, 1)],
        [Node(A, 2), f"inet:{B}"],
        f"\ufeff{A}=2\r\n\r\n{B}\r\n",
        Ring({A: 2, B: 1}, "ketama"),
    ],
)
def test_ways_to_give_weights(make, servers):
    assert make(servers, scheme="ketama").ring == Ring({A: 2, B: 1}, "ketama")


def test_pymemcaches_pairs_are_hosts_and_ports():
    client = HashClient({("127.0.0.1", 1): 2, ("::1", 2): 1}, scheme="libmemcached")
    assert client.ring.nodes == (Node(A, 2), Node("[::1]:2"))


@pytest.mark.parametrize(
    ("scheme", "spelling"), [("php-memcache", "unix://{}"), ("libmemcached", "{}")]
)
def test_sockets(adapter, socket_path, scheme, spelling):
    for given in (f"unix:{socket_path}", socket_path, f"unix://{socket_path}"):
        client = adapter([given], scheme=scheme)
        assert client.client.ring.names == (spelling.format(socket_path),)
        client.set("key", given.encode())
        assert client.get("key") == given.encode()


@pytest.fixture
def socket_path():
    # memcached leaves root for another user, who must be able to make the socket.
    with tempfile.TemporaryDirectory(prefix="anyring-") as directory:
        os.chmod(directory, 0o777)
        path = f"{directory}/mc.sock"
        with subprocess.Popen([program("memcached"), "-s", path, "-u", "nobody"]) as process:
            try:
                wait_until(lambda: _accepts(path), "memcached's socket")
                yield path
            finally:
                process.kill()


def _accepts(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


@pytest.mark.parametrize(
    ("make", "servers", "arguments", "cause"),
    [
        (HashClient, [A], {"scheme": None}, "scheme"),
        (Client, [A], {"scheme": None}, "scheme"),
        (Client, [A], {"scheme": "php-memcached"}, "libmemcached"),
        (HashClient, [A], {"hasher": object}, "`hasher`"),
        (HashClient, [A], {"timeuot": 1}, "timeuot"),
        (HashClient, [A], {"values": "php"}, "`values`"),
        (HashClient, [A], {"values": "php-memcache", "serde": object()}, "`serde`"),
        (Client, [A], {"values": "php-memcache", "unpickler": object}, "`unpickler`"),
        (HashClient, [A], {"key_prefix": "a", "prefix": "b"}, "give only one"),
        (HashClient, [A], {"session": True}, "PhpSessions"),
        (Client, [A], {"dead_retry": -1}, "-1"),
        (Client, [A], {"on_change": 7}, "`on_change`"),
        (HashClient, {A: 1, B: 2}, {"scheme": "pymemcache"}, "weight"),
        (HashClient, Ring([A], "ketama"), {}, "`scheme`"),
        (HashClient, Ring([A], "php-memcache"), {"key_prefix": "a"}, "`prefix`"),
        (Client, [("127.0.0.1", 11211)], {}, "host:port"),
        (Client, ["127.0.0.1:port"], {}, "127.0.0.1:port"),
        (Client, [7], {}, "a server must be"),
    ],
)
def test_refusals(make, servers, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make(servers, **{"scheme": "php-memcache", **arguments})


def test_bad_keys_are_refused_before_any_connection():
    ours, theirs = HashClient([A], scheme="libmemcached"), Client([A], scheme="libmemcached")
    for key in ("", "a b", "a\r\nflush_all", "x" * 251):
        with pytest.raises(MemcacheIllegalInputError):
            ours.get(key)
        with pytest.raises(Client.MemcachedKeyError):
            theirs.get(key)
        with pytest.raises(Client.MemcachedKeyError):
            theirs.get_multi([key])
    with pytest.raises(MemcacheIllegalInputError, match="Non-ASCII"):
        ours.get("é")
    with pytest.raises(TypeError, match=r"\(hash, key\)"):
        theirs.get((1, "key"))
    with pytest.raises(TypeError, match=r"\(hash, key\)"):
        theirs.get_multi([(1, "key")])


def test_adding_and_removing_servers(memcached_pool):
    weights = weights_of(memcached_pool)
    *first, last = memcached_pool
    client = HashClient({s.name: weights[s.name] for s in first}, scheme="php-memcache")
    client.add_server(last.host, last.port, weight=5)
    with pytest.raises(ValueError, match=last.name):
        client.add_server(last.name)
    PhpSite("php-memcache", weights).store(VALUES)
    assert client.get_many(VALUES) == VALUES

    client.remove_server(first[0].name)
    del weights[first[0].name]
    PhpSite("php-memcache", weights).store(VALUES)
    assert client.get_many(VALUES) == VALUES
    assert list(client.clients) == list(weights)
    client.close()


def test_flush_all_reaches_the_servers_after_a_dead_one(memcached_pool, names):
    client = HashClient(names, scheme="php-memcache", default_noreply=False)
    memcached_pool[0].stop()
    assert client.set_many(VALUES) == []
    with pytest.raises(ConnectionRefusedError):
        client.flush_all()
    assert client.get_many(VALUES) == {}
    client.close()


def test_the_stock_clients_are_at_hand(names):
    client = HashClient(names, scheme="php-memcache")
    client.set_many(VALUES)
    assert sum(each.stats()[b"curr_items"] for each in client.clients.values()) == len(VALUES)
    client.close()


def test_python_memcached_marks_a_server_dead_as_the_stock_client_does(names):
    stock, ours = memcache.Client(names), Client(names, scheme="python-memcached")
    for client in (stock, ours):
        client.servers[1].mark_dead("by hand")
    stock.set_multi(VALUES)
    assert in_new_thread(lambda: ours.get_multi(VALUES)) == VALUES
    assert not ours.health()[names[1]].up
    ours.forget_dead_hosts()
    assert ours.health()[names[1]].up
    ours.disconnect_all()
    stock.disconnect_all()


def test_a_listener_that_raises_fails_no_call(memcached_pool, names, caplog):
    client = HashClient(names, scheme="php-memcache", on_change=lambda *_: 1 / 0)
    memcached_pool[0].stop()
    assert client.set_many(VALUES) == []
    assert "ZeroDivisionError" in caplog.text
    client.close()


def test_a_serde_sees_the_keys_that_the_stock_client_shows_it(names):
    settings = {
        "key_prefix": b"app:",
        "default_noreply": False,
        "serializer": lambda key, value: (repr(key), 80),
        "deserializer": lambda *arguments: arguments,
    }
    replies = []
    for client in (
        pymemcache.HashClient(names, **settings),
        HashClient(names, scheme="jump", **settings),
    ):
        client.set("key", None)
        replies.append(client.get("key"))
        client.close()
    assert replies[0] == replies[1] == ("key", b"b'app:key'", 80)


def test_retry_attempts_hold_a_servers_keys_first(memcached_pool, names):
    client = HashClient(names, scheme="php-memcache", retry_attempts=2, retry_timeout=0)
    key = next(key for key in KEYS if client.ring.get(key) == names[0])
    memcached_pool[0].stop()
    for _ in range(2):
        with pytest.raises(ConnectionRefusedError):
            client.get(key)
    assert client.get(key, "miss") == "miss"
    assert client.ring.down == {names[0]}
    client.close()


def test_when_every_server_is_down():
    dead = [f"127.0.0.1:{free_port()}"]
    client = HashClient(dead, scheme="ketama")
    with pytest.raises(ConnectionRefusedError):
        client.get("key")
    with pytest.raises(MemcacheError, match="All servers"):
        client.get("key")
    quiet = HashClient(dead, scheme="ketama", ignore_exc=True)
    assert (quiet.set_many({"key": "1"}), quiet.get("key", "miss")) == (["key"], "miss")
    other = Client(dead, scheme="ketama")
    assert (other.set_multi({"key": "1"}), other.get("key")) == (["key"], None)


def test_threads_share_one_ring():
    client = Client({A: 2, B: 1}, scheme="php-memcache")
    assert in_new_thread(lambda: client.ring) is client.ring


def test_threads_keep_working_while_a_server_dies(memcached_pool, names):
    client = HashClient(names, scheme="php-memcache", use_pooling=True, default_noreply=False)

    def work(number):
        if number == 50:
            memcached_pool[1].stop()
        return client.set_many(VALUES)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(100))) == [[]] * 100
    assert client.ring.down == {names[1]}
    client.close()


def test_djangos_backends_share_the_ring_and_the_news_of_a_death(memcached_pool, names):
    def backend():
        return django_cache(names, {"scheme": "php-memcache"})

    memcached_pool[1].stop()
    first = backend()
    first.set_many(VALUES)
    first.close()
    assert in_new_thread(lambda: backend()._cache.ring) is first._cache.ring
    assert first._cache.ring.down == {names[1]}


def test_django_reads_the_stock_backends_cache(names):
    backend = "django.core.cache.backends.memcached.PyMemcacheCache"
    stock = django_cache(names, {}, backend, KEY_PREFIX="site", VERSION=3)
    ours = django_cache(names, {"scheme": "pymemcache"}, KEY_PREFIX="site", VERSION=3)
    values = {key: {key} for key in VALUES}
    stock.set_many(values)
    assert ours.get_many(values) == values
    assert ours.incr_version(KEYS[0]) == 4
    assert stock.get(KEYS[0], version=4) == {KEYS[0]}
    stock.close()
    ours.close()


def test_djangos_interface_on_shared_keys(site):
    options = {"scheme": site.scheme, "values": site.extension}
    cache = django_cache(site.weights, options, KEY_PREFIX="shop:")
    site.store({"shop:visits": 41, "shop:nothing": None})
    assert (cache.incr("visits"), cache.add("visits", 0), cache.touch("visits")) == (
        42,
        False,
        True,
    )
    assert ("nothing" in cache, "absent" in cache) == (True, False)
    assert cache.get_or_set("cart", [1]) == [1]
    with pytest.raises(ValueError, match="version 2"):
        cache.incr_version("cart")
    assert site.fetch(["shop:visits", "shop:cart"]) == {"shop:visits": 42, "shop:cart": [1]}
    cache.clear()
    assert site.fetch(["shop:visits"]) == {}
    cache.close()


def test_djangos_settings_are_checked():
    with pytest.raises(ImproperlyConfigured, match="scheme"):
        django_cache(A, {}).get("key")
    with pytest.raises(ImproperlyConfigured, match="VERSION"):
        django_cache(A, {"scheme": "ketama", "values": "php-memcache"}, VERSION=2)


@pytest.mark.parametrize("name", ["pymemcache", "memcache", "django", "redis"])
def test_a_missing_client_is_named_with_its_extra(name):
    code = f"import sys; sys.modules[{name!r}] = None; import anyring.clients.{name}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"pip install 'anyring[{name}]'" in done.stderr.splitlines()[-1]
