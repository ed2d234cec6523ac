"""Runs the command as a user does, and holds the pools that several tests share."""

import json
import subprocess
import sys

from pages import ROOT

PLACES = {
    "native": [str(ROOT / "build/bin/anyring")],
    "pip": [sys.executable, "-m", "anyring"],
    "npm": [str(ROOT / json.loads((ROOT / "package.json").read_bytes())["bin"]["anyring"])],
}
COMMAND = list(PLACES["native"])
P5 = [f"127.4.0.{number}:11211" for number in range(1, 6)]
KEYS = [f"user:{number}:profile" for number in range(5000)]
HOSTILE_NAMES = [
    "</text><script>alert(1)</script>",
    '"]); process.exit(7); //',
    "']); raise SystemExit(7) #",
    "${1}`$(true)` &amp; ]]> \\",
    "line\nbreak\u2028\x1b[2J\u202e\uffff",
    "缓存😀",
    "__proto__",
    "x" * 300,
]


def run(*arguments, stdin=b"", **settings):
    command = [*COMMAND, *(each if isinstance(each, bytes) else str(each) for each in arguments)]
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **settings)
    assert b"panicked" not in done.stderr, done.stderr.decode()
    return done


def output(*arguments, status=0, **settings):
    done = run(*arguments, **settings)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout.decode()


def report(command, *arguments, **settings):
    return json.loads(output(command, "--json", *arguments, **settings))


def refusal(*arguments, **settings):
    """The message of a run that must end as an error, with nothing on standard output."""
    done = run(*arguments, **settings)
    assert (done.returncode, done.stdout) == (2, b""), done
    return done.stderr.decode()


def lines(items):
    return "".join(f"{item}\n" for item in items)


def save(path, text):
    path.write_bytes(text.encode())
    return path


def recorded(name):
    """The cases of a vector file that have no replicas, with `keys` and the `expect`ed names."""
    vectors = json.loads((ROOT / "tests/vectors" / f"{name}.json").read_text(encoding="utf-8"))
    return [
        {
            "options": {},
            "down": [],
            "keys": vectors.get("keys"),
            **case,
            "expect": [None if at is None else case["nodes"][at]["name"] for at in case["expect"]],
        }
        for case in vectors["cases"]
        if not case.get("replicas")
    ]
