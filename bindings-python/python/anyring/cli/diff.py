"""Show which keys a change of servers or of scheme moves."""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace

from .. import Diff, Node, Ring, schemes
from . import plots
from .balance import Shift, shifts
from .files import STDIN, blame
from .keys import Batch, add_key_arguments, read_batches, typed, write_json, write_lines
from .output import (
    NOBODY,
    Status,
    counted,
    note,
    percent,
    print_json,
    print_table,
    printable,
    progress,
    scheme_title,
)
from .pool import Pool
from .rings import Source, add_ring_arguments, name_list, parse_nodes

_FLOWS_SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ring_arguments(parser.add_argument_group("the old ring"), operand="OLD")
    new = parser.add_argument_group("the new ring, where it differs from the old")
    add_ring_arguments(new, "new-", operand="NEW")
    new.add_argument(
        "--remove", action="extend", type=name_list, metavar="NAMES", help="nodes to take out"
    )
    new.add_argument("--add", action="append", metavar="LIST", help="servers to put at the end")
    new.add_argument(
        "--weight", action="append", type=_weight, metavar="NAME=WEIGHT", help="a new weight"
    )
    add_key_arguments(parser, "list the moves among the keys of a file")
    plots.add_argument(parser)


def run(args: argparse.Namespace) -> Status:
    if [args.file, args.new_file, args.keys].count(STDIN) > 1:
        raise ValueError("only one file can come from standard input")
    old, new = _rings(args)
    if args.plot or not args.keys:
        with progress(lambda: "comparing the rings"):
            diff, nodes = old.diff(new), shifts(old, new)
    if args.plot:
        plots.diff(_summary(diff), diff, nodes).save(args.plot)
    if args.keys:
        _list_moves(old, new, args)
    elif args.json:
        print_json(_report(diff, nodes))
    else:
        _print_tables(diff, nodes)
    return Status.OK


def _weight(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=WEIGHT") from None


def _rings(args: argparse.Namespace) -> tuple[Ring, Ring]:
    before, after = Source.of(args), Source.of(args, "new_")
    old = before.load()
    if after == Source() and not (args.add or args.remove or args.weight):
        raise ValueError(
            "say what changes: a second file, --add, --remove, --weight, or a --new- argument"
        )
    if after.pool and not after.lists_nodes:
        after = replace(after, file=before.file, nodes=before.nodes)
    if after.lists_nodes:
        new = replace(after, pool=after.pool or before.pool).load(like=old.ring)
        new = new._replace(ring=_handed_over(old.ring, new.ring))
    else:
        new = _with_settings(old, after)
    ring = new.ring
    if args.remove:
        ring = ring.with_removed(args.remove)
    for text in args.add or []:
        with blame("--add"):
            ring = ring.with_added(parse_nodes(text))
    for name, weight in args.weight or []:
        ring = ring.with_weight(name, weight)
    if after.down is None:
        down = [name for name in before.down or [] if name in ring]
    else:
        ring, down = ring.with_down([]), after.down
    return old.with_down(before.down or []), new._replace(ring=ring).with_down(down)


def _handed_over(old: Ring, new: Ring) -> Ring:
    """Where nodes hold slots and the new list assigns none, it is reached from the old ring."""
    holds_slots = any(each.name == old.scheme and "slots" in each.fields for each in schemes())
    if not holds_slots or (old.scheme, old.options) != (new.scheme, new.options):
        return new
    listed = [replace(node, slots=None) for node in new.nodes]
    if new != Ring(listed, new.scheme, **new.options):
        return new
    ring = old.with_down([]).with_added(node for node in listed if node.name not in old)
    ring = ring.with_removed(name for name in old if name not in new)
    weights = {node.name: node.weight for node in ring.nodes}
    for node in listed:
        if node.weight != weights[node.name]:
            ring = ring.with_weight(node.name, node.weight)
    return ring


def _with_settings(old: Pool, source: Source) -> Pool:
    """The same servers under another scheme or other options."""
    if not (source.scheme or source.option):
        return old
    scheme, options = source.settings(like=old.ring)
    if scheme == old.ring.scheme:
        nodes = list(old.ring.nodes)
        if Ring([], scheme, **options).options.get("partitions") != old.ring.options.get(
            "partitions"
        ):
            nodes = [replace(node, slots=None) for node in nodes]
        return old._replace(ring=Ring(nodes, scheme, **options).with_down(old.ring.down))
    # Aliases, tokens and slots mean something else under each scheme.
    has_zones = any(each.name == scheme and "zone" in each.fields for each in schemes())
    nodes = [Node(n.name, n.weight, zone=n.zone if has_zones else None) for n in old.ring.nodes]
    return Pool(Ring(nodes, scheme, **options).with_down(old.ring.down))


def _summary(diff: Diff) -> list[str]:
    old, new = scheme_title(diff.old), scheme_title(diff.new)
    method = "exact" if diff.exact else f"sampled, give or take {percent(diff.error)}"
    lines = [
        f"{percent(diff.moved)} of the keys move ({method})",
        f"From {old}, {counted(len(diff.old), 'node')}, "
        f"to {'' if old == new else f'{new}, '}{counted(len(diff.new), 'node')}.",
    ]
    if diff.moved:
        lines.append(f"The least that any scheme could move is {percent(diff.least)}.")
    if diff.needless:
        lines.append(f"{percent(diff.needless)} move between nodes that did not change.")
    return lines


def _report(diff: Diff, nodes: list[Shift]) -> dict[str, object]:
    return {
        **{name: getattr(diff, name) for name in ("moved", "least", "needless", "exact", "error")},
        "nodes": [node._asdict() for node in nodes],
        "flows": [
            {"from": old, "to": new, "share": share} for (old, new), share in diff.flows.items()
        ],
    }


def _print_tables(diff: Diff, nodes: list[Shift]) -> None:
    print(*map(printable, _summary(diff)), "", sep="\n")
    rows = ((n.name, percent(n.before), percent(n.after), n.change or "") for n in nodes)
    print_table([("node", "before", "after", ""), *rows], "<>><")
    flows = list(diff.flows.items())
    shown, rest = flows[:_FLOWS_SHOWN], flows[_FLOWS_SHOWN:]
    if shown:
        print()
        moves = ((old or NOBODY, new or NOBODY, percent(share)) for (old, new), share in shown)
        print_table([("from", "to", "keys"), *moves], "<<>")
    if rest:
        remainder = percent(sum(share for _, share in rest))
        print(f"and {remainder} in {counted(len(rest), 'smaller flow')}, which --json lists")


def _list_moves(old: Ring, new: Ring, args: argparse.Namespace) -> None:
    total = moved = 0

    def moves() -> Iterator[Batch]:
        nonlocal total, moved
        for batch in read_batches(args.keys):
            keys = typed(batch, args.key_type, old, new)
            found = {move.key: (move.old, move.new) for move in old.moves(new, keys)}
            places = [place for place, key in enumerate(keys) if key in found]
            total += len(batch)
            moved += len(places)
            yield [batch[place] for place in places], [found[keys[place]] for place in places]

    with progress(lambda: f"compared {counted(total, 'key')}", shown=not os.isatty(1)):
        if args.json:
            write_json(moves(), lambda answer: {"from": answer[0], "to": answer[1]})
        else:
            write_lines(moves())
    note(f"moved: {moved:,} of {counted(total, 'key')}")
