"""What the command shows: tables, figures, notes, progress and its exit status."""

import json
import os
import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from .. import Ring
from .._description import needed_options

NOBODY = "(no node)"
_TICK_SECONDS = 0.4


class Status(IntEnum):
    OK = 0
    NEGATIVE = 1
    """The command worked, and its answer is bad news."""
    ERROR = 2
    CLOSED_PIPE = 141
    """What a shell reports for a program that SIGPIPE ended."""


def printable(text: str) -> str:
    """The text with escapes for the characters that would act on a terminal or break XML."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def width(text: str) -> int:
    """The columns that printable text takes in a fixed-width font."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def percent(fraction: float) -> str:
    return "<0.01%" if 0 < fraction < 0.00005 else f"{fraction:.2%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def scheme_title(ring: Ring) -> str:
    """The scheme, with the options that are not at their defaults."""
    options = (
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in needed_options(ring).items()
    )
    return " ".join([ring.scheme, *options])


def print_table(rows: Iterable[Sequence[str]], alignments: str) -> None:
    """Prints columns, each flush left (`<`) or right (`>`)."""
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = []
        for cell, room, alignment in zip(row, widths, alignments, strict=True):
            padding = " " * (room - width(cell))
            cells.append(cell + padding if alignment == "<" else padding + cell)
        print("  ".join(cells).rstrip())


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def note(text: str) -> None:
    """Tells the user something that is not part of the answer."""
    print(printable(text), file=sys.stderr)


@contextmanager
def progress(describe: Callable[[], str], *, shown: bool = True) -> Iterator[None]:
    """At a terminal, keeps a line of progress up to date while a slow block runs."""
    if not (shown and os.isatty(2)):
        yield
        return
    done, start = threading.Event(), time.monotonic()

    def tick() -> None:
        line = ""
        while not done.wait(_TICK_SECONDS):
            line = f"{describe()} ({time.monotonic() - start:.0f} s)".ljust(len(line))
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
