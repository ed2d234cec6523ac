"""Timing whole programs, and the cells of a row."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ..entries import ROOT
from ..tables import TIMES, digits, scaled

Command = Sequence[str | Path]

NATIVE = ROOT / "build/bin/anyring"


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def duration(seconds: float) -> str:
    return scaled(seconds * 1e9, ("ns", "µs", "ms", "s"))


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**missed**"


def comparison(work: str, ours: float, peer: str, theirs: float, goal: int) -> list[str]:
    ratio = theirs / ours
    return [
        *(work, duration(ours), peer, duration(theirs), f"{digits(ratio)}{TIMES} as fast"),
        *(f"≥ {goal}{TIMES}", verdict(ratio >= goal)),
    ]
