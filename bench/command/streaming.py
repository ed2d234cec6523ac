"""How soon the command starts, and what `where` takes for many keys."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..entries import ROOT
from ..report import beside
from ..tables import scaled, verdict
from .common import NATIVE, Command, memory_row, nanoseconds, peak_bytes

SCHEME, NODES = "libmemcached", ",".join(f"10.0.0.{number}:11211" for number in range(1, 6))
WHERE = ["where", "--scheme", SCHEME, "--nodes", NODES]
FEW, MANY = 100_000, 10_000_000
ROUNDS, START_ROUNDS, START_GOAL = 3, 30, 5e6
PACKAGES: dict[str, Command] = {
    "pip": [Path(sys.executable).with_name("anyring")],
    "npm": [ROOT / "bindings-node/lib/command.js"],
}


def write_keys(path: Path, count: int) -> Path:
    with path.open("wb") as file:
        file.writelines(b"user:%d:profile\n" % number for number in range(count))
    return path


def script(keys: Path) -> Command:
    return [sys.executable, Path(__file__).with_name("where_script.py"), SCHEME, NODES, keys]


def start(program: Command) -> float:
    return min(nanoseconds([*program, *WHERE, "key"]) for _ in range(START_ROUNDS))


def duration(time: float) -> str:
    return scaled(time, ("ns", "µs", "ms", "s"))


def rows() -> Iterator[list[str]]:
    native = start([NATIVE])
    goal = [f"≤ {duration(START_GOAL)}", verdict(native <= START_GOAL)]
    yield ["`where`, one key, from start to exit", duration(native), "", "", "", *goal]
    for name, program in PACKAGES.items():
        yield [f"The same, installed by {name}", duration(start(program)), *[""] * 5]

    with tempfile.TemporaryDirectory() as folder:
        few, many = (write_keys(Path(folder, str(count)), count) for count in (FEW, MANY))
        answers = subprocess.check_output([str(NATIVE), *WHERE, "--keys", few])
        assert answers == subprocess.check_output(script(few))
        commands: list[Command] = [[NATIVE, *WHERE, "--keys", many], script(many)]
        rounds = [[nanoseconds(command) for command in commands] for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        yield beside("`where`, ten million keys", ours, "a Python loop", theirs, 8)
        large, small = (peak_bytes([NATIVE, *WHERE, "--keys", keys]) for keys in (many, few))
        yield memory_row(large, f"{FEW:,} keys", small)
