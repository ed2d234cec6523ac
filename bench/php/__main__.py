"""The tables of docs/php.md."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

from servers import Memcached

from .. import report

HERE = Path(__file__).parent
EXTENSION = HERE.parents[1] / "build/php/anyring.so"
KNOWN = "A ring that the worker knows"
# The work, what runner.php calls it and its peer, the peer's title, and the target.
ROWS = [
    (KNOWN, "ring", "getServerList", "A persistent `Memcached`, `getServerList()`", 2),
    (KNOWN, "ring", "isPristine", "A persistent `Memcached`, `isPristine()`", None),
    ("`get`", "get", "getServerByKey", "`getServerByKey`", 2),
    ("A key in `getMany`", "getMany", "getServerByKey", "`getServerByKey`", None),
]
# The work, what clients.php calls it, and the target.
CLIENT_ROWS = [
    ("`get`", "get", None),
    ("`set`", "set", None),
    ("`new` with a persistent id, and `get`", "first get", None),
    ("`getMulti` of 100", "get 100", 1.25),
    ("`getMulti` of 100 arrays", "get 100 arrays", None),
    ("`getMulti` of 1,000", "get 1000", 2),
    ("`setMulti` of 100", "set 100", 10),
    ("A session that is changed", "session", 2),
    ("The same, beside `sess_persistent`", "session, persistent", None),
]


def client_rows() -> list[list[str]]:
    command = [
        "php",
        f"-dextension={EXTENSION}",
        "-dopcache.enable_cli=1",
        str(HERE / "clients.php"),
    ]
    with ExitStack() as stack:
        names = [stack.enter_context(Memcached()).name for _ in range(5)]
        times = json.loads(subprocess.check_output([*command, *names]))
    return [
        report.beside(work, times[name]["anyring"], "memcached", times[name]["memcached"], goal)
        for work, name, goal in CLIENT_ROWS
    ]


def rows() -> list[list[str]]:
    command = ["php", f"-dextension={EXTENSION}", str(HERE / "runner.php")]
    times = json.loads(subprocess.check_output(command))
    return [
        report.beside(work, times[ours], title, times[theirs], goal)
        for work, ours, theirs, title, goal in ROWS
    ]


report.main("php-clients", "php.md", client_rows)
report.main("php", "php.md", rows)
