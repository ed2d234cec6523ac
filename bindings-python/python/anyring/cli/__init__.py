"""The `anyring` command. Its modules are not part of the library's API."""

import argparse
import io
import os
import re
import signal
import sys
from collections.abc import Sequence

from .. import __version__
from . import diff, identify, schemes, shares, where
from .output import Status, note

_COMMANDS = {
    "where": where,
    "shares": shares,
    "diff": diff,
    "identify": identify,
    "schemes": schemes,
}
_FLAGS = {"down": "--new-down", "weight": "--weight", "removed": "--remove"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    # Python's own handler would wait for a long call into the core to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdout is None:
        return Status.CLOSED_PIPE
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(arguments)
    try:
        status: Status = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        status = Status.CLOSED_PIPE
    except (OSError, ValueError) as error:
        note(f"anyring: {_explain(error)}")
        status = Status.ERROR
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more at exit, and would report the failed write again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="anyring",
        description="Find a key's server, see what a change moves, or identify a cluster's scheme.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"anyring {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print JSON, for scripts")
        command.set_defaults(run=module.run)
    return parser


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return re.sub("`with_(down|weight|removed)`", lambda name: _FLAGS[name[1]], str(error))
