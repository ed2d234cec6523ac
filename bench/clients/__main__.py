"""Times every kind of call of the memcached clients beside the best others, in each language.

With --write it puts the main rows in docs/client-speed.md.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from servers import Memcached

from ..report import DOCS, publish, wants_writing
from ..tables import TIMES, digits
from . import hit_rate

PAGE = "client-speed.md"
HERE = Path(__file__).parent
COLUMNS = ("Client", "Work", "CPU", "Best peer", "Its CPU", "Lead", "Clock", "Its clock")
TARGETS = {
    ("Python", "get"): 1,
    ("Python", "set"): 1,
    ("Python", "get 100 keys"): 1.5,
    ("Python", "get 1,000 keys"): 2.5,
    ("Python", "set 100 keys"): 1.5,
    ("asyncio", "get"): 1,
    ("asyncio", "get, 100 tasks"): 2,
    ("Node", "get"): 1,
    ("Node", "get, 100 in flight"): 3,
    ("C", "get"): 1,
    ("C", "get 1,000 keys"): 2,
}
"""By how much the first of our clients in each language should lead, in CPU time."""
FAR_WORKS = "get|get 100 keys|set 100 keys"

Row = dict[str, Any]


def servers(stack: ExitStack, count: int, is_far: bool) -> list[str]:
    started = [stack.enter_context(Memcached(arguments=["-m", 512])) for _ in range(count)]
    if not is_far:
        return [server.name for server in started]
    command = [sys.executable, "-m", "bench.clients.delay", *(str(each.port) for each in started)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    relay = stack.enter_context(subprocess.Popen(command, **pipes))
    assert relay.stdout
    return [f"127.0.0.1:{int(port)}" for port in relay.stdout.readline().split()]


def measured(is_far: bool) -> Iterator[Row]:
    with ExitStack() as stack:
        names = servers(stack, 5, is_far)
        job = json.dumps(
            {"servers": names, "passes": 3 if is_far else 15, "only": FAR_WORKS if is_far else ".*"}
        )
        commands = {"Python": [sys.executable, "-m", "bench.clients.memcached", job]}
        commands["Node"] = ["node", str(HERE / "memcached.js"), job]
        if not is_far:
            commands["C"] = ["build/bench-memcached", *names]
        for interface, command in commands.items():
            yield from (
                {"interface": interface} | row
                for row in json.loads(subprocess.check_output(command))
            )


def compared(rows: Iterator[Row]) -> Iterator[tuple[float | None, list[str]]]:
    """Each of our clients beside the peer that takes the least CPU, and the row's target."""
    for (interface, work), group in groupby(rows, lambda row: (row["interface"], row["work"])):
        every = list(group)
        peers = [row for row in every if not row["is_ours"]]
        peer = min(peers, key=lambda row: row["cpu_us"], default=None)
        for at, ours in enumerate(row for row in every if row["is_ours"]):
            name = interface if interface == "C" else f"{interface}: {ours['client']}"
            cells = [name, work, micros(ours["cpu_us"]), "", "", "", micros(ours["clock_us"]), ""]
            if peer:
                lead = f"{digits(peer['cpu_us'] / ours['cpu_us'])}{TIMES}"
                cells[3:6], cells[7] = (
                    [peer["client"], micros(peer["cpu_us"]), lead],
                    micros(peer["clock_us"]),
                )
            yield None if at else TARGETS.get((interface, work)), cells


def micros(time: float) -> str:
    return f"{time:.1f} µs" if time < 100 else f"{time:,.0f} µs"


def main() -> None:
    page = PAGE if wants_writing("clients", PAGE) else None
    near = list(compared(measured(is_far=False)))
    with_targets = ([*cells, f"≥ {target}{TIMES}" if target else ""] for target, cells in near)
    publish("every-call", (*COLUMNS, "Target"), with_targets, None)
    publish("clients", COLUMNS, (cells for target, cells in near if target), page)
    far = (cells for _, cells in compared(measured(is_far=True)) if cells[1] == "get 100 keys")
    publish("clients-far", COLUMNS, far, page)
    if page:
        hit_rate.draw(DOCS / "images/resharding.svg")


main()
