"""Values cross between PHP and Python whole, or fail with their cause."""

import contextlib
import pickle
import random
import zlib

import pytest
from pymemcache import Client as RawClient
from pymemcache import serde

from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from anyring.clients.values import PhpMemcache, PhpMemcached, PhpObject, UnreadableValueError
from php_site import COMPRESSIONS, SERIALIZERS, PhpSite, Serialized
from python_clients.adapters import KEYS, Pymemcache, django_cache, weights_of
from servers import Memcached

WORDS = random.Random(4).choices([f"wört{number}" for number in range(3000)], k=30_000)
VALUES = {
    "text": "Zoë\r\nEND\r\n",
    "empty": "",
    "digits": "42",
    "zero": 0,
    "integer": 42,
    "least": -(2**63),
    "greatest": 2**63 - 1,
    "float": -0.125,
    "whole-float": 2.0,
    "large-float": 1e300,
    "infinity": float("-inf"),
    "nan": float("nan"),
    "true": True,
    "false": False,
    "null": None,
    "list": [1, "two", 0.1 + 0.2, None, True, [], float("inf"), float("nan")],
    "dict": {"name": 'Zo";ë', 7: {"tags": ["a", "b"]}},
    "unordered": {1: "b", 0: "a"},
    "long": " ".join(WORDS[:3000]),
    # From 64 KiB FastLZ writes its second format.
    "longer": " ".join(WORDS),
    "long-list": WORDS[:3000],
    "over-a-megabyte": "ab" * 1_000_000,
}
BINARY = bytes(range(256))


def spelled(values):
    """Unlike ==, this tells 1 from True and 1.0, minds order, and takes NaN for itself."""
    return {key: repr(value) for key, value in values.items()}


@pytest.fixture
def server(start):
    return start(Memcached())


@pytest.fixture
def raw(server):
    client = RawClient(server.name, default_noreply=False)
    yield client
    client.close()


def test_every_type_survives_both_ways(site, client, memcached_pool):
    site.store(VALUES)
    assert spelled(client.get_many(VALUES)) == spelled(VALUES)
    assert spelled({key: client.get(key) for key in VALUES}) == spelled(VALUES)
    for server in memcached_pool:
        server.flush()
    assert client.set_many(VALUES) == []
    assert spelled(site.fetch(VALUES)) == spelled(VALUES)


def test_binary_strings_survive_both_ways(site, client, adapter):
    site.store({"in": BINARY, "nested": {BINARY: [BINARY]}})
    client.set_many({"out": BINARY, "copy": client.get("in"), "copy2": client.get("nested")})
    assert site.fetch(["out", "copy", "copy2"]) == {
        "out": BINARY,
        "copy": BINARY,
        "copy2": {BINARY: [BINARY]},
    }
    as_bytes = {"php-memcache": PhpMemcache, "php-memcached": PhpMemcached}[site.extension]
    reader = adapter(site.weights, scheme=site.scheme, values=as_bytes(text=False))
    assert reader.get_many(["in", "nested"]) == {"in": BINARY, "nested": {BINARY: [BINARY]}}


@pytest.mark.parametrize(
    "options",
    [
        {"OPT_COMPRESSION_TYPE": COMPRESSIONS["zlib"]},
        *({"OPT_SERIALIZER": code} for code in SERIALIZERS.values()),
    ],
)
def test_other_php_memcached_settings(adapter, server, options):
    values = {key: VALUES[key] for key in ("long", "long-list")} | {"dict": {"a": [1, 2.5, None]}}
    PhpSite("php-memcached", {server.name: 1}, options=options).store(values)
    client = adapter([server.name], scheme="libmemcached", values="php-memcached")
    assert client.get_many(values) == values


@pytest.mark.parametrize("make", [HashClient, Client])
def test_counters_and_appends(site, make):
    client = make(site.weights, scheme=site.scheme, values=site.extension)
    site.store({"count": 100, "log": "b"})
    assert client.decr("count", 91) == 9
    client.append("log", "c" * 30_000, noreply=False)
    client.prepend("log", "ä", noreply=False)
    expected = {"count": 9, "log": "äb" + "c" * 30_000}
    assert site.fetch(expected) == client.get_multi(expected) == expected
    with pytest.raises(TypeError, match="only a str or bytes"):
        client.append("log", [1])
    client.disconnect_all()


def test_objects_and_references_are_read_beside_other_values(site, client):
    stored = {"object": b'a:1:{i:0;O:8:"stdClass":0:{}}', "reference": b"a:2:{i:0;i:5;i:1;R:2;}"}
    site.store({"plain": 1} | {key: Serialized(text) for key, text in stored.items()})
    expected = {"plain": 1, "object": [PhpObject("stdClass")], "reference": [5, 5]}
    assert client.get_many(expected) == expected


def test_an_error_leaves_no_reply_for_the_next_call(site, client):
    values = {key: key for key in KEYS[:200]}
    site.store(values)
    with contextlib.closing(RawClient(site.locate(["bad"])[0], default_noreply=False)) as raw:
        raw.set("bad", b"no such flags", flags=9999)
    with pytest.raises(UnreadableValueError):
        client.get_many(["bad", *values])
    assert {key: client.get(key) for key in values} == values
    with pytest.raises(TypeError):
        client.set_many({**values, "bad": object()})
    assert {key: client.get(key) for key in values} == values
    assert not client.client.ring.down


def test_the_other_extensions_values_are_never_misread(adapter, site):
    other = "php-memcached" if site.extension == "php-memcache" else "php-memcache"
    client = adapter(site.weights, scheme=site.scheme, values=other)
    site.store(VALUES)
    for key in VALUES.keys() - {"text", "empty", "digits"}:
        with pytest.raises(UnreadableValueError, match=other):
            client.get(key)


@pytest.fixture
def no_unpickling(monkeypatch):
    calls = []

    def unpickler(file):
        calls.append(file.getvalue())

    monkeypatch.setattr(pickle, "Unpickler", unpickler)
    yield unpickler
    assert calls == []


def test_a_php_integer_is_not_a_pickle(adapter, server, raw, no_unpickling):
    PhpSite("php-memcached", {server.name: 1}).store({"answer": 42})
    assert raw.raw_command("get answer", "END\r\n") == b"VALUE answer 1 2\r\n42\r\n"
    client = adapter([server.name], scheme="libmemcached", values="php-memcached")
    assert repr(client.get("answer")) == "42"


@pytest.mark.parametrize("kind", ["memcache", "django", "serde", "compressed", "deserializer"])
def test_without_values_nothing_of_phps_is_unpickled(site, no_unpickling, kind):
    site.store(VALUES)
    pool = {"servers": site.weights, "scheme": site.scheme}
    client = {
        "memcache": lambda: Client(**pool, unpickler=no_unpickling),
        "django": lambda: (
            django_cache(
                site.weights,
                {"scheme": site.scheme},
                KEY_FUNCTION="anyring.clients.django.plain_key",
            )._cache
        ),
        "serde": lambda: HashClient(**pool, serde=serde.pickle_serde),
        "compressed": lambda: HashClient(**pool, serde=serde.compressed_serde),
        "deserializer": lambda: HashClient(**pool, deserializer=serde.python_memcache_deserializer),
    }[kind]()
    assert client.get("digits") == b"42"
    # php-memcached stores 2.0 just as Python stores 2.
    for key in VALUES.keys() - {"text", "empty", "digits", "whole-float"}:
        with pytest.raises(UnreadableValueError, match='pass values="php-memcache"'):
            client.get(key)
    client.disconnect_all()


def test_without_a_serde_compressed_bytes_are_not_passed_off_as_the_value(site):
    site.store({"short": "text", "long": VALUES["longer"]})
    client = Pymemcache(site.weights, scheme=site.scheme)
    assert client.get("short") == b"text"
    with pytest.raises(UnreadableValueError, match="pass values="):
        client.get("long")
    client.close()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pythons_own_values_still_work(memcached_pool, protocol):
    values = {"set": {1}, "text": "é", "bytes": BINARY, "int": -(2**70), "long": WORDS[:500]}
    pool = {"servers": weights_of(memcached_pool), "scheme": "ketama"}
    writer, reader = (
        Client(**pool, pickleProtocol=protocol),
        HashClient(**pool, serde=serde.compressed_serde),
    )
    assert writer.set_multi(values, min_compress_len=400) == []
    assert writer.get_multi(values) == reader.get_many(values) == values
    writer.disconnect_all()
    reader.close()


@pytest.mark.parametrize(("values", "flags"), [("php-memcache", 2), (None, 8)])
def test_the_limit_is_on_by_default(server, raw, values, flags):
    raw.set("bomb", zlib.compress(bytes((64 << 20) + 1), 1), flags=flags)
    client = Client([server.name], scheme="php-memcache", values=values)
    with pytest.raises(UnreadableValueError, match="max_size"):
        client.get("bomb")
    client.disconnect_all()
