"""Find the scheme that a cluster uses, from where its keys are."""

import argparse
import json
import os
import re
import textwrap
from collections import defaultdict
from pathlib import Path

from .. import Candidate, Identification, Node, identify
from . import memcached, observations, snippets
from .files import blame
from .observations import Observation
from .output import (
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
from .rings import Source, add_list_arguments, assignment, parse_nodes, positive_integer

_TRUSTED = ("identified", "indistinguishable", "likely")
_CANONICAL_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,19}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evidence = parser.add_mutually_exclusive_group(required=True)
    evidence.add_argument(
        "observed",
        nargs="?",
        metavar="FILE",
        help="keys, each with the server that holds it; - is standard input",
    )
    evidence.add_argument("--memcached", metavar="LIST", help="sample these servers, read-only")
    parser.add_argument(
        "--sample",
        type=positive_integer,
        metavar="N",
        help="keys to take from memcached in all (default: 400 for each server)",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=10.0,
        metavar="SECONDS",
        help="for each exchange with a server (default: 10)",
    )
    parser.add_argument(
        "--strip-prefix",
        type=os.fsencode,
        default=b"",
        metavar="TEXT",
        help="use only the keys that start with this, and leave it out of the hash",
    )
    known = parser.add_argument_group("the pool, as far as it is known")
    add_list_arguments(known)
    known.add_argument(
        "--other-name",
        action="append",
        type=assignment,
        metavar="NODE=NAME",
        help="a name by which the clients may know a node; repeat for more",
    )
    parser.add_argument("--save", metavar="FILE", help="write the ring's JSON, if it is confirmed")


def run(args: argparse.Namespace) -> Status:
    source = Source.of(args)
    nodes = source.load_nodes() if source.lists_nodes else None
    if args.memcached is None:
        observed = observations.read(args.observed)
    else:
        with blame("--memcached"):
            servers = parse_nodes(args.memcached)
        names = list(dict.fromkeys(server.name for server in servers))
        with progress(lambda: f"sampling {counted(len(names), 'server')}"):
            observed = memcached.sample(names, args.sample or 400 * len(names), args.timeout)
        nodes = nodes or servers
    prefix = args.strip_prefix
    observed = [(key[len(prefix) :], node) for key, node in observed if key.startswith(prefix)]
    with progress(lambda: f"trying every scheme on {counted(len(observed), 'key')}"):
        found, integer_keys = _search(observed, nodes, args.other_name or [])

    is_trusted = found.verdict in _TRUSTED
    if args.save and is_trusted:
        Path(args.save).write_text(found[0].ring.to_json() + "\n", encoding="utf-8")
    if args.json:
        print_json([_report(candidate, found, integer_keys) for candidate in found])
        note(_verdict(found))
    else:
        print(textwrap.fill(printable(_verdict(found)), 100, break_on_hyphens=False))
        if found:
            _print_candidates(found)
            _print_code(found, integer_keys, prefix)
    return Status.OK if is_trusted else Status.NEGATIVE


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{0,5}\.?[0-9]{1,5}", text) or not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, above 0, to 86400")
    return float(text)


def _search(
    observed: list[Observation], nodes: tuple[Node, ...] | None, offered: list[tuple[str, str]]
) -> tuple[Identification, bool]:
    """What fits, and whether the keys were integers: a file cannot tell 42 from "42"."""
    other_names = defaultdict(list)
    for node, name in offered:
        other_names[node].append(name)
    found = identify(observed, nodes, other_names=other_names)
    if not found and all(_CANONICAL_INTEGER.fullmatch(key) for key, _ in observed):
        integers = [(int(key), node) for key, node in observed]
        return identify(integers, nodes, other_names=other_names), True
    return found, False


def _verdict(found: Identification) -> str:
    if found.verdict == "nothing-fits":
        return f"{found.message}. See --other-name, --strip-prefix and --nodes."
    return f"{found.message}."


def _report(candidate: Candidate, found: Identification, integer_keys: bool) -> dict[str, object]:
    document = json.loads(candidate.ring.to_json())
    return {
        **{name: document[name] for name in ("scheme", "options", "nodes", "down")},
        "agreement": candidate.agreement,
        "verdict": found.verdict,
        "observed_names": candidate.observed_names,
        "key_type": "integer" if integer_keys else "text",
        "python": snippets.python(candidate.ring),
        "javascript": snippets.javascript(candidate.ring),
    }


def _print_candidates(found: Identification) -> None:
    print()
    rows = ((percent(each.agreement), scheme_title(each.ring)) for each in found)
    print_table([("agreement", "scheme"), *rows], "><")
    ring, spellings = found[0].ring, found[0].observed_names
    nodes = [("node", "weight", "")]
    for node in ring.nodes:
        remarks = [f"seen as {spellings[node.name]}"] if node.name in spellings else []
        remarks += ["down"] if node.name in ring.down else []
        nodes.append((node.name, f"{node.weight:.15g}", ", ".join(remarks)))
    print()
    print_table(nodes, "<><")


def _print_code(found: Identification, integer_keys: bool, prefix: bytes) -> None:
    ring = found[0].ring
    print()
    if found.verdict not in _TRUSTED:
        print("This is a guess. Confirm it with more keys before you rely on it.")
    if ring.takes_integers:
        print(f"Give it the keys as {'integers' if integer_keys else 'text'}.")
    if prefix:
        print(f"Give it the keys without the prefix {printable(os.fsdecode(prefix))}")
    print(f"Python:\n{snippets.python(ring)}\nJavaScript:\n{snippets.javascript(ring)}")
