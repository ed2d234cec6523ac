"""Name the node of each key."""

import argparse
import os
from collections.abc import Iterable, Iterator

from .files import STDIN
from .keys import Answer, Batch, add_key_arguments, read_batches, typed, write_json, write_lines
from .output import Status, counted, note, progress
from .rings import add_ring_arguments, load_ring, positive_integer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ring_arguments(parser.add_argument_group("the ring"))
    parser.add_argument(
        "key", nargs="*", metavar="KEY", help="with none, keys come from standard input"
    )
    add_key_arguments(parser, "read the keys from a file")
    parser.add_argument(
        "--replicas", type=positive_integer, metavar="N", help="name up to N nodes, best first"
    )


def run(args: argparse.Namespace) -> Status:
    batches = _key_batches(args)
    ring = load_ring(args)
    total = unplaced = 0

    def answered() -> Iterator[Batch]:
        nonlocal total, unplaced
        for batch in batches:
            keys = typed(batch, args.key_type, ring)
            answers: list[Answer]
            if args.replicas:
                answers = [tuple(ring.replicas(key, args.replicas)) or (None,) for key in keys]
            else:
                answers = list(zip(ring.get_many(keys)))
            total += len(batch)
            unplaced += answers.count((None,))
            yield batch, answers

    def members(answer: Answer) -> dict[str, object]:
        replicas = {"replicas": list(filter(None, answer))} if args.replicas else {}
        return {"node": answer[0], **replicas}

    with progress(lambda: f"placed {counted(total, 'key')}", shown=not os.isatty(1)):
        if args.json:
            write_json(answered(), members)
        else:
            write_lines(answered())
    if unplaced:
        note(f"anyring: no node for {unplaced:,} of {counted(total, 'key')}")
    return Status.NEGATIVE if unplaced else Status.OK


def _key_batches(args: argparse.Namespace) -> Iterable[list[bytes]]:
    if args.key and args.keys:
        raise ValueError("give the keys as arguments or with --keys, not both")
    if args.key and args.key != [STDIN]:
        return [list(map(os.fsencode, args.key))]
    path = args.keys or STDIN
    if path == args.file == STDIN:
        raise ValueError("the servers and the keys cannot both come from standard input")
    if os.isatty(0) and not (args.keys or args.key):
        raise ValueError("give the keys as arguments, with --keys FILE, or on standard input")
    return read_batches(path)
