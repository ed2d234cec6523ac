"""The Node adapters find what PHP stored, and PHP finds what they store."""

import pytest

from node_clients.node_app import EXTENSIONS, LIBRARIES, NodeApp, NodeError, profiles, weighted
from php_site import FAILOVER, PhpSite
from servers import wait_until

each_library = pytest.mark.parametrize("library", LIBRARIES)
each_extension = pytest.mark.parametrize("extension", EXTENSIONS)


def assert_shared(site, app, values):
    """Each side reads all that the other writes. The app's values are new, so none is left over."""
    site.store(values)
    assert app.fetch(values) == values
    answers = {key: f"answer to {value}" for key, value in values.items()}
    app.store(answers)
    assert site.fetch(answers) == answers


@each_library
@each_extension
def test_a_weighted_pool_is_shared(memcached_pool, start, library, extension):
    site = PhpSite(extension, weighted(memcached_pool))
    assert_shared(site, start(NodeApp(library, site.weights, site.scheme)), profiles(5000, "php"))


@each_library
@each_extension
def test_a_server_stops_and_returns(memcached_pool, start, library, extension):
    site = PhpSite(extension, weighted(memcached_pool), options=FAILOVER)
    app = start(NodeApp(library, site.weights, site.scheme, failover=True))
    keys = list(profiles(1000, ""))
    victim = memcached_pool[2]
    assert_shared(site, app, profiles(1000, "before"))

    victim.stop()
    during = profiles(1000, "during")
    site.store(during)
    # No command fails, though until the death is known, some may ask a server that lost the key.
    assert not {answer for answer in map(str, app.fetch_at_once(keys)) if "Error" in answer}
    assert app.fetch(keys) == during
    answers = profiles(1000, "node")
    app.store(answers)
    assert site.fetch(keys) == answers

    victim.start()
    is_repaired = "[...client.anyring.health().values()].every(({ up, hints }) => up && !hints)"
    wait_until(lambda: app.run(is_repaired), "the server's return")
    assert_shared(site, app, profiles(1000, "after"))


@each_library
@pytest.mark.parametrize(
    ("scheme", "options"),
    [("libmemcached", {}), ("php-memcache", {"allowFailover": False})],
)
def test_without_failover_only_a_dead_servers_keys_fail(
    memcached_pool, start, library, scheme, options
):
    extension = "php-memcached" if scheme == "libmemcached" else "php-memcache"
    site = PhpSite(extension, weighted(memcached_pool))
    app = start(NodeApp(library, site.weights, scheme, **options))
    values = profiles(200, "php")
    site.store(values)
    homes = dict(zip(values, site.locate(values), strict=True))
    lost = [key for key in values if homes[key] == memcached_pool[2].name]
    memcached_pool[2].stop()
    app.fetch_at_once(values)

    assert app.fetch(values) == {key: values[key] for key in values if key not in lost}
    with pytest.raises(NodeError, match=r"available|ECONNREFUSED"):
        app.store({lost[0]: "astray"})
    if library == "memcached":
        with pytest.raises(NodeError, match="not available"):
            app.run("call('getMulti', data)", lost)


@each_library
@pytest.mark.parametrize(
    ("extension", "php", "options"),
    [
        ("php-memcache", {"ini": {"memcache.prefix_static_key": "app:"}}, {}),
        ("php-memcached", {"options": {"OPT_PREFIX_KEY": "app:"}}, {}),
        (
            "php-memcached",
            {"options": {"OPT_PREFIX_KEY": "app:", "OPT_HASH_WITH_PREFIX_KEY": True}},
            {"hashWithPrefix": True},
        ),
    ],
)
def test_a_prefix_is_hashed_as_php_does(memcached_pool, start, library, extension, php, options):
    site = PhpSite(extension, weighted(memcached_pool), **php)
    app = NodeApp(library, site.weights, site.scheme, prefix="app:", **options)
    assert_shared(site, start(app), profiles(200, "php"))
    if library == "memcached":
        app = start(NodeApp(library, site.weights, site.scheme, {"namespace": "app:"}, **options))
        values = profiles(200, "again")
        assert_shared(site, app, values)
        site.store(values)
        assert app.run("get(data)", [*values, "absent"]) == values


@each_library
@pytest.mark.parametrize("prefix", ["", "my app:"])
def test_keys_are_rewritten_as_php_memcache_does(memcached_pool, start, library, prefix):
    ini = {"memcache.prefix_static_key": prefix}
    site = PhpSite("php-memcache", weighted(memcached_pool), ini)
    app = start(NodeApp(library, site.weights, site.scheme, prefix=prefix))
    shapes = ["two words {}", "tab\t{}\x01", "Zoë {}", "{}" + "k" * 300, "{}" + "日" * 100]
    values = {shape.format(number): f"php {number}" for shape in shapes for number in range(20)}
    assert_shared(site, app, values)

    site.store(values | {"a count": "7"})
    if library == "memcached":
        assert app.run("call('getMulti', data)", list(values)) == values
    app.run("call('increment', 'a count', 2, ...data)", [{}] if library == "memjs" else [])
    app.run("call('delete', 'two words 0')")
    assert site.fetch(["a count", "two words 0"]) == {"a count": "9"}
