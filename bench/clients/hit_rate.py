"""Draws a cache's hit rate while four servers become six, with and without the runbook."""

import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from anyring import Ring
from anyring.clients.pymemcache import HashClient
from servers import Memcached

from ..plots import save

KEYS = [f"user:{number}:profile" for number in range(20_000)]
WINDOW = 2000
WINDOWS_IN_A_STEP = 8
STEPS = ("old", "step 1", "step 2", "after migrate", "step 3")


def _migrate(old: Ring, new: Ring) -> None:
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.json", "new.json")]
        for file, ring in zip(files, (old, new), strict=True):
            file.write_text(ring.to_json())
        command = [sys.executable, "-m", "anyring", "migrate", "--memcached", "--apply"]
        subprocess.run([*command, *map(str, files)], check=True, capture_output=True)


def _rates(is_gentle: bool) -> Iterator[float]:
    """A service reads random keys, and stores each one that it misses."""
    with ExitStack() as stack:
        names = [stack.enter_context(Memcached()).name for _ in range(6)]
        old, new = Ring(names[:4], "php-memcache"), Ring(names, "php-memcache")
        client, draw = HashClient(old), random.Random(0)
        client.set_many(dict.fromkeys(KEYS, b"v"))
        rings = [(old, None), (old, new), (new, old), (new, old), (new, None)]
        for step, (ring, previous) in zip(STEPS, rings, strict=True):
            client.set_servers(ring, previous if is_gentle else None)
            if is_gentle and step == "after migrate":
                _migrate(old, new)
            for _ in range(WINDOWS_IN_A_STEP):
                missed = [key for key in draw.sample(KEYS, WINDOW) if not client.get(key)]
                client.set_many(dict.fromkeys(missed, b"v"))
                yield 100 * (1 - len(missed) / WINDOW)


def draw(path: Path) -> None:
    plot = Figure(figsize=(8, 3.2), layout="constrained")
    axes = plot.subplots()
    for label, is_gentle in (("With previous and migrate", True), ("A plain cut-over", False)):
        rates = list(_rates(is_gentle))
        edges = [at * WINDOW for at in range(len(rates) + 1)]
        axes.stairs(
            rates, edges, baseline=None, linewidth=2, label=f"{label}: at worst {min(rates):.1f}%"
        )
    for at, step in enumerate(STEPS):
        start = at * WINDOW * WINDOWS_IN_A_STEP
        axes.axvline(start, color="0.85", zorder=0)
        axes.text(start + WINDOW / 4, 102, step, fontsize="small")
    axes.set(xlabel="reads", ylabel="hit rate, %", ylim=(55, 107), xlim=(0, edges[-1]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower left", framealpha=1)
    save(plot, path)
