import codecs
import json
import subprocess
import sys

import pytest

from anyring import Ring
from cli.command import COMMAND, KEYS, P5, lines, output, recorded, refusal, report, run

NODES = ",".join(P5)
WHERE = ["where", "--scheme", "libmemcached", "--nodes", NODES]
RING = Ring(P5, "libmemcached")


def test_keys_as_arguments():
    assert output(*WHERE, "user:0:profile") == "user:0:profile\t127.4.0.3:11211\n"


@pytest.mark.parametrize(
    "text",
    [
        lines(KEYS),
        lines(KEYS).replace("\n", "\r\n"),
        lines(KEYS).replace("\n", "\r"),
        lines(KEYS).replace("\n", "\n\n \n"),
        "\ufeff" + "\n".join(KEYS),
    ],
    ids=["clean", "CRLF", "CR", "blank lines", "BOM and no last newline"],
)
def test_a_file_and_a_pipe_give_the_answers_of_a_clean_list(text, tmp_path):
    path = tmp_path / "keys"
    path.write_bytes(text.encode())
    expected = lines(f"{key}\t{RING.get(key)}" for key in KEYS)
    assert output(*WHERE, "--keys", path) == expected
    assert output(*WHERE, stdin=text) == expected


def test_keys_are_bytes_and_are_not_trimmed():
    keys = [b"caf\xe9", b" padded ", b"tab\there", b"#hash", b"\x0b\x85", b"k" * 200_000]
    expected = [b"%b\t%b" % (key, RING.get(key).encode()) for key in keys]
    assert run(*WHERE, stdin=b"\n".join(keys)).stdout.splitlines() == expected
    assert run(*WHERE, *keys[:5]).stdout.splitlines() == expected[:5]
    assert report(*WHERE, keys[0], "") == [
        {"key": None, "key_hex": "636166e9", "node": RING.get(keys[0])},
        {"key": "", "node": RING.get("")},
    ]


def test_names_and_keys_cannot_split_a_row():
    nodes = json.dumps(["x\ny\t\x1b[2J"])
    where = ["where", "--scheme", "ketama", "--nodes", nodes]
    assert output(*where, "k", "l\nm") == "k\tx\\ny\\t\\x1b[2J\nl\\nm\tx\\ny\\t\\x1b[2J\n"
    assert report(*where, "l\nm") == [{"key": "l\nm", "node": "x\ny\t\x1b[2J"}]


def test_a_negative_number_is_a_key():
    assert output(*WHERE, "-5") == f"-5\t{RING.get('-5')}\n"


def test_no_keys_make_an_empty_list():
    assert report(*WHERE) == []


def test_options_down_nodes_and_replicas():
    ring = Ring(P5, "libmemcached", hash="crc").with_down(P5[:2])
    settings = ["--option", "hash=crc", "--down", P5[0], "--down", P5[1], "--replicas", 2]
    assert report(*WHERE, *settings, *KEYS[:50]) == [
        {"key": key, "node": ring.get(key), "replicas": ring.replicas(key, 2)} for key in KEYS[:50]
    ]
    assert output(*WHERE, *settings, "k").split() == ["k", *ring.replicas("k", 2)]


def test_a_key_with_no_node_is_marked_and_fails():
    assert output(*WHERE, "--down", NODES, "k", status=1) == "k\t-\n"
    assert report(*WHERE, "--down", NODES, "--replicas", 2, "k", status=1) == [
        {"key": "k", "node": None, "replicas": []}
    ]


@pytest.mark.parametrize("scheme", ["jump", "guava"])
def test_integer_keys_are_never_guessed(scheme):
    case = next(case for case in recorded(scheme) if len(case["nodes"]) > 5 and not case["down"])
    names, keys = [node["name"] for node in case["nodes"]], case["keys"]
    where = ["where", "--scheme", scheme, "--nodes", ",".join(names)]

    def nodes(key_type):
        return [row["node"] for row in report(*where, "--key-type", key_type, stdin=lines(keys))]

    assert nodes("integer") == case["expect"]
    assert nodes("text") == Ring(names, scheme).get_many(keys) != case["expect"]
    assert "--key-type" in refusal(*where, "42")
    assert "'4x'" in refusal(*where, "--key-type", "integer", "4x")
    assert "64 bits" in refusal(*where, "--key-type", "integer", 2**64)
    assert output(*where, "word").split() == ["word", Ring(names, scheme).get("word")]


def test_what_is_no_list_of_keys_is_refused():
    assert "UTF-16" in refusal(*WHERE, stdin=codecs.BOM_UTF16_LE + "k\n".encode("utf-16-le"))
    assert "1 MiB" in refusal(*WHERE, stdin=b"k" * (2 << 20))


# A child starts with its parent's peak, so the parent must be smaller than pytest is.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize(
    "arguments",
    [WHERE, [*WHERE, "--json"], ["diff", *WHERE[1:], "--add", "127.4.0.6:11211"]],
    ids=["where", "JSON", "diff"],
)
def test_memory_does_not_grow_with_the_keys(arguments):
    def peak(count):
        keys = b"".join(b"user:%d:profile\n" % number for number in range(count))
        command = [sys.executable, "-c", PEAK_MEMORY, *COMMAND, *arguments, "--keys", "-"]
        return int(subprocess.run(command, input=keys, capture_output=True, check=True).stdout)

    assert peak(1_000_000) < 1.2 * peak(50_000)
