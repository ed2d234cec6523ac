"""List the schemes, or show one's options."""

import argparse
import json
from dataclasses import asdict

from .. import Ring, Scheme, schemes
from .output import Status, print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the scheme to show in full")


def run(args: argparse.Namespace) -> Status:
    listed = schemes()
    if args.name is not None:
        name = Ring([], args.name).scheme
        listed = [scheme for scheme in listed if scheme.name == name]
    if args.json:
        print_json([asdict(scheme) for scheme in listed])
    elif args.name is None:
        print_table([("scheme", "matches"), *((each.name, each.matches) for each in listed)], "<<")
    else:
        _print_in_full(listed[0])
    return Status.OK


def _print_in_full(scheme: Scheme) -> None:
    print(f"{scheme.name}: {scheme.matches}")
    print(f"A node has: {', '.join(['name', 'weight', *scheme.fields])}")
    for option in scheme.options.values():
        print(f"\n--option {option.name}=VALUE\n  {option.about}")
        print(f"  {option.allowed}; by default {json.dumps(option.default)}")
