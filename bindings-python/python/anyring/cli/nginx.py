"""An upstream block of an nginx configuration file."""

import glob
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import crossplane  # type: ignore[import-untyped]

from .. import Node, Ring
from .files import blame, read_text
from .pool import Pool, choose

# Each with its most arguments: with more, a missing semicolon has swallowed the next line.
_NO_PART_IN_PLACEMENT = {
    "keepalive": 2,
    "keepalive_requests": 1,
    "keepalive_time": 1,
    "keepalive_timeout": 1,
    "ntlm": 0,
    "queue": 2,
    "resolver_timeout": 1,
    "zone": 2,
}
_HEALTH_PARAMETERS = ("fail_timeout=", "max_conns=", "max_fails=")


class _Directive(NamedTuple):
    name: str
    arguments: list[str]
    block: list["_Directive"]
    line: int
    includes: tuple[Path, ...]
    """The chain of included files that led to it."""

    @property
    def place(self) -> str:
        return f"{self.includes[-1]}: line {self.line}" if self.includes else f"line {self.line}"


def read(text: str, folder: Path, wanted: str | None) -> Pool:
    """`folder` is where relative includes start."""
    upstreams = [(" ".join(each.arguments), each) for each in _upstreams(_parse(text), folder)]
    upstream = choose(upstreams, wanted, "upstream")
    nodes, is_down, hashes = [], dict[str, bool](), False
    for directive in _expand(upstream.block, folder, must_exist=True):
        with blame(directive.place):
            if directive.name == "server":
                node, down = _server(directive.arguments)
                if is_down.setdefault(node.name, down) != down:
                    raise ValueError(f"{node.name} is listed both as down and as up")
                nodes.append(node)
            elif directive.name == "hash" and directive.arguments[1:] == ["consistent"]:
                hashes = True
            else:
                _check_harmless(directive)
    if not hashes:
        raise ValueError(f"{upstream.place}: without `hash KEY consistent` nginx ignores the key")
    return Pool(Ring(nodes, "nginx").with_down(name for name, down in is_down.items() if down))


def _parse(text: str, includes: tuple[Path, ...] = ()) -> list[_Directive]:
    def convert(statements: list[dict[str, Any]]) -> list[_Directive]:
        return [
            _Directive(s["directive"], s["args"], convert(s.get("block", [])), s["line"], includes)
            for s in statements
        ]

    # crossplane reads only named files, and would take a BOM for part of a word.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "nginx.conf")
        copy.write_text(f"{text}\n", encoding="utf-8")
        report = crossplane.parse(str(copy), single=True, check_ctx=False, check_args=False)
    for error in report["errors"]:
        reason = error["error"].partition(f" in {copy}")[0] or "the last directive has no semicolon"
        raise ValueError(f"line {error['line']}: {reason}" if error["line"] else reason)
    return convert(report["config"][0]["parsed"])


def _expand(block: Iterable[_Directive], folder: Path, *, must_exist: bool) -> Iterator[_Directive]:
    """The block, with each include replaced by what it names."""
    for directive in block:
        if directive.name != "include":
            yield directive
            continue
        pattern = " ".join(directive.arguments)
        paths = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]
        if must_exist and not paths:
            raise ValueError(f"{directive.place}: the include {folder / pattern} names no file")
        for path in paths:
            if path in directive.includes:
                raise ValueError(f"{directive.place}: {path} includes itself")
            with blame(str(path)):
                included = _parse(read_text(str(path)), (*directive.includes, path))
            yield from _expand(included, folder, must_exist=must_exist)


def _upstreams(block: Iterable[_Directive], folder: Path) -> Iterator[_Directive]:
    # A copy of nginx.conf often comes without its includes, which cannot alter an upstream here.
    for directive in _expand(block, folder, must_exist=False):
        if directive.name == "upstream":
            yield directive
        elif directive.name in ("http", "stream"):
            yield from _upstreams(directive.block, folder)


def _server(arguments: list[str]) -> tuple[Node, bool]:
    """The node, and whether it is marked down."""
    if not arguments:
        raise ValueError("the server has no address")
    name, *parameters = arguments
    weight = 1.0
    for parameter in parameters:
        if re.fullmatch("weight=0*[1-9][0-9]*", parameter):
            weight = float(parameter.removeprefix("weight="))
        elif parameter != "down" and not parameter.startswith(_HEALTH_PARAMETERS):
            known = ", ".join(("weight= (from 1)", "down", *_HEALTH_PARAMETERS))
            raise ValueError(f"cannot honour the server parameter `{parameter}`, only {known}")
    return Node(name, weight), "down" in parameters


def _check_harmless(directive: _Directive) -> None:
    words = " ".join([directive.name, *directive.arguments])
    if directive.name == "resolver" and "server" not in directive.arguments:
        return
    if directive.name not in _NO_PART_IN_PLACEMENT:
        raise ValueError(f"cannot honour `{words}`: the nginx scheme is `hash KEY consistent`")
    if len(directive.arguments) > _NO_PART_IN_PLACEMENT[directive.name]:
        raise ValueError(f"`{words}` has too many arguments: is a semicolon missing?")
