"""Timing whole programs."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ..entries import ROOT
from ..tables import scaled, verdict

Command = Sequence[str | Path]

NATIVE = ROOT / "build/bin/anyring"


def nanoseconds(command: Command) -> float:
    start = time.perf_counter_ns()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter_ns() - start


def peak_bytes(command: Command) -> int:
    """By GNU time, since a child of this large process would start with its peak."""
    timed: Command = ["time", "--format=%M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return 1024 * int(done.stderr)


def memory_row(large: int, beside: str, small: int, work: str = "Its peak memory") -> list[str]:
    large_text, small_text = (scaled(peak, ("B", "kB", "MB")) for peak in (large, small))
    return [work, large_text, beside, small_text, "", "the same", verdict(large < 1.2 * small)]
