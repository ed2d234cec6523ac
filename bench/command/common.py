"""Timing whole programs."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ..entries import ROOT

Command = Sequence[str | Path]

NATIVE = ROOT / "build/bin/anyring"


def nanoseconds(command: Command) -> float:
    start = time.perf_counter_ns()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter_ns() - start
