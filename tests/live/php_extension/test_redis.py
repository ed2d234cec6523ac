"""Predis and RedisArray store each key on the server where Python looks for it."""

import re

import pytest
import redis

from anyring import Ring
from pages import ROOT, blocks
from servers import Redis

KEYS = [*(f"user:{n}" for n in range(100)), *(f"{{user:{n}}}:cart" for n in range(100))]
WRITE = "foreach ($keys as $key) $client->set($key, $key);"
CLIENTS = {
    "Predis": """new \\Predis\\Client(array_map(fn ($host) => "tcp://$host", $hosts),
        ['cluster' => new PredisDistributor($ring)])""",
    "RedisArray": """new \\RedisArray($hosts,
        ['distributor' => new RedisArrayDistributor($ring, $hosts)])""",
}


@pytest.fixture
def servers(start):
    return [start(Redis()) for _ in range(3)]


def stored(servers):
    """The name of each stored key's server."""
    places = {}
    for server in servers:
        with redis.Redis(server.host, server.port, decode_responses=True) as client:
            places |= dict.fromkeys(client.keys(), server.name)
    return places


def use(php, client, ring, hosts, statements):
    """What the statements return, or the message of what they throw."""
    source = f"""
        [$json, $hosts, $keys] = $given;
        $ring = Ring::fromJson($json);
        try {{ $client = {CLIENTS[client]}; {statements} }}
        catch (\\Throwable $error) {{ return $error->getMessage(); }}"""
    return php.evaluate(source, [ring.to_json(), hosts, KEYS])


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("scheme", "options"), [("balanced", {}), ("twemproxy", {"hash_tag": "{}"}), ("ketama", {})]
)
def test_keys_go_where_the_ring_says(php, servers, client, scheme, options):
    names = [server.name for server in servers]
    ring = Ring(dict(zip(names, [1, 2, 3], strict=True)), scheme, **options)
    statements = WRITE + "return array_map(fn ($key) => $client->get($key), $keys);"
    assert use(php, client, ring, names[::-1], statements) == KEYS
    assert stored(servers) == dict(zip(KEYS, ring.get_many(KEYS), strict=True))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_key_with_no_server_is_an_error(php, servers, client):
    names = [server.name for server in servers]
    ring = Ring(names, "ketama")
    if client == "Predis":
        assert "no node" in use(php, client, ring.with_down(names), names, WRITE)
    else:
        with pytest.raises(AssertionError, match=r"(?s)no node.*Fatal error"):
            use(php, client, ring.with_down(names), names, WRITE)
    assert not stored(servers)
    assert "node at index 2" in use(php, client, ring, names[:2], WRITE)


@pytest.mark.parametrize("client", CLIENTS)
def test_whether_a_prefix_is_hashed(php, servers, client):
    names = [server.name for server in servers]
    ring, prefixed = Ring(names, "ketama"), [f"app:{key}" for key in KEYS]
    prefix, hashed = {
        "Predis": ("$client->getProfile()->setProcessor(new Prefix('app:'));", prefixed),
        "RedisArray": ("$client->setOption(\\Redis::OPT_PREFIX, 'app:');", KEYS),
    }[client]
    prefix = prefix.replace("Prefix(", r"\Predis\Command\Processor\KeyPrefixProcessor(")
    # Predis 1.1's prefixes use a form that PHP 8.2 deprecates.
    assert use(php, client, ring, names, f"error_reporting(~E_DEPRECATED);{prefix}{WRITE}") is None
    assert stored(servers) == dict(zip(prefixed, ring.get_many(hashed), strict=True))


def test_predis_sends_several_keys_only_to_one_node(php, servers):
    names = [server.name for server in servers]
    ring = Ring(names, "balanced", hash_tag="{}")
    together = "$client->mset(['{a}1' => 1, '{a}2' => 2]); return $client->mget('{a}1', '{a}2');"
    assert use(php, "Predis", ring, names, together) == ["1", "2"]
    assert "Cannot use 'MGET'" in use(php, "Predis", ring, names, "$client->mget($keys);")


def test_predis_can_name_remove_and_restore_a_connection(php, servers):
    ring = Ring(["a", "b", "c"], "ketama")
    hosts = [f"{server.name}?alias={alias}" for server, alias in zip(servers, ring, strict=True)]
    statements = """
        $cluster = $client->getConnection();
        $alias = fn ($key) => $cluster->getConnectionByKey($key)->getParameters()->alias;
        $cluster->remove($removed = $cluster->getConnectionById('a'));
        $without = array_map($alias, $keys);
        $cluster->add($removed);
        return [$without, array_map($alias, $keys)];"""
    expected = [ring.with_removed(["a"]).get_many(KEYS), ring.get_many(KEYS)]
    assert use(php, "Predis", ring, hosts, statements) == expected
    assert "`alias`" in use(php, "Predis", ring, [servers[0].name], "$client->get('k');")


@pytest.mark.parametrize("page", ["docs/php.md", "README.md"])
def test_the_page_shows_what_its_examples_print(
    page, php, servers, memcached_pool, tmp_path, monkeypatch
):
    source = "".join(blocks(page, "php"))
    for number, server in enumerate(servers, 1):
        source = source.replace(f"10.0.0.{number}:6379", server.name)
    for number, server in enumerate(memcached_pool, 1):
        source = source.replace(f"10.0.1.{number}:11211", server.name)
        source = source.replace(f"'10.0.1.{number}', 11211", f"'{server.host}', {server.port}")
    assert not re.search(r"\d:6379|10\.0\.1\.", source)
    script = tmp_path / "page.php"
    script.write_text(f"<?php require 'Predis/autoload.php';\n{source}")
    monkeypatch.setenv("ANYRING", str(ROOT))
    assert php.run([script]).splitlines() == re.findall(r"// prints (.*)", source)
