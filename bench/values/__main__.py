"""Prints the table of docs/values.md, and with --write puts it there."""

import argparse
import json
import math
import re
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import php_deserialize
import phpserialize

from anyring.clients.values import PhpMemcached

from ..tables import TIMES, Row, Table, digits, scaled

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "values.md"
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


def rows(samples: dict[str, str]) -> Iterator[list[str]]:
    times = {"Python": {name: python(text.encode()) for name, text in samples.items()}}
    times["Node"] = node(samples)
    for (language, work), (peer, usual_goal) in TARGETS.items():
        for name, text in samples.items():
            goal = SAMPLE_TARGETS.get((language, work, name), usual_goal)
            ours, theirs = times[language][name][work]
            size = scaled(len(text.encode()), ("B", "kB", "MB"))
            shown = [scaled(each, ("ns", "µs", "ms", "s")) for each in (ours, theirs)]
            yield [
                *(f"{language}, {work} {name} ({size})", shown[0], peer, shown[1]),
                *(f"{digits(theirs / ours)}{TIMES} as fast", f"≥ {goal}{TIMES}"),
                "yes" if theirs / ours >= goal else "**missed**",
            ]


def fixed(cells: list[str]) -> Row:
    return Row([], lambda _: cells)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.values", description=__doc__)
    parser.add_argument("--write", action="store_true")
    write = parser.parse_args().write
    samples = json.loads(subprocess.check_output(["php", HERE / "samples.php"]))
    header = ("Work", "anyring", "Beside", "Its figure", "Result", "Target", "Met")
    table = Table("values", header, list(map(fixed, rows(samples)))).markdown({})
    print(table, end="")
    if write:
        block = re.compile(r"(<!-- measured: values -->\n).*?(<!-- end -->)", re.DOTALL)
        PAGE.write_text(block.sub(rf"\1\n{table}\n\2", PAGE.read_text("utf-8")), "utf-8")


main()
