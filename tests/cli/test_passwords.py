"""Some clients hash a server's whole URL, so a node's name can hold a password."""

import json
import stat

import pytest

from anyring import Ring
from cli.command import KEYS, lines, run, save

NAMES = [f"redis://app:sesame@127.4.0.{number}:6379/0" for number in (1, 2, 3)]
SHOWN = "redis://app:***@127.4.0.1:6379/0"
RING = Ring(NAMES, "rendezvous")
SEEN = lines(f"{key}\t{RING.get(key)}" for key in KEYS[:500])


@pytest.mark.parametrize(
    "arguments",
    [
        ["where", "--file", "ring.json", *KEYS[:20]],
        ["where", "--file", "ring.json", "--replicas", 3, "k"],
        ["shares", "ring.json", "--plot", "plot.svg"],
        ["diff", "ring.json", "--remove", NAMES[0], "--plot", "plot.svg"],
        ["diff", "ring.json", "--remove", NAMES[0], "--keys", "keys"],
        ["identify", "seen"],
    ],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "JSON"])
def test_no_answer_shows_one(arguments, form, tmp_path):
    save(tmp_path / "ring.json", RING.to_json())
    save(tmp_path / "keys", lines(KEYS[:20]))
    save(tmp_path / "seen", SEEN)
    done = run(*arguments, *form, cwd=tmp_path)
    pictures = b"".join(path.read_bytes() for path in tmp_path.glob("*.svg"))
    assert (done.returncode, SHOWN.encode() in done.stdout) == (0, True)
    assert b"sesame" not in done.stdout + done.stderr + pictures


@pytest.mark.parametrize(
    "arguments",
    [
        [NAMES[0]],
        ["schemes", "ketama", NAMES[0]],
        ["shares", NAMES[0]],
        ["shares", "--scheme", "ketama", "--nodes", "a", "--down", NAMES[0]],
        ["diff", "--scheme", "ketama", "--nodes", "a", "--weight", NAMES[0]],
        ["diff", "--scheme", "ketama", "--nodes", "a", "--weight", "redis://:sesame sesame@a"],
        ["identify", "--redis", json.dumps(["redis://:sesame@127.0.0.1:port"])],
    ],
)
def test_no_error_shows_one(arguments):
    done = run(*arguments)
    assert done.returncode == 2
    assert b"***" in done.stderr
    assert b"sesame" not in done.stderr


def test_a_saved_ring_keeps_them_and_is_private(tmp_path):
    path = tmp_path / "ring.json"
    run("identify", "-", "--save", path, stdin=SEEN)
    assert Ring.from_json(path.read_text()) == RING
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
