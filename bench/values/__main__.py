"""Prints the table of docs/values.md, and with --write puts it there."""

import json
import math
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import php_deserialize
import phpserialize

from anyring.clients.values import PhpMemcached

from .. import report
from ..tables import scaled

HERE = Path(__file__).parent
# Each work is timed for so many seconds at once, until the budget and the least rounds are spent.
SECONDS, BUDGET, ROUNDS = 0.001, 1, 3
# For each language and work, the peer and how many times as fast anyring must be.
TARGETS = {
    ("Python", "read"): ("phpserialize-rs", 2),
    ("Python", "write"): ("phpserialize", 15),
    ("Node", "read"): ("php-serialize", 8),
    ("Node", "write"): ("php-serialize", 2),
}
# Where one sample has a target of its own.
SAMPLE_TARGETS = {("Python", "read", "200 records"): 2.5}

# By sample and work, the nanoseconds of anyring and of its peer.
Times = dict[str, dict[str, list[float]]]


def best(*works: Callable[[], object]) -> list[float]:
    timers = [timeit.Timer(work, setup="import gc; gc.enable()") for work in works]
    times = [timer.timeit(1) for timer in timers]
    rounds, end = 0, time.monotonic() + BUDGET
    while (rounds := rounds + 1) <= ROUNDS or time.monotonic() < end:
        for at, timer in enumerate(timers):
            calls = math.ceil(SECONDS / times[at])
            times[at] = min(times[at], timer.timeit(calls) / calls)
    return [each * 1e9 for each in times]


def python(data: bytes) -> dict[str, list[float]]:
    codec = PhpMemcached(compress_threshold=0)
    value = codec.deserialize("key", data, 4)
    assert value == php_deserialize.loads(data) and codec.serialize("key", value) == (data, 4)
    return {
        "read": best(
            lambda: codec.deserialize("key", data, 4), lambda: php_deserialize.loads(data)
        ),
        "write": best(lambda: codec.serialize("key", value), lambda: phpserialize.dumps(value)),
    }


def node(samples: dict[str, str]) -> Times:
    command = ["node", str(HERE / "runner.js"), *map(str, (SECONDS, BUDGET, ROUNDS))]
    times: Times = json.loads(subprocess.check_output(command, input=json.dumps(samples).encode()))
    return times


def rows() -> Iterator[list[str]]:
    samples = json.loads(subprocess.check_output(["php", HERE / "samples.php"]))
    times = {"Python": {name: python(text.encode()) for name, text in samples.items()}}
    times["Node"] = node(samples)
    for (language, work), (peer, usual_goal) in TARGETS.items():
        for name, text in samples.items():
            goal = SAMPLE_TARGETS.get((language, work, name), usual_goal)
            ours, theirs = times[language][name][work]
            size = scaled(len(text.encode()), ("B", "kB", "MB"))
            yield report.beside(f"{language}, {work} {name} ({size})", ours, peer, theirs, goal)


report.main("values", "values.md", rows)
