"""What `migrate` takes to grow four Redis servers to six."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import redis

from anyring import Ring
from servers import Redis

from ..report import beside
from .common import NATIVE, Command, memory_row, nanoseconds, peak_bytes

SCHEME, ROUNDS = "balanced", 3
KEYS = [f"user:{number}:profile" for number in range(300_000)]
STAYING = 1_500_000
"""Two thirds of these are put on the old servers, where both rings place them."""
VALUE = bytes(range(100))


def rows() -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Redis()) for _ in range(6)]
        clients = {each.name: redis.Redis(each.host, each.port) for each in servers}
        names = list(clients)
        before, after = (Ring(listed, SCHEME).group(KEYS) for listed in (names[:4], names))

        def fill() -> None:
            for name, client in clients.items():
                client.flushall()
                if name in before:
                    client.mset(dict.fromkeys(before[name], VALUE))

        def timed(command: Command) -> float:
            fill()
            taken = nanoseconds(command)
            assert all(client.dbsize() == len(after[name]) for name, client in clients.items())
            return taken

        old, new = ",".join(names[:4]), ",".join(names)
        change = ["--scheme", SCHEME, "--nodes", old, "--new-nodes", new]
        commands: list[Command] = [
            [NATIVE, "migrate", "--redis", *change, "--apply"],
            [sys.executable, Path(__file__).with_name("migrate_script.py"), SCHEME, old, new],
        ]
        rounds = [[timed(command) for command in commands] for _ in range(ROUNDS)]
        fill()
        small = peak_bytes(commands[0])
        fill()
        for name, keys in Ring(names, SCHEME).group(f"stays:{n}" for n in range(STAYING)).items():
            if name in before:
                clients[name].mset(dict.fromkeys(keys, 1))
        large = peak_bytes(commands[0])
    ours, theirs = map(min, zip(*rounds, strict=True))
    yield beside("`migrate`, a third of the keys", ours, "a redis-py script", theirs, 3)
    yield memory_row(large, "none", small, "Its peak memory, with a million more that stay")
