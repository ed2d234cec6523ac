"""A table of targets that a small benchmark measures by itself, and keeps on one page."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .tables import TIMES, Row, Table, digits, scaled

HEADER = ("Work", "anyring", "Beside", "Its figure", "Result", "Target", "Met")
DOCS = Path(__file__).parents[1] / "docs"


def beside(work: str, ours: float, peer: str, theirs: float, goal: float | None) -> list[str]:
    """A row from two times in nanoseconds, and how many times as fast anyring must be."""
    shown = [scaled(time, ("ns", "µs", "ms", "s")) for time in (ours, theirs)]
    cells = [work, shown[0], peer, shown[1], f"{digits(theirs / ours)}{TIMES} as fast"]
    if goal is None:
        return [*cells, "", ""]
    return [*cells, f"≥ {goal}{TIMES}", "yes" if theirs / ours >= goal else "**missed**"]


def _fixed(cells: list[str]) -> Row:
    return Row([], lambda _: cells)


def wants_writing(name: str, page: str) -> bool:
    parser = argparse.ArgumentParser(prog=f"bench.{name}")
    parser.add_argument("--write", action="store_true", help=f"put the table in docs/{page}")
    return bool(parser.parse_args().write)


def publish(name: str, header: Sequence[str], rows: Iterable[list[str]], page: str | None) -> None:
    """Prints the table, and puts it in the page's block of that name."""
    table = Table(name, header, list(map(_fixed, rows))).markdown({})
    print(table, end="")
    if page:
        block = re.compile(rf"(<!-- measured: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        text = (DOCS / page).read_text("utf-8")
        (DOCS / page).write_text(block.sub(rf"\1\n{table}\n\2", text), "utf-8")


def main(name: str, page: str, measure: Callable[[], Iterable[list[str]]]) -> None:
    write = wants_writing(name, page)
    publish(name, HEADER, measure(), page if write else None)
