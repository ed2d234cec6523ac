"""Keys in batches: reading them from a stream, and writing an answer for each."""

import argparse
import codecs
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from .. import Ring
from .files import blame, open_bytes
from .output import print_table

_CHUNK = 1 << 16
_LONGEST_LINE = 1 << 20
_INTEGER = re.compile(rb"-?[0-9]{1,20}")

NO_NODE_MARK = "-"


def add_key_arguments(parser: argparse.ArgumentParser, about: str) -> None:
    parser.add_argument("--keys", metavar="FILE", help=f"{about}, one a line; - is standard input")
    parser.add_argument(
        "--key-type",
        choices=("text", "integer"),
        help="what a key such as 42 is, to the schemes that tell the two apart",
    )


def read_batches(path: str) -> Iterator[list[bytes]]:
    """The lines of a file that are not blank, as soon as they arrive."""
    with blame(path), open_bytes(path) as file:
        pending, at_start = b"", True
        while True:
            chunk = file.read1(_CHUNK)
            pending += chunk
            end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1 if chunk else len(pending)
            lines, pending = pending[:end], pending[end:]
            if len(pending) > _LONGEST_LINE:
                raise ValueError(f"a line is past the limit of {_LONGEST_LINE >> 20} MiB")
            if at_start and lines:
                if lines.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    raise ValueError("this is UTF-16 text: save it as UTF-8")
                lines, at_start = lines.removeprefix(codecs.BOM_UTF8), False
            if batch := list(filter(bytes.strip, lines.splitlines())):
                yield batch
            if not chunk:
                return


def typed(keys: list[bytes], key_type: str | None, *rings: Ring) -> Sequence[bytes | int]:
    """The keys as the rings are to take them."""
    if key_type == "integer":
        for key in keys:
            if not _INTEGER.fullmatch(key):
                raise ValueError(f"the key {_text(key)[:80]!r} is not a 64-bit decimal integer")
        return list(map(int, keys))
    for ring in (ring for ring in rings if ring.takes_integers and not key_type):
        for key in filter(_INTEGER.fullmatch, keys):
            raise ValueError(
                f"{ring.scheme} places the integer {_text(key)} and the text {_text(key)!r} "
                "differently: add --key-type integer or --key-type text"
            )
    return keys


def _text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


Answer = tuple[str | None, ...]
"""Some node names for one key. None is no node."""
Batch = tuple[Sequence[bytes], Sequence[Answer]]


def write_lines(batches: Iterable[Batch]) -> None:
    """Writes each key and its names: aligned at a terminal, or else verbatim between tabs."""
    for keys, answers in batches:
        cells = {each: [name or NO_NODE_MARK for name in each] for each in set(answers)}
        rows = zip(keys, answers, strict=True)
        if os.isatty(1):
            print_table(((_text(key), "  ".join(cells[each])) for key, each in rows), "<<")
        else:
            ends = {each: "\t".join(["", *cells[each]]).encode() + b"\n" for each in cells}
            sys.stdout.buffer.write(b"".join([key + ends[each] for key, each in rows]))
        sys.stdout.flush()


def write_json(batches: Iterable[Batch], members: Callable[[Answer], dict[str, object]]) -> None:
    """Writes one list, with an object for each key on a line of its own."""
    opening = "["
    for keys, answers in batches:
        ends = {each: json.dumps(members(each))[1:] for each in set(answers)}
        for key, each in zip(keys, answers, strict=True):
            sys.stdout.write(f"{opening}\n{{{_key_member(key)}, {ends[each]}")
            opening = ","
        sys.stdout.flush()
    print("[]" if opening == "[" else "\n]")


def _key_member(key: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return f'"key": {json.dumps(key.decode())}'
    return f'"key": null, "key_hex": "{key.hex()}"'
