"""A failed command moves no key unless its server is dead, and none hangs or runs twice."""

from contextlib import closing

import pytest

from anyring.clients.pymemcache import HashClient
from node_clients.node_app import LIBRARIES, NodeApp, NodeError, profiles, weighted
from php_site import PhpSite
from relay import Relay
from servers import Memcached, wait_until

each_library = pytest.mark.parametrize("library", LIBRARIES)


@each_library
def test_a_burst_on_new_connections_fails_no_command(memcached_pool, start, library):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    values = profiles(2000, "php")
    site.store(values)
    app = start(NodeApp(library, site.weights, site.scheme))
    assert app.fetch_at_once(values) == list(values.values())


@pytest.mark.parametrize(
    ("library", "settings"), [("memcached", {"retry": 60_000}), ("memjs", {"failoverTime": 60})]
)
def test_a_wait_that_the_user_set_is_honoured(start, library, settings):
    server, spare = start(Memcached()), start(Memcached())
    app = start(NodeApp(library, {server.name: 1, spare.name: 1}, "php-memcache", settings))
    server.stop()
    app.store(profiles(50, "node"))
    server.start()
    health = "client.anyring.health().get(data)"
    wait_until(lambda: not app.run(health, server.name)["hints"], "the hints' delivery")
    app.store(profiles(50, "node"))
    assert not app.run(health, server.name)["up"] and not server.items()


@each_library
def test_commands_for_one_key_stay_in_order(start, library):
    relay = start(Relay(start(Memcached())))
    app = start(NodeApp(library, {relay.name: 1}, "php-memcache"))
    app.store({"key": "0"})
    relay.replies_to_lose = 1
    turn = "await new Promise(setImmediate)"
    writes = (
        f"const all = []; for (let n = 1; n <= 500; n++) all.push(set('key', `${{n}}`)), {turn};"
    )
    app.run(f"(async () => {{ {writes} await Promise.all(all); }})()")
    assert app.run("get('key')") == "500"


@each_library
@pytest.mark.parametrize("scheme", ["pymemcache", "uhashring", "twemproxy", "libmemcached"])
def test_a_prefix_is_placed_as_python_places_it(memcached_pool, start, library, scheme):
    weights = {server.name: 1 for server in memcached_pool}
    values = profiles(100, "python")
    with closing(HashClient(weights, scheme=scheme, key_prefix="app:")) as client:
        client.set_many(values)
    settings, options = (
        ({"namespace": "app:"}, {}) if library == "memcached" else ({}, {"prefix": "app:"})
    )
    assert start(NodeApp(library, weights, scheme, settings, **options)).fetch(values) == values


def test_memjs_prepends_counts_and_reports(start):
    server = start(Memcached())
    app = start(NodeApp("memjs", {server.name: 1}, "libmemcached"))
    app.store({"word": "b", "count": str(2**40)})
    app.run("Promise.all([call('prepend', 'word', 'a'), call('append', 'word', 'c')])")
    assert app.run("get('word')") == "abc"
    assert app.run("call('increment', 'count', 1, {})")["value"] == 2**40 + 1
    stats = "new Promise((done) => client.stats((_, name, all) => done([name, all.curr_items])))"
    assert app.run(stats) == [server.name, "2"]
    assert app.run("call('flush')") == {server.name: True}


def test_memcached_keeps_its_other_commands(start):
    server = start(Memcached())
    app = start(NodeApp("memcached", {server.name: 1}, "libmemcached"))
    app.store({"word": "b", "empty": "", "END": "END"})
    token = app.run("call('gets', 'word')")["cas"]
    assert [app.run("call('cas', 'word', 7, data, 0)", token) for _ in range(2)] == [True, False]
    keys = ["word", "empty", "END", "absent"]
    assert app.run("call('getMulti', data)", keys) == {"word": 7, "empty": "", "END": "END"}
    assert app.run("call('touch', 'word', 9)") is True
    assert app.run("call('stats')")[0]["curr_items"] == 3
    assert app.run("call('version')")[0]["server"] == server.name
    with pytest.raises(NodeError, match="not stored"):
        app.run("call('add', 'word', 'x', 0)")
    with pytest.raises(NodeError, match="lifetime"):
        app.run("call('set', 'word', 'x', '0 0\\r\\nflush_all')")


def test_memcached_keeps_a_server_that_refuses_values(memcached_pool, start):
    site = PhpSite("php-memcache", weighted(memcached_pool))
    settings = {"maxValue": 2**22}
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


@each_library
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


@each_library
@pytest.mark.parametrize("key", ["", "k" * 251, "é" * 126], ids=["empty", "long", "wide"])
def test_a_key_that_no_server_takes_is_refused(start, library, key):
    app = start(NodeApp(library, {start(Memcached()).name: 1}, "libmemcached"))
    with pytest.raises(NodeError, match=f"1 to 250 bytes, not {len(key.encode())}"):
        app.store({key: "value"})
    app.store({"k" * 250: "value"})
