"""Back-references around `Serializable`s. What we read is what PHP reads, or is refused."""

import json
import subprocess

import pytest

from anyring.clients.values import (
    PhpCustom,
    PhpMemcached,
    PhpObject,
    PhpRedis,
    UnreadableValueError,
)
from php_data.programs import HERE, Php
from servers import program

PHP = PhpRedis("php")
COUNTABLE = ["Plain", "Pairs", "OldArrayObject", "OldSplObjectStorage", "OldSplQueue", "Counter"]
OPAQUE = [
    "Marked",
    "Base64",
    "Hex",
    "Escaped",
    "Deflated",
    "Reversed",
    "Rotated",
    "InJson",
    "Twice",
    "TwiceBase64",
    "Word",
]
EDITS = {
    "count": lambda root: root.update(count=1),
    "append": lambda root: root.update(last=[1, 2]),
    "grow": lambda root: root.update(count=[1, 2]),
    "shift": lambda root: root.update(count=[1, 2], b=0),
    "swap": lambda root: root.update(a=root["b"], b=root["a"]),
}
USERS = """['t' => {}, 'owner' => $ann = (object) ['name' => 'ann'], 'role' => 'guest',
    'other' => (object) ['name' => 'bob'], 'user' => $ann]"""


@pytest.fixture(scope="module")
def php():
    with Php({"error_reporting": 0}) as php:
        php.run("require $data", str(HERE / "graphs.php"))
        yield php


def made(php, source, serializer="serialize"):
    return bytes.fromhex(php.run(f"bin2hex({serializer}({source}))"))


def outline(value, met):
    if isinstance(value, PhpObject | PhpCustom):
        for rank, each in enumerate(met):
            if each is value:
                return {"same": rank}
        met.append(value)
        return value.class_name if isinstance(value, PhpCustom) else outline(value.members, met)
    if isinstance(value, dict | list):
        return [
            outline(each, met) for each in (value.values() if isinstance(value, dict) else value)
        ]
    return value


def outcome(data):
    """What was read, and what each edit wrote. What was refused is left out."""
    try:
        read, written = outline(PHP.deserialize("key", data), []), {}
    except UnreadableValueError as error:
        assert "Serializable" in str(error)
        return None
    for name, edit in EDITS.items():
        edit(root := PHP.deserialize("key", data))
        try:
            written[name] = PHP.serialize("key", root)[0].hex()
        except ValueError as error:
            assert "Serializable" in str(error)
    return [read, written]


@pytest.mark.parametrize(
    "classes",
    [
        *([name] for name in COUNTABLE + OPAQUE),
        COUNTABLE,
        COUNTABLE + OPAQUE,
        ["Rotated", "Reversed", "TwiceBase64"],
    ],
    ids="+".join,
)
def test_graphs(php, classes):
    graphs = list(
        filter(
            None, php.run("array_map(fn ($seed) => graph($data, $seed), range(1, 400))", classes)
        )
    )
    outcomes = [outcome(bytes.fromhex(data)) for data, _ in graphs]
    command, inputs = (
        [program("node"), HERE / "graphs.js"],
        json.dumps([data for data, _ in graphs]),
    )
    assert json.loads(subprocess.check_output(command, input=inputs, text=True)) == outcomes
    edits = []
    for (data, expected), ours in zip(graphs, outcomes, strict=True):
        if ours:
            assert ours[0] == expected, bytes.fromhex(data)
            assert {"count", "append"} <= set(ours[1]), bytes.fromhex(data)
            edits += [[data, *each] for each in ours[1].items()]
    verdicts = php.run("array_map(fn ($each) => agrees(...$each), $data)", edits)
    assert [edit for edit, agrees in zip(edits, verdicts, strict=True) if not agrees][:1] == []
    share = sum(map(bool, outcomes)) / len(graphs)
    assert len(graphs) > 50 and share > (0.7 if set(classes) <= set(COUNTABLE) else 0.3)


@pytest.mark.parametrize("name", ["Marked", "Base64", "Twice"])
def test_one_user_is_never_read_as_another(php, name):
    with pytest.raises(UnreadableValueError, match=f'after a Serializable "{name}"'):
        PHP.deserialize("key", made(php, USERS.format(f"new {name}([1, 2])")))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ArrayObject", "new ArrayObject([1, 'a;b', str_repeat('x', 40)])"),
        (
            "SplQueue",
            "[$queue = new SplQueue(), $queue[] = 'a;b'][0]",
        ),
        (
            "SplObjectStorage",
            "[$all = new SplObjectStorage(), $all[new stdClass()] = 1][0]",
        ),
    ],
)
def test_the_old_forms_of_phps_own_classes_are_counted(php, name, content):
    data = made(php, USERS.format(f"new Old{name}({content})"))
    data = data.replace(f'{len(name) + 3}:"Old{name}'.encode(), f'{len(name)}:"{name}'.encode())
    value = PHP.deserialize("key", data)
    assert value["user"] is value["owner"] and value["t"].class_name == name
    check = """[($v = unserialize(hex2bin($data)))['t']::class,
        $v['user'] === $v['owner'], $v['user']->name]"""
    assert php.run(check, PHP.serialize("key", {"first": 1} | value)[0].hex()) == [
        name,
        True,
        "ann",
    ]


def test_a_link_that_cannot_be_numbered_is_not_written():
    ann, hidden = PhpObject("stdClass"), PhpCustom("Base64", "YToyOntpOjA7aToxO2k6MTtpOjI7fQ==")
    assert PHP.serialize("key", [ann, hidden, ann])[0].endswith(b"r:2;}")
    with pytest.raises(ValueError, match="no telling which"):
        PHP.serialize("key", [hidden, ann, ann])


@pytest.mark.parametrize("name", ["Plain", "Base64"])
def test_links_inside_keep_to_the_serializer_that_numbered_them(php, name):
    source, values = f"[new {name}([$o = new stdClass(), $o])]", PhpMemcached(serializer="igbinary")
    from_igbinary = values.deserialize("key", made(php, source, "igbinary_serialize"), 5)
    check = "($v = igbinary_unserialize(hex2bin($data))[1]->content)[0] === $v[1]"
    assert php.run(check, values.serialize("key", [0, *from_igbinary])[0].hex())
    for format, value in [
        (PHP, from_igbinary),
        (values, PHP.deserialize("key", made(php, source))),
    ]:
        with pytest.raises(ValueError, match="serializer that it was read in"):
            format.serialize("key", value)
