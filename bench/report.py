"""Writing tables to the manual, and the report of a small benchmark that measures by itself."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .entries import Figures
from .tables import COMPARISON, TARGET_COLUMNS, TIMES, Row, Table, digits, scaled, verdict

DOCS = Path(__file__).parents[1] / "docs"


def write_block(page: str, name: str, text: str) -> None:
    """Replaces the page's measured block of that name, if it has one."""
    block = re.compile(rf"(<!-- measured: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    old = (DOCS / page).read_text("utf-8")
    (DOCS / page).write_text(block.sub(lambda at: f"{at[1]}\n{text}\n{at[2]}", old), "utf-8")


def write_table(page: str, table: Table, figures: Figures) -> None:
    """The manual gives figures. Targets are only for the printed report."""
    write_block(page, table.name, table.markdown(figures, without=TARGET_COLUMNS))


def beside(work: str, ours: float, peer: str, theirs: float, goal: float | None) -> list[str]:
    """A row from two times in nanoseconds, and how many times as fast anyring must be."""
    shown = [scaled(time, ("ns", "µs", "ms", "s")) for time in (ours, theirs)]
    cells = [work, shown[0], peer, shown[1], f"{digits(theirs / ours)}{TIMES} as fast"]
    if goal is None:
        return [*cells, "", ""]
    return [*cells, f"≥ {goal}{TIMES}", verdict(theirs / ours >= goal)]


def _fixed(cells: list[str]) -> Row:
    return Row([], lambda _: cells)


def wants_writing(name: str, page: str) -> bool:
    parser = argparse.ArgumentParser(prog=f"bench.{name}")
    parser.add_argument("--write", action="store_true", help=f"put the table in docs/{page}")
    return bool(parser.parse_args().write)


def publish(name: str, header: Sequence[str], rows: Iterable[list[str]], page: str | None) -> None:
    """Prints the table, and puts it in the page's block of that name."""
    table = Table(name, header, list(map(_fixed, rows)))
    print(table.markdown({}), end="")
    if page:
        write_table(page, table, {})


def main(name: str, page: str, measure: Callable[[], Iterable[list[str]]]) -> None:
    write = wants_writing(name, page)
    publish(name, COMPARISON, measure(), page if write else None)
