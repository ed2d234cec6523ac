"""Measures the rows that the words select, or all of them, and prints their tables."""

import argparse
import json
import platform
import re
import subprocess
import sys
from math import isnan

from . import surveys, targets
from .entries import OUTPUT, RESULTS, Entry
from .measure import measure, vector_instructions

TABLES = [*targets.TABLES, *surveys.TABLES]
GROUPS = dict.fromkeys(table.group for table in TABLES if table.group)


def hardware() -> str:
    def version(*command: str) -> str:
        said = subprocess.check_output(command, text=True)
        return str(re.findall(r"\d+\.\d+\.\d+", said)[0])

    cpu = dict(
        re.findall(
            r"(.+): +(.+)", subprocess.check_output(["lscpu"], env={"LC_ALL": "C"}, text=True)
        )
    )
    return (
        f"{cpu['Model name']} ({platform.machine()}) using {vector_instructions()}, "
        f"{cpu['CPU(s)']} CPUs, "
        f"{platform.system()}; Rust {version('rustc', '-V')}, Python {platform.python_version()}, "
        f"Node {version('node', '-v')}, "
        f"libmemcached {version('pkg-config', '--modversion', 'libmemcached')}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    tables = [selected for table in TABLES if (selected := table.select(arguments.words)).rows]
    if arguments.rounds < 1:
        parser.error("it takes at least one round")
    if not tables:
        names = ", ".join([*GROUPS, *(table.name for table in TABLES)])
        parser.error(f"no row has all these words. Name a language, scheme, work or table: {names}")

    # In the order of the rows, so that figures which are compared are taken close together.
    rounds: dict[Entry, int] = {}
    for table in tables:
        # A whole run has too many figures to give each of them every round.
        count = arguments.rounds if arguments.words or table.group == "targets" else 1
        for entry in (entry for row in table.rows for entry in row.entries):
            rounds[entry] = max(count, rounds.get(entry, 0))
    machine = hardware()
    figures = measure(rounds)

    report = f"Measured on {machine}.\n\n"
    report += "".join(f"## {table.name}\n\n{table.markdown(figures)}\n" for table in tables)
    print(report, end="")
    (OUTPUT / "report.md").write_text(report)
    if not arguments.words:
        results = {
            "hardware": machine,
            "rounds": arguments.rounds,
            "figures": list(figures.items()),
        }
        RESULTS.write_text(json.dumps(results))
    if any(entry.is_timed and isnan(figure) for entry, figure in figures.items()):
        sys.exit("Some work failed or gave wrong answers, and was not timed.")


main()
