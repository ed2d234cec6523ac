"""Rewrites the measured parts of the manual from the last whole run."""

import json
import sys

from . import plots, surveys, targets
from .entries import RESULTS, ROOT, Entry, keys_of, ours
from .report import write_block, write_table

PAGES = ("performance.md", "choosing.md")


def main() -> None:
    if not RESULTS.exists():
        sys.exit("There are no results yet: run `make bench`, with no ONLY.")
    results = json.loads(RESULTS.read_text())
    figures = {Entry(*fields): figure for fields, figure in results["figures"]}
    usual = ours("C", "ketama", "get")
    conditions = (
        f"Measured on {results['hardware']}.\n\n"
        f"Compared figures are the best of {results['rounds']} rounds, and the others come "
        f"from one.\nUnless a table says otherwise, there are {usual.nodes} equal nodes and "
        f"{usual.key_count:,} distinct keys such as\n`{keys_of(usual.keys, 1)[0]}`.\n"
    )
    for page in PAGES:
        write_block(page, "conditions", conditions)
        for table in targets.TABLES + surveys.TABLES:
            write_table(page, table, figures)
    plots.lookups(figures, ROOT / "docs/images/lookups.svg")
    plots.choices(figures, ROOT / "docs/images/choosing.svg")


main()
