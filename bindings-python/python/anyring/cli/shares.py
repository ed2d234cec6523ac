"""Show each node's share of the keys, and flag a lopsided pool."""

import argparse
from dataclasses import asdict

from .. import Ring
from . import plots
from .balance import Load, loads
from .output import (
    Status,
    counted,
    percent,
    print_json,
    print_table,
    printable,
    progress,
    scheme_title,
)
from .rings import add_ring_arguments, load_ring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ring_arguments(parser.add_argument_group("the ring"), operand="FILE")
    plots.add_argument(parser)
    parser.add_argument("--check", action="store_true", help="exit with 1 if there is a warning")


def run(args: argparse.Namespace) -> Status:
    with progress(lambda: "measuring the shares"):
        ring = load_ring(args)
        nodes = loads(ring)
    unplaced = max(0.0, round(1 - sum(node.share for node in nodes), 9))
    warnings = _warnings(nodes, unplaced)
    if args.plot:
        plots.shares(_title(ring, nodes), warnings, nodes).save(args.plot)
    if args.json:
        print_json(
            {
                "scheme": ring.scheme,
                "options": ring.options,
                "nodes": [{**asdict(node), "flag": node.flag} for node in nodes],
                "unplaced": unplaced,
                "warnings": warnings,
            }
        )
    else:
        print(printable(_title(ring, nodes)), end="\n\n")
        print_table([("node", "weight", "share", "fair", ""), *map(_row, nodes)], "<>>><")
        if warnings:
            print("", *map(printable, warnings), sep="\n")
    return Status.NEGATIVE if args.check and warnings else Status.OK


def _title(ring: Ring, nodes: list[Load]) -> str:
    return f"{scheme_title(ring)}, {counted(len(nodes), 'node')}"


def _row(node: Load) -> tuple[str, ...]:
    return node.name, f"{node.weight:.15g}", percent(node.share), percent(node.fair), node.remark


def _warnings(nodes: list[Load], unplaced: float) -> list[str]:
    warnings = []
    if uneven := [node for node in nodes if node.flag and node.share]:
        worst = max(uneven, key=lambda node: abs(node.share - node.fair))
        warnings.append(
            f"The pool is lopsided: {worst.name} gets {percent(worst.share)} of the keys "
            f"for {percent(worst.fair)} of the weight."
        )
    if idle := sum(node.flag == "no keys" for node in nodes):
        warnings.append(f"No keys go to {counted(idle, 'live node')}.")
    if unplaced:
        warnings.append(f"{percent(unplaced)} of the keys have no node.")
    return warnings
