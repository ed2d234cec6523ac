"""Values that are small when stored and huge when read, and codecs that run out of memory."""

import json
import os
import subprocess
import sys

import pytest

from anyring.clients.sessions import PhpSessions
from anyring.clients.values import PhpMemcached, PhpRedis, UnreadableValueError
from pages import ROOT
from php_data.programs import HERE, Node, Php, Site
from servers import program

FORMATS = [
    ("PhpMemcache", {}),
    ("PhpMemcached", {"serializer": "igbinary"}),
    ("PhpRedis", {"serializer": "msgpack", "compression": "lzf"}),
    ("PhpRedis", {"serializer": "json", "compression": "lz4"}),
    ("PhpRedis", {"serializer": "php", "compression": "zstd"}),
]
# Otherwise glibc keeps what was freed, and the cap is met less often.
ENVIRONMENT = os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072"}
READ = """new values.PhpMemcached(data[2])
    .deserialize('key', Buffer.from(data[0], 'hex'), data[1]).length"""


def compressed(php, plain):
    """As the class `Memcached` stores it."""
    return bytes.fromhex(php.run(f"bin2hex(pack('V', strlen($s = {plain})) . gzcompress($s))"))


@pytest.mark.parametrize(
    ("plain", "flags"),
    [
        ("msgpack_pack(array_fill(0, 6_000_000, []))", 55),
        ("'[' . str_repeat('[],', 20_000_000) . '[]]'", 54),
        ("igbinary_serialize(array_fill(0, 3_000_000, null))", 53),
    ],
)
def test_a_small_value_of_millions_of_entries_is_refused(start, plain, flags):
    data = compressed(start(Php({"memory_limit": -1})), plain)
    with pytest.raises(UnreadableValueError, match="max_entries, 2000000"):
        PhpMemcached().deserialize("key", data, flags)
    with pytest.raises(RuntimeError, match="maxEntries, which is 2000000"):
        start(Node()).run(READ, [data.hex(), flags, {}])


def test_the_limit_counts_every_entry_and_can_be_raised(start):
    php, node = start(Php({"memory_limit": -1})), start(Node())
    # igbinary stores the inner array once.
    for serializer, flags in [
        ("serialize", 52),
        ("igbinary_serialize", 53),
        ("json_encode", 54),
        ("msgpack_pack", 55),
    ]:
        data = compressed(php, f"{serializer}(array_fill(0, 10, range(1, 9)))")
        assert len(PhpMemcached(max_entries=100).deserialize("key", data, flags)) == 10
        with pytest.raises(UnreadableValueError, match="max_entries, 99"):
            PhpMemcached(max_entries=99).deserialize("key", data, flags)
    data = compressed(php, "msgpack_pack(array_fill(0, 2_000_001, 0))")
    assert len(PhpMemcached(max_entries=3_000_000).deserialize("key", data, 55)) == 2_000_001
    assert node.run(READ, [data.hex(), 55, {"maxEntries": 3_000_000}]) == 2_000_001


def test_sessions_have_the_limit_too(start):
    site = Site(start, "redis", (1,))
    site.php().store({"id": {"cart": [1, 2, 3]}})
    assert start(PhpSessions("redis", site.path, {"anyring.max_entries": 4})).get("id")
    with pytest.raises(UnreadableValueError, match=r"max_entries, 3$"):
        start(PhpSessions("redis", site.path, {"anyring.max_entries": 3})).get("id")


@pytest.mark.parametrize("value", ["rows", "keys", "objects", "text"])
@pytest.mark.parametrize(("name", "options"), FORMATS)
def test_python_outlives_any_cap(name, options, value):
    command = [sys.executable, HERE / "capped.py", name, json.dumps(options), value, "256"]
    for *refusals, last in json.loads(subprocess.check_output(command, env=ENVIRONMENT)):
        assert set(refusals) == {3} and last == 0


@pytest.mark.parametrize(("name", "options"), FORMATS)
def test_node_outlives_any_cap(name, options):
    command = [program("node"), "--expose-gc", HERE / "capped.js", name, json.dumps(options)]
    for *refusals, last in json.loads(subprocess.check_output(command, env=ENVIRONMENT)):
        assert set(refusals) == {"refused"} and last == "succeeded"


@pytest.mark.parametrize(
    "row", [[], [1.0], {"a": "b"}, {5: b"\xff"}, "some text of a middling length"], ids=str
)
def test_node_outlives_a_small_heap(tmp_path, row):
    (path := tmp_path / "value").write_bytes(PhpRedis("php").serialize("key", [row] * 300_000)[0])
    source = """try {
        const php = new (require('anyring/values').PhpRedis)({ serializer: 'php' });
        php.serialize('key', php.deserialize('key', fs.readFileSync(process.argv[1])));
        console.log('succeeded');
    } catch (error) { console.log(/not enough memory/.test(error) ? 'refused' : error) }"""
    endings = []
    for megabytes in range(16, 600, 16):
        command = [program("node"), f"--max-old-space-size={megabytes}", "-e", source, path]
        endings.append(subprocess.check_output(command, cwd=ROOT, text=True).strip())
        if endings[-1] != "refused":
            break
    assert endings[0] == "refused" and endings[-1] == "succeeded"
