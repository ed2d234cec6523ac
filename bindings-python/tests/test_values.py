"""PHP's values, with no server. tests/live has real PHP read what is written."""

import collections
import copy
import dataclasses
import enum
import json
import pickle
import types
import zlib

import pytest

import php_records
from anyring._anyring import Codec
from anyring.clients.values import (
    PhpCustom,
    PhpEnum,
    PhpMemcache,
    PhpMemcached,
    PhpObject,
    PhpRedis,
    UnreadableValueError,
)
from php_records import scalar

PHP = PhpRedis("php")
WRITERS = {each.name: each for each in (PhpMemcache, PhpMemcached, PhpRedis)}


def read(data):
    return PHP.deserialize("key", data)


def written(value):
    return PHP.serialize("key", value)[0]


def notation(value, around=()):
    if id(value) in around:
        return {"$cycle": around[::-1].index(id(value)) + 1}
    around = (*around, id(value))
    match value:
        case list():
            return [notation(item, around) for item in value]
        case dict():
            entries = [[scalar(key), notation(item, around)] for key, item in value.items()]
            return {"$map": entries} if entries else []
        case PhpObject(name, members):
            entries = [[scalar(key), notation(item, around)] for key, item in members.items()]
            return {"$object": name, "members": entries}
        case PhpEnum(name, case):
            return {"$enum": name, "case": case}
        case PhpCustom(name, data):
            return {"$custom": name, "data": scalar(data)}
    return scalar(value)


@pytest.mark.parametrize("text", [True, False])
def test_every_record_is_read_and_survives_being_written(text):
    for record in php_records.records():
        if record.writer == "session":
            codec = Codec("session", list(record.options.items()), text)
        else:
            codec = WRITERS[record.writer](**record.options, text=text)._codec
        if record.expected is php_records.MALFORMED:
            with pytest.raises(UnreadableValueError):
                codec.decode(record.data, record.flags or 0)
            continue
        value = codec.decode(record.data, record.flags or 0)
        assert json.dumps(notation(value)) == record.expected, record.title
        again = codec.decode(*codec.encode(value))
        assert json.dumps(notation(again)) == record.expected, record.title


def test_serialize_is_written_back_byte_for_byte_even_from_a_copy():
    records = [each for each in php_records.records() if each.flags == 4]
    assert len(records) > 30
    # PHP spells an exponent in its own way, and reads ours.
    for record in (each for each in records if b"E+" not in each.data):
        value = read(record.data)
        assert written(value) == written(copy.deepcopy(value)) == record.data, record.title
        assert notation(pickle.loads(pickle.dumps(value))) == notation(value), record.title


def test_members_answer_to_their_plain_names():
    data = b'O:1:"B":3:{s:5:"\0A\0id";i:1;s:5:"\0B\0id";i:2;s:7:"\0*\0role";s:1:"r";}'
    user = read(data)
    assert (user.class_name, user.id, user["role"], user.members["\0A\0id"]) == ("B", 2, "r", 1)
    assert "id" in user.members and user.members.get("role") == "r" and "ole" not in user
    with pytest.raises(KeyError):
        user.members["absent"]
    with pytest.raises(AttributeError, match="absent"):
        _ = user.absent
    user.id += 1
    user.members.update(role="w")
    assert written(user) == data.replace(b"i:2", b"i:3").replace(b'"r"', b'"w"')


def test_records_can_be_made():
    value = [PhpObject("ArrayObject", {0: 0}), PhpEnum("Suit", "Hearts"), PhpCustom("Old", b"\xff")]
    assert written(value) == (
        b'a:3:{i:0;O:11:"ArrayObject":1:{i:0;i:0;}i:1;E:11:"Suit:Hearts";i:2;C:3:"Old":1:{\xff}}'
    )


def test_an_array_that_igbinary_stored_once_can_be_changed_in_one_place():
    # ['tags' => [], 'roles' => []]
    value = PhpMemcached().deserialize("key", b"\0\0\0\2\x14\2\x11\4tags\x14\0\x11\5roles\1\1", 5)
    value["roles"].append("admin")
    assert value == {"tags": [], "roles": ["admin"]}


def test_a_list_in_two_places_is_two_arrays_unless_php_had_a_reference():
    row = [1]
    assert written([row, row]) == b"a:2:{i:0;a:1:{i:0;i:1;}i:1;a:1:{i:0;i:1;}}"
    shared = read(b"a:2:{i:0;a:0:{}i:1;R:2;}")
    shared[0].append(1)
    assert written(shared) == b"a:2:{i:0;a:1:{i:0;i:1;}i:1;R:2;}"
    scalars = read(b"a:3:{i:0;i:5;i:1;R:2;i:2;R:2;}")
    scalars[0] = 6
    assert written(scalars) == b"a:3:{i:0;i:6;i:1;i:5;i:2;R:3;}"
    row.append(row)
    assert written([row]) == b"a:1:{i:0;a:2:{i:0;i:1;i:1;R:2;}}"


def test_a_small_input_cannot_blow_up():
    data = b"a:2:{i:0;" * 99 + b"a:0:{}" + b"".join(b"i:1;R:%d;}" % n for n in range(100, 1, -1))
    value = read(data)
    assert value[0] is value[1] and written(value) == data
    long = b"\0\0\0\2\x15\xff\xff\6\0\x13\0\x10\0\0" + bytes(1 << 20)
    strings = PhpRedis("igbinary").deserialize("key", long + b"\6\0\x0e\0" * 0xFFFE)
    assert strings == {0: "\0" * (1 << 20)}
    doubled = []
    for _ in range(99):
        doubled = [doubled, doubled]
    with pytest.raises(ValueError, match="too often"):
        written(doubled)


def test_depth_is_limited_as_in_php():
    data = b"a:1:{i:0;" * 4096 + b"N;" + b"}" * 4096
    assert written(read(data)) == data
    with pytest.raises(ValueError, match="4096"):
        written([read(data)])
    with pytest.raises(UnreadableValueError, match="4096"):
        read(b"a:1:{i:0;" + data + b"}")


def sized(size, data):
    return size.to_bytes(4, "little") + data


BOMB = zlib.compress(bytes(20 << 20))


@pytest.mark.parametrize(
    ("values", "data", "flags", "cause"),
    [
        (PhpMemcache, BOMB, 2, "max_size, 100000 bytes"),
        (PhpMemcached, sized(20 << 20, BOMB), 48, "max_size, 100000 bytes"),
        (PhpMemcached, sized(100, BOMB), 48, "max_size, 100000 bytes"),
        (PhpMemcached, sized(2**32 - 1, b"\0a"), 80, "max_size, 100000 bytes"),
        (PhpMemcache, zlib.compress(b"abc")[:-1], 2, "cut short"),
        (PhpMemcache, zlib.compress(b"abc") + b"d", 2, "appended to"),
        (PhpMemcache, b"i:1;i:2;", 1, "bytes after"),
        (PhpMemcache, b's:99999999999999999999:"";', 1, "serialize"),
        (PhpMemcache, b"", 1, "serialize"),
        (PhpMemcached, b"4_2", 1, "not the integer"),
        (PhpMemcached, b"yes", 3, "not the boolean"),
        (PhpMemcached, b"text", 16, "another client"),
        (PhpMemcached, b"", 80, "size that it states"),
        (PhpMemcached, sized(4, zlib.compress(b"abc")), 48, "size that it states"),
        (PhpMemcached, sized(3, b"abc"), 0x90, "zstd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_values_are_refused(values, data, flags, cause):
    with pytest.raises(UnreadableValueError, match=f"'key'.*{cause}"):
        values(max_size=100_000).deserialize("key", data, flags)


def test_an_applications_own_flags_are_ignored():
    assert PhpMemcache().deserialize("key", b"7", 5 << 16 | 768) == 7
    assert PhpMemcached().deserialize("key", b"7", 5 << 16 | 1) == 7


@pytest.mark.parametrize(
    ("values", "value", "error", "cause"),
    [
        (PHP, 2**63, ValueError, "64 bits"),
        (PHP, [-(2**63) - 1], ValueError, "64 bits"),
        (PHP, {1, 2}, TypeError, "like a set"),
        (PHP, {1.5: "a"}, TypeError, "key must be"),
        (PHP, {True: "a"}, TypeError, "key must be"),
        (PHP, {7: "a", "7": "b"}, ValueError, "one key to PHP"),
        (PHP, dict.fromkeys([*map(str, range(99)), "a", b"a"]), ValueError, "one key to PHP"),
        (PHP, PhpObject('A":0:{}'), ValueError, "not a name"),
        (PhpRedis(), [1], ValueError, "needs a `serializer`"),
        (PhpRedis("json"), [b"\xff"], ValueError, "not UTF-8"),
        (PhpRedis("json"), [float("inf")], ValueError, "JSON cannot hold"),
        (PhpRedis("json"), PhpObject("User"), ValueError, "JSON cannot hold"),
    ],
)
def test_what_php_would_not_get_back_is_refused(values, value, error, cause):
    with pytest.raises(error, match=cause):
        values.serialize("key", value)


def test_subclasses_are_stored_as_their_plain_value():
    level = enum.Enum("Level", {"HIGH": 3}, type=int).HIGH
    assert written((level, bytearray(b"a"))) == b'a:2:{i:0;i:3;i:1;s:1:"a";}'
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    assert written(ordered) == written(types.MappingProxyType({"b": 2, "a": 1}))


def test_settings_are_checked_and_can_be_copied():
    with pytest.raises(ValueError, match="none, lzf, zstd, lz4"):
        PhpRedis(compression="gzip")
    with pytest.raises(ValueError, match="max_size"):
        PhpMemcache(max_size=-1)
    never = dataclasses.replace(PhpMemcached(), compress_threshold=0)
    assert pickle.loads(pickle.dumps(never)).serialize("key", "a" * 9999) == (b"a" * 9999, 0)


def test_keys_that_differ_in_one_byte_are_never_confused():
    values = PhpMemcached()
    keys = [
        f"{'a' * at}{odd}{'a' * rest}" for at in range(18) for rest in range(18) for odd in "aé\0"
    ]
    for key in keys * 2:
        assert values.deserialize("k", *values.serialize("k", {key: 1})) == {key: 1}
