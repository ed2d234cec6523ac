"""A failed command moves no key unless its server is dead, and none hangs or runs twice."""

import pytest

from node_clients.node_app import LIBRARIES, NodeApp, NodeError, profiles, weighted
from php_site import PhpSite
from relay import Relay
from servers import Memcached, wait_until


def test_memcached_never_gives_a_server_up(memcached_pool, start):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    settings = {"retry": 5, "minTimeout": 5}
    app = start(NodeApp("memcached", site.weights, site.scheme, settings, failover=False))
    (home,) = (server for server in memcached_pool if [server.name] == site.locate(["key"]))
    home.stop()

    def failures():
        app.fetch(["key"])
        return app.run("client.issues[data].totalFailures", home.name)

    wait_until(lambda: failures() > 10, "more failures than the client's default allows")
    home.start()
    site.store({"key": "value"})
    wait_until(lambda: app.fetch(["key"]) == {"key": "value"}, "the server to be tried again")


def test_memcached_keeps_a_server_that_is_busy(memcached_pool, start):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    app = start(NodeApp("memcached", site.weights, site.scheme, {"retries": 0, "poolSize": 1}))
    values = profiles(200, "php")
    site.store(values)
    assert any("pool is full" in answer for answer in app.fetch_at_once(values))
    assert app.fetch(values) == values


def test_memcached_keeps_a_server_that_refuses_values(memcached_pool, start):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    settings = {"retries": 0, "poolSize": 1, "maxValue": 2**22}
    app = start(NodeApp("memcached", site.weights, site.scheme, settings))
    values = profiles(200, "php")
    site.store(values)
    assert app.fetch(values) == values

    # One expression, so that the reads follow the refusals with no time for a socket to close.
    refuse = "[1, 2].map(() => set('big', 'x'.repeat(2 ** 21)).catch(String))"
    read = "data.map((key) => get(key).catch(String))"
    source = f"[await Promise.all({refuse}), await Promise.all({read})]"
    refusals, answers = app.run(source, list(values))
    assert answers == list(values.values())
    assert refusals == ["Error: object too large for cache"] * 2


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_reset_connection_costs_no_command(start, library):
    relay = start(Relay(start(Memcached())))
    app = start(NodeApp(library, {relay.name: 1}, "php-memcache"))
    relay.replies_to_lose = 1
    app.store({"key": "value"})
    relay.replies_to_lose = 1
    assert app.run("get('key')") == "value"


def test_memcached_does_not_resend_what_may_have_run(start):
    relay = start(Relay(start(Memcached())))
    app = start(NodeApp("memcached", {relay.name: 1}, "php-memcache"))
    app.store({"count": "1"})
    for command in ("'incr', 'count', 1", "'append', 'count', '0'"):
        relay.replies_to_lose = 1
        with pytest.raises(NodeError, match="broke before the reply"):
            app.run(f"call({command})")
    assert app.run("get('count')") == "20"


def test_memcached_fails_over_from_a_frozen_server(memcached_pool, start):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    app = start(NodeApp("memcached", site.weights, site.scheme, {"idle": 1000, "retry": 50}))
    (home,) = (server for server in memcached_pool if [server.name] == site.locate(["key"]))
    site.store({"key": "at home"})
    with home.frozen():
        # Each write starts the client's own timer again.
        app.run("void (globalThis.traffic = setInterval(() => get('key').catch(String), 100))")
        assert app.run("get('key').finally(() => clearInterval(traffic))") is None
    wait_until(lambda: app.fetch(["key"]) == {"key": "at home"}, "the server to be tried again")


def test_memcached_fails_over_from_a_dead_server_behind_a_forwarder(start):
    dead, spare = start(Memcached()), start(Memcached())
    relay = start(Relay(dead))
    dead.stop()
    app = start(NodeApp("memcached", {relay.name: 1, spare.name: 1}, "libmemcached"))
    app.store(profiles(100, "node"))
    assert len(spare.items()) == 100


@pytest.mark.parametrize("key", ["", "k" * 251, "é" * 126], ids=["empty", "long", "wide"])
def test_memjs_refuses_a_key_that_would_make_servers_hang_up(start, key):
    app = start(NodeApp("memjs", {start(Memcached()).name: 1}, "libmemcached"))
    with pytest.raises(NodeError, match=f"1 to 250 bytes, not {len(key.encode())}"):
        app.store({key: "value"})
    app.store({"k" * 250: "value"})
