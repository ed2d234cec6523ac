"""Prints the table of docs/cli.md, and with --write puts it there."""

from .. import report
from . import migrating, streaming

report.main("command", "cli.md", lambda: [*streaming.rows(), *migrating.rows()])
