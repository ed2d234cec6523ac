"""Prints the table of docs/cli.md, and with --write puts it there."""

import argparse
import re

from ..entries import ROOT
from ..tables import Row, Table
from . import migrating, streaming

PAGE = ROOT / "docs" / "cli.md"


def fixed(cells: list[str]) -> Row:
    return Row([], lambda _: cells)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.command", description=__doc__)
    parser.add_argument("--write", action="store_true")
    write = parser.parse_args().write
    rows = [*streaming.rows(), *migrating.rows()]
    header = ("Work", "anyring", "Beside", "Its figure", "Result", "Target", "Met")
    table = Table("command", header, list(map(fixed, rows))).markdown({})
    print(table, end="")
    if write:
        block = re.compile(r"(<!-- measured: command -->\n).*?(<!-- end -->)", re.DOTALL)
        PAGE.write_text(block.sub(rf"\1\n{table}\n\2", PAGE.read_text("utf-8")), "utf-8")


main()
