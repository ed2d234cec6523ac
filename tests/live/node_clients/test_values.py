"""Values between PHP's extensions and the Node clients."""

import math
import random

import pytest

from node_clients.node_app import EXTENSIONS, LIBRARIES, NodeApp, NodeError, profiles, weighted
from php_site import COMPRESSIONS, SERIALIZERS, PhpSite
from servers import Memcached

# Each value in Python, which stands for PHP's, and in JavaScript.
BOTH_WAYS = [
    ("", "''"),
    ('Zoë\r\n"; 日本', "'Zoë\\r\\n\"; 日本'"),
    ("\ufeff42", "'\\ufeff42'"),
    (b"\x00\xff", "Buffer.of(0, 255)"),
    (0, "0"),
    (-42, "-42"),
    (2**53 + 1, "2n ** 53n + 1n"),
    (-(2**63), "-(2n ** 63n)"),
    (0.5, "0.5"),
    (-1.25e-7, "-1.25e-7"),
    (1e100, "1e100"),
    (math.inf, "Infinity"),
    (-math.inf, "-Infinity"),
    (math.nan, "NaN"),
    (True, "true"),
    (False, "false"),
    (None, "null"),
    ([], "[]"),
    ([1, "é", None, False, [0.1, 1e25, math.nan]], "[1, 'é', null, false, [0.1, 1e25, NaN]]"),
    ({"name": "Zoë", "id": 1234567890123456800}, "{ name: 'Zoë', id: 1234567890123456800n }"),
    ({"s": 'i:1;s:1:"x";d:2;'}, "{ s: 'i:1;s:1:\"x\";d:2;' }"),
    ({"__proto__": [1], "constructor": 2}, "{ ['__proto__']: [1], constructor: 2 }"),
    ({42: "a", 7: "b", "c": 1}, "new Map([[42, 'a'], [7, 'b'], ['c', 1]])"),
    ("long é " * 5000, "'long é '.repeat(5000)"),
    ("more than an item holds " * 10**5, "'more than an item holds '.repeat(1e5)"),
    (list(range(5000)), "[...Array(5000).keys()]"),
]
FROM_PHP = [
    (2.0, "2"),
    ([b"\xff", math.inf, -math.inf, -0.0], "[Buffer.of(255), Infinity, -Infinity, -0]"),
]


@pytest.fixture
def connect(memcached_pool, start):
    def site_and_app(extension, library="memjs", php=None, is_plain=False, **options):
        site = PhpSite(extension, weighted(memcached_pool), options=php or {})
        if not is_plain:
            options["values"] = extension
        return site, start(NodeApp(library, site.weights, site.scheme, **options))

    return site_and_app


@pytest.mark.parametrize(
    ("extension", "php"),
    [
        ("php-memcache", {}),
        *(("php-memcached", {"OPT_COMPRESSION_TYPE": code}) for code in COMPRESSIONS.values()),
    ],
)
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_type_survives_both_ways(connect, extension, php, library):
    site, app = connect(extension, library, php)
    site.store({f"php{at}": value for at, (value, _) in enumerate(BOTH_WAYS + FROM_PHP)})
    for at, (_, source) in enumerate(BOTH_WAYS + FROM_PHP):
        assert app.run(f"holds('php{at}', {source})") is True, source
    assert app.run("holds('absent', undefined)") is True

    for at, (value, source) in enumerate(BOTH_WAYS):
        # Read and written back too, which shows the order of a Map.
        app.run(f"set('node', {source}).then(async () => set('copy', await get('php{at}')))")
        # As text, which tells 1 from 1.0 and True, and finds NaN equal to itself.
        same = repr(site.fetch(["node", "copy"])) == repr({"node": value, "copy": value})
        assert same, source


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_float_keeps_every_digit_on_its_way_to_php(connect, extension):
    site, app = connect(extension)
    generator = random.Random(1)
    floats = {f"f{n}": generator.random() * 10.0 ** generator.randint(-300, 9) for n in range(200)}
    app.store(floats)
    assert site.fetch(floats) == floats


def test_fastlz_of_both_levels_is_read(connect, memcached_pool):
    """Level 2 starts at 64 KiB, and has longer and more distant copies."""
    site, app = connect("php-memcached")
    generator = random.Random(2)

    def text(size):
        lengths = [3, 9, 40, 264, 265, 600, 5000]
        pieces = [generator.randbytes(min(length, size // 40)).hex() for length in lengths * 2]
        pieces.append("-" * 900)
        return "".join(generator.choices(pieces, k=size // 20))[:size]

    values = {f"{size}/{n}": text(size) for size in (3000, 65535, 65536, 300_000) for n in range(8)}
    site.store(values)
    stored = [value for server in memcached_pool for value in server.items().values()]
    assert {0, 1} <= {value[4] >> 5 for value in stored if value[2] < 8}
    assert app.fetch(values) == values


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_counter_of_php_can_be_changed(connect, extension):
    site, app = connect(extension)
    site.store({"count": 10})
    app.run("call('decrement', 'count', 1, {})")
    assert app.fetch(["count"]) == site.fetch(["count"]) == {"count": 9}


@pytest.mark.parametrize("serializer", SERIALIZERS)
def test_every_serializer_is_read(connect, serializer):
    site, app = connect("php-memcached", php={"OPT_SERIALIZER": SERIALIZERS[serializer]})
    values = {"list": [1, 2], "long": ["text"] * 5000, "text": "plain", "map": {"a": [None, 0.5]}}
    site.store(values)
    assert app.fetch(values) == values


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_whole_float_is_still_one_when_its_neighbour_changes(connect, extension):
    site, app = connect(extension)
    site.store({"item": {"price": 10.0, "stock": 1}})
    app.run("get('item').then((item) => set('item', Object.assign(item, { stock: 2 })))")
    assert repr(site.fetch(["item"])) == repr({"item": {"price": 10.0, "stock": 2}})


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_what_expands_past_the_limit_is_named(connect, extension):
    site, app = connect(extension, maxDecompressedBytes=100_000)
    site.store({"key": "x" * 100_001, "fits": "x" * 100_000})
    with pytest.raises(NodeError, match=r"the key key: .*maxDecompressedBytes, which is 100000"):
        app.run("get('key')")
    assert app.run("holds('fits', 'x'.repeat(100000))") is True


@pytest.mark.parametrize(
    ("extension", "value"),
    [
        ("php-memcache", "long\r\n" * 5000),
        ("php-memcache", list(range(5000))),
        ("php-memcached", "long\r\n" * 5000),
        ("php-memcached", 0.5),
        ("php-memcached", -math.inf),
        ("php-memcached", "two\r\nlines"),
        ("php-memcached", "a\r\nEND\r\nb"),
        ("php-memcached", b"\xff"),
        ("php-memcached", "ab😀".encode()[:-1]),
    ],
    ids=["zlib", "zlib array", "fastlz", "fraction", "infinity", "CRLF", "END", "bytes", "cut"],
)
def test_memcached_gives_an_error_for_what_it_cannot_read(connect, extension, value):
    site, app = connect(extension, "memcached", is_plain=True)
    plain = profiles(50, "php")
    site.store(plain | {"key": value})
    for keys in ("key", [*plain, "key"], ["key", *plain]):
        with pytest.raises(NodeError, match=r"cannot read the key key: .*anyring/memjs"):
            app.run("get(data)", keys)
    assert app.fetch(plain) == plain


def test_memcached_reads_the_whole_of_a_long_listing(start):
    server = start(Memcached(arguments=["-o", "no_lru_maintainer"]))
    app = start(NodeApp("memcached", {server.name: 1}, "php-memcache"))
    app.store({f"key:{number:05}": "v" for number in range(5000)})
    count = "new Promise((done) => client.cachedump(data, 1, 0, (_, items) => done(items.length)))"
    assert app.run(count, server.name) == 5000


def test_memcached_still_reads_its_own_values(connect):
    _, app = connect("php-memcache", "memcached", is_plain=True)
    sources = ["''", "'VALUE a 2 1'", "'Zoë\\r\\n'", "-0.5", "{ x: [null] }", "Buffer.of(0, 255)"]
    sources += ["'END'", "'SERVER_ERROR x'", "'\\ufffd'", "'日'.repeat(300000)"]
    for source in sources:
        assert app.run(f"set('key', {source}).then(() => holds('key', {source}))") is True, source
