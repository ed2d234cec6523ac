"""Values cross between PHP and Python whole, or fail with their cause."""

import enum
import pickle
import random
import sys
import tracemalloc
import zlib

import fastlz
import pytest
from pymemcache import Client as RawClient
from pymemcache import serde

from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from anyring.clients.values import PhpMemcache, PhpMemcached, UnreadableValueError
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
    [{"OPT_COMPRESSION_TYPE": COMPRESSIONS["zlib"]}, {"OPT_SERIALIZER": SERIALIZERS["json"]}],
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


@pytest.mark.parametrize("serializer", ["igbinary", "msgpack"])
@pytest.mark.parametrize("value", [[1, 2], WORDS[:3000]], ids=["short", "compressed"])
def test_an_unknown_serializer_is_named_with_its_setting(adapter, server, serializer, value):
    options = {"OPT_SERIALIZER": SERIALIZERS[serializer]}
    PhpSite("php-memcached", {server.name: 1}, options=options).store({"list": value})
    client = adapter([server.name], scheme="libmemcached", values="php-memcached")
    with pytest.raises(UnreadableValueError, match=rf"'list'.*{serializer}.*memcached\.serializer"):
        client.get("list")


def test_objects_and_references_are_named(site, client):
    stored = {"object": b'a:1:{i:0;O:8:"stdClass":0:{}}', "reference": b"a:2:{i:0;i:5;i:1;R:2;}"}
    site.store({key: Serialized(text) for key, text in stored.items()})
    with pytest.raises(UnreadableValueError, match=r"an object.*stdClass"):
        client.get("object")
    with pytest.raises(UnreadableValueError, match="a reference"):
        client.get("reference")


def test_an_error_leaves_no_reply_for_the_next_call(site, client):
    values = {key: key for key in KEYS[:200]}
    site.store({"bad": Serialized(b'O:8:"stdClass":0:{}'), **values})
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


def sized(size, data):
    return size.to_bytes(4, "little") + data


BOMB = zlib.compress(bytes(20 << 20))


@pytest.mark.parametrize(
    ("values", "data", "flags"),
    [
        (PhpMemcache, BOMB, 2),
        (PhpMemcached, sized(20 << 20, BOMB), 48),
        (PhpMemcached, sized(100, BOMB), 48),
        (PhpMemcached, sized(2**32 - 1, b"\0a"), 80),
    ],
    ids=["zlib", "stated", "understated", "fastlz"],
)
def test_decompression_stops_at_the_limit(values, data, flags):
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableValueError, match="max_size, 100000 bytes"):
            values(max_size=100_000).deserialize("key", data, flags)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("values", "flags"), [("php-memcache", 2), (None, 8)])
def test_the_limit_is_on_by_default(server, raw, values, flags):
    raw.set("bomb", zlib.compress(bytes((64 << 20) + 1), 1), flags=flags)
    client = Client([server.name], scheme="php-memcache", values=values)
    with pytest.raises(UnreadableValueError, match="max_size"):
        client.get("bomb")
    client.disconnect_all()


@pytest.mark.parametrize(
    ("values", "data", "flags", "cause"),
    [
        (PhpMemcache, zlib.compress(b"abc")[:-1], 2, "cut short"),
        (PhpMemcache, zlib.compress(b"abc") + b"d", 2, "appended to"),
        (PhpMemcache, b"i:1;i:2;", 1, "bytes after"),
        (PhpMemcache, b"a:1:{i:0;" * 5000, 1, "recursion"),
        (PhpMemcache, b's:99999999999999999999:"";', 1, "serialize"),
        (PhpMemcache, b"a:1:{a:0:{}i:1;}", 1, "serialize"),
        (PhpMemcache, b"", 1, "serialize"),
        (PhpMemcached, b"4_2", 1, "not the integer"),
        (PhpMemcached, b"yes", 3, "not the boolean"),
        (PhpMemcached, b"text", 16, "another client"),
        (PhpMemcached, b"", 80, "size that it states"),
        (PhpMemcached, sized(4, zlib.compress(b"abc")), 48, "size that it states"),
        (PhpMemcached, sized(3, b"abc"), 0x90, r"zstd.*memcached\.compression_type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_values_are_refused(values, data, flags, cause):
    with pytest.raises(UnreadableValueError, match=cause):
        values().deserialize("key", data, flags)


def test_corrupt_fastlz_is_refused_or_stays_within_its_stated_size():
    draw = random.Random(1)
    plain = VALUES["long"].encode()[:2000]
    refused = 0
    for _ in range(3000):
        data = bytearray(fastlz.compress(plain, draw.choice([1, 2]))[0])
        data[draw.randrange(len(data))] = draw.randrange(256)
        data = sized(len(plain), data[: draw.choice([None, draw.randrange(len(data))])])
        try:
            assert len(PhpMemcached(text=False).deserialize("key", data, 80)) == len(plain)
        except UnreadableValueError:
            refused += 1
    assert refused > 1500


def test_an_applications_own_flags_are_ignored():
    assert PhpMemcache().deserialize("key", b"7", 5 << 16 | 768) == 7
    assert PhpMemcached().deserialize("key", b"7", 5 << 16 | 1) == 7


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        (2**63, ValueError, "64 bits"),
        ([-(2**63) - 1], ValueError, "64 bits"),
        ({1, 2}, TypeError, "like a set"),
        ({1.5: "a"}, TypeError, "key must be"),
        ({True: "a"}, TypeError, "key must be"),
        ({7: "a", "7": "b"}, ValueError, "one key to PHP"),
    ],
)
def test_what_php_cannot_hold_is_refused(value, error, cause):
    with pytest.raises(error, match=cause):
        PhpMemcached().serialize("key", value)


def test_subclasses_are_stored_as_their_plain_value():
    level = enum.Enum("Level", {"HIGH": 3}, type=int).HIGH
    assert PhpMemcached().serialize("key", (level,)) == (b"a:1:{i:0;i:3;}", 4)


def test_a_missing_library_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastlz", None)
    monkeypatch.setitem(sys.modules, "phpserialize", None)
    with pytest.raises(ImportError, match=r"anyring\[php\].*memcached\.compression_type=zlib"):
        PhpMemcached().deserialize("key", sized(1, b"\0a"), 80)
    with pytest.raises(ImportError, match=r"anyring\[php\]"):
        PhpMemcached().serialize("key", [])
