"""Runs the runners: first to check their answers, then in rounds to take their best figures.

Every runner takes the arguments MODE LIBRARY SCHEME WORK NODES KEYS, the last two being files of
one name or key a line. Keys that are all digits are integers. If MODE is `answers`, it prints each
key's node or replicas. Otherwise it does the work once, repeats it for MODE nanoseconds, and prints
what the best pass cost in nanoseconds or bytes. So slow work is never judged by a cold first pass
alone. A process for each figure keeps libraries from sharing a heap or a JIT.

`add` puts the last node in a ring of the others, and `diff` compares those two rings. `remove` and
`mark_down` take the node in the middle of the list. `acquire` releases each lease at once.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import inf, nan
from pathlib import Path

from anyring import Ring

from . import quality
from .entries import OUTPUT, REPLICAS, ROOT, Entry, Figures, keys_of, node_names
from .runners.libraries import anyring

# Each language's command, and the milliseconds that it needs to reach its pace.
RUNNERS: dict[str, tuple[list[str | Path], int]] = {
    "C": ([OUTPUT / "runner-c"], 25),
    "Go": ([OUTPUT / "runner-go"], 25),
    "Rust": ([OUTPUT / "target/release/runner-rust"], 25),
    "Python": ([sys.executable, "-m", "bench.runners.runner"], 40),
    "Node": (["node", "--expose-gc", "bench/runners/runner.js"], 100),
}
# All memory comes from malloc, which keeps no freed blocks aside and so counts it exactly.
EXACT_HEAP = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
CHECKED_KEYS = 10_000


def measure(rounds: dict[Entry, int]) -> Figures:
    """Times each entry in so many rounds. One that fails, or fails its check, is NaN."""
    checked = [entry for entry in rounds if entry.is_lookup and entry.scheme]
    figures = {entry: nan for entry in announce("Checking answers", checked) if not agrees(entry)}
    timed = [entry for entry in rounds if entry.is_timed and entry not in figures]
    untimed = [entry for entry in rounds if not entry.is_timed]
    figures |= {entry: take(entry) for entry in announce("Memory and balance", untimed)}
    for number in range(1, max(rounds.values()) + 1):
        due = [entry for entry in timed if number <= rounds[entry]]
        for entry in announce(f"Round {number}", due):
            figures[entry] = min(take(entry), figures.get(entry, inf))
    return figures


def agrees(entry: Entry) -> bool:
    entry = entry._replace(key_count=min(entry.key_count, CHECKED_KEYS))
    names, keys = node_names(entry.nodes), keys_of(entry.keys, entry.key_count)
    ring = reference(entry.scheme, entry.nodes)
    ring = ring.with_down(names[:1] if entry.work.endswith("+down") else [])
    expected: Sequence[str | None] = (
        [" ".join(ring.replicas(key, REPLICAS)) for key in keys]
        if entry.work == "replicas"
        else ring.get_many(keys)
    )
    try:
        answers = zip(keys, run(entry, "answers").splitlines(), expected, strict=True)
    except subprocess.CalledProcessError:
        print(f"{entry} gives no answers", file=sys.stderr)
        return False
    wrong = [(key, got, wanted) for key, got, wanted in answers if got != wanted]
    # Large rings have points that collide, and pingora-ketama leaves those to an unstable sort.
    ties = len(keys) // 1000 if entry.library == "pingora-ketama" and entry.nodes > 100 else 0
    if len(wrong) > ties:
        print(f"{entry} misplaces {len(wrong)} keys, as in {wrong[0]}", file=sys.stderr)
    return len(wrong) <= ties


@lru_cache(maxsize=16)
def reference(scheme: str, nodes: int) -> Ring:
    ring: Ring = anyring(scheme).build(node_names(nodes))
    return ring


def take(entry: Entry) -> float:
    if entry.work in quality.MEASURES:
        return quality.MEASURES[entry.work](entry.scheme, entry.nodes)
    _, milliseconds = RUNNERS[entry.language]
    try:
        figure = float(run(entry, str(milliseconds * 10**6 if entry.is_timed else 0)))
    except subprocess.CalledProcessError:
        print(f"{entry} gives no figure", file=sys.stderr)
        return nan
    return figure / entry.key_count if entry.is_lookup else figure


def run(entry: Entry, mode: str) -> str:
    command, _ = RUNNERS[entry.language]
    files = nodes_file(entry.nodes), keys_file(entry.keys, entry.key_count)
    return subprocess.check_output(
        [*command, mode, entry.library, entry.scheme, entry.work, *files],
        cwd=ROOT,
        env=os.environ | (EXACT_HEAP if entry.work == "memory" else {}),
        text=True,
    )


@cache
def nodes_file(count: int) -> Path:
    return write_input(f"{count} nodes", node_names(count))


@cache
def keys_file(kind: str, count: int) -> Path:
    return write_input(f"{count} keys, {kind}", keys_of(kind, count))


def write_input(name: str, lines: Sequence[object]) -> Path:
    path = OUTPUT / "inputs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def vector_instructions() -> str:
    """Those that anyring chooses on this CPU, which are the same in every language."""
    command, _ = RUNNERS["Rust"]
    return subprocess.check_output([*command, "vectors"], text=True).strip()


def announce(stage: str, entries: list[Entry]) -> Iterator[Entry]:
    if entries:
        print(f"{stage}: {len(entries)} runs", end="", file=sys.stderr, flush=True)
        start = time.monotonic()
        yield from entries
        print(f", {time.monotonic() - start:.0f} s", file=sys.stderr)
