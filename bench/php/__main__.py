"""The table of docs/php.md."""

import json
import subprocess
from pathlib import Path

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


def rows() -> list[list[str]]:
    command = ["php", f"-dextension={EXTENSION}", str(HERE / "runner.php")]
    times = json.loads(subprocess.check_output(command))
    return [
        report.beside(work, times[ours], title, times[theirs], goal)
        for work, ours, theirs, title, goal in ROWS
    ]


report.main("php", "php.md", rows)
