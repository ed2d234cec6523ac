"""Tables that name the entries they need, and become Markdown once those have figures."""

from collections.abc import Callable, Sequence
from itertools import compress
from math import isnan
from typing import NamedTuple

from .entries import Entry, Figures

TIMES = "\N{MULTIPLICATION SIGN}"
TARGET_COLUMNS = ("Target", "Met")
COMPARISON = ("Work", "anyring", "Beside", "Its figure", "Result", *TARGET_COLUMNS)
WORKS = {
    "get": "one key",
    "batch": "batch",
    "build": "build",
    "add": "add a node",
    "remove": "remove a node",
    "mark_down": "mark a node down",
    "memory": "memory",
    "replicas": "three replicas",
    "group": "`group`",
    "acquire": "a `Balancer`'s lease",
    "shares": "`shares`",
    "diff": "`diff`",
    "to_json": "write the document",
    "from_json": "read the document",
    "get+down": "one key, a node down",
    "batch+down": "batch, a node down",
}


class Row(NamedTuple):
    entries: Sequence[Entry]
    """The first says what the row is about, for selecting."""
    cells: Callable[[Figures], list[str]]


class Table(NamedTuple):
    name: str
    header: Sequence[str]
    rows: list[Row]
    group: str = ""

    def select(self, words: Sequence[str]) -> "Table":
        """The rows of which each word names the table, its group, or a field of the entry."""

        def wanted(row: Row) -> bool:
            fields = (self.name, self.group, *row.entries[0])
            return {word.lower() for word in words} <= {str(field).lower() for field in fields}

        return self._replace(rows=list(filter(wanted, self.rows)))

    def markdown(self, figures: Figures, without: Sequence[str] = ()) -> str:
        shown = [title not in without for title in self.header]
        every = [self.header, *(row.cells(figures) for row in self.rows)]
        body = [list(compress(cells, shown)) for cells in every]
        widths = [max(map(len, column)) for column in zip(*body, strict=True)]
        body.insert(1, ["-" * width for width in widths])
        lines = (" | ".join(map(str.ljust, cells, widths)) for cells in body)
        return "".join(f"| {line} |\n" for line in lines)


def plain_row(labels: Sequence[str], entries: Sequence[Entry | None]) -> Row:
    """Labels, then each entry's figure. None leaves a cell empty."""
    return Row(
        [entry for entry in entries if entry],
        lambda figures: [*labels, *(show(entry, figures) if entry else "" for entry in entries)],
    )


def subject(entry: Entry) -> str:
    """Our scheme, or the other library."""
    return f"`{entry.scheme}`" if entry.library == "anyring" else entry.library


def show(entry: Entry, figures: Figures) -> str:
    figure = figures[entry]
    if isnan(figure):
        return "failed" if entry.is_timed else "refused"
    if entry.is_timed:
        return scaled(figure, ("ns", "µs", "ms", "s"))
    if entry.work == "memory":
        return scaled(figure, ("B", "kB", "MB", "GB"))
    return f"{figure:.3f}"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**missed**"


def ratio(figure: float, words: str) -> str:
    return "" if isnan(figure) else f"{digits(figure)}{TIMES} {words}"


def scaled(figure: float, units: Sequence[str]) -> str:
    power = sum(figure >= 999.5 * 1000**step for step in range(len(units) - 1))
    return f"{digits(figure / 1000**power)} {units[power]}"


def digits(figure: float) -> str:
    """About three significant ones, with no exponent."""
    return f"{figure:,.{2 if figure < 10 else 1 if figure < 100 else 0}f}"
