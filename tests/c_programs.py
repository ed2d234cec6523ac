"""Runs the C programs of tests/c, plainly or under a checker."""

import json
import subprocess
from pathlib import Path

import recorded

BUILD = Path(__file__).parents[1] / "build"
# Every program but the one that replays vectors checks its own answers.
SELF_CHECKING = sorted({path.stem for path in Path(__file__).parent.glob("c/*.c")} - {"replay"})


def run(name, script="", under=()):
    done = subprocess.run(
        [*under, BUILD / f"test-{name}"], input=script.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def _commands(case):
    yield "scheme", case.scheme, ""
    for name, value in case.options.items():
        yield "option", name, value if isinstance(value, str) else json.dumps(value)
    for node in case.nodes:
        yield "node", node["name"], node["weight"]
        yield from (("field", field, node[field]) for field in ("alias", "zone") if field in node)
        if node.get("backup"):
            yield "field", "backup", "true"
        if "tokens" in node:
            yield "field", "tokens", ",".join(node["tokens"])
        if "slots" in node:
            yield "field", "slots", ",".join(f"{first}-{last}" for first, last in node["slots"])
    yield from (("down", name, "") for name in case.down)
    yield "build", "", ""
    yield from (("integer" if isinstance(key, int) else "key", key, "") for key in case.keys)
    yield "answer", case.replicas or 0, ""


def replay_vectors(under=()):
    cases = recorded.cases()
    script = "".join(
        f"{command} x{str(first).encode().hex()} x{str(second).encode().hex()}\n"
        for case in cases
        for command, first, second in _commands(case)
    )
    lines = iter(run("replay", script, under).split("\n"))
    for case in cases:
        assert [next(lines).split("\t")[:-1] for _ in case.keys] == case.expected, case.title
