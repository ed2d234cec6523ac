"""Rewrites the measured parts of the manual from the last whole run."""

import json
import re
import sys

from . import plots, surveys, targets
from .entries import RESULTS, ROOT, Entry, keys_of, ours

PAGES = ("performance.md", "choosing.md")
BLOCK = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def main() -> None:
    if not RESULTS.exists():
        sys.exit("There are no results yet: run `make bench`, with no ONLY.")
    results = json.loads(RESULTS.read_text())
    figures = {Entry(*fields): figure for fields, figure in results["figures"]}
    blocks = {table.name: table.markdown(figures) for table in targets.TABLES + surveys.TABLES}
    usual = ours("C", "ketama", "get")
    blocks["conditions"] = (
        f"Measured on {results['hardware']}.\n\n"
        f"Figures with a target are the best of {results['rounds']} rounds, and the others come "
        f"from one.\nUnless a table says otherwise, there are {usual.nodes} equal nodes and "
        f"{usual.key_count:,} distinct keys such as\n`{keys_of(usual.keys, 1)[0]}`.\n"
    )
    for name in PAGES:
        page = ROOT / "docs" / name
        text = BLOCK.sub(lambda at: f"{at[1]}\n{blocks[at[2]]}\n{at[3]}", page.read_text("utf-8"))
        page.write_text(text, "utf-8")
    plots.lookups(figures, ROOT / "docs/images/lookups.svg")
    plots.choices(figures, ROOT / "docs/images/choosing.svg")


main()
