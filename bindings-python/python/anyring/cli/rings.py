"""From arguments and files to rings."""

import argparse
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from .. import Node, Ring
from .._description import needed_options
from .._records import OptionValue
from .files import blame, read_text
from .pool import Pool, extra

_NGINX = re.compile(r"(?<![^\s;{}])(?:upstream\s+[^\s;{}]+|http|stream)\s*\{")
_TWEMPROXY = re.compile(r"""^[ \t]+["']?(?:servers|listen)["']? *:(?!\S)""", re.MULTILINE)
# Between them, these take every field that a node can have.
_LIST_READERS = ("rendezvous", "twemproxy", "cassandra", "redis-cluster")


@dataclass(frozen=True)
class Source:
    """What the command line says of one ring."""

    nodes: str | None = None
    file: str | None = None
    pool: str | None = None
    scheme: str | None = None
    option: list[tuple[str, str]] = field(default_factory=list)
    down: list[str] | None = None

    @classmethod
    def of(cls, args: argparse.Namespace, prefix: str = "") -> "Source":
        given = ((each.name, getattr(args, prefix + each.name, None)) for each in fields(cls))
        return cls(**{name: value for name, value in given if value is not None})

    @property
    def lists_nodes(self) -> bool:
        return self.nodes is not None or self.file is not None

    def load(self, like: Ring | None = None) -> Pool:
        """The ring, before `down`. A plain list takes what is left unsaid from `like`."""
        if not self.lists_nodes:
            raise ValueError("name the servers with --nodes LIST or --file FILE")
        with blame(self._place):
            text = self._text()
            pool = self._described(text)
        if pool is None:
            scheme, options = self.settings(like)
            with blame(self._place):
                pool = Pool(Ring.parse(text, scheme, **options))
        elif self.scheme or self.option:
            with blame(self._place):
                # Parsing a document refuses a scheme or an option that contradicts it.
                Ring.parse(pool.ring.to_json(), self.scheme, **self._options())
        if not pool.ring:
            raise ValueError(f"{self._place} lists no server")
        return pool

    def load_nodes(self) -> tuple[Node, ...]:
        """The nodes alone, for when the scheme is not known."""
        with blame(self._place):
            text = self._text()
            pool = self._described(text)
            return pool.ring.nodes if pool else parse_nodes(text)

    def settings(self, like: Ring | None) -> tuple[str, Mapping[str, OptionValue]]:
        """The scheme and its options, checked."""
        scheme = self.scheme or (like.scheme if like is not None else "")
        inherited = needed_options(like) if like is not None and like.scheme == scheme else {}
        options = inherited | self._options()
        if not scheme:
            raise ValueError(
                f"{self._place} names no scheme, so give --scheme: `anyring schemes` lists them, "
                "and `anyring identify` finds the one that a cluster uses"
            )
        Ring([], scheme, **options)
        return scheme, options

    @property
    def _place(self) -> str:
        return self.file or "the list of nodes"

    def _options(self) -> dict[str, OptionValue]:
        options: dict[str, OptionValue] = {}
        for name, value in self.option:
            if name in ("nodes", "scheme", "text"):
                raise ValueError(f"`{name}` is not an option of any scheme")
            if options.setdefault(name, value) != value:
                raise ValueError(f"the option `{name}` is given twice")
        return options

    def _text(self) -> str:
        if self.nodes is not None and os.path.isfile(self.nodes):
            raise ValueError(
                f"{self.nodes} is a file: read it with --file, or add a comma if it names a node"
            )
        text = read_text(self.file) if self.file else self.nodes
        if not (text and text.strip()):
            raise ValueError("it is empty")
        return text

    def _described(self, text: str) -> Pool | None:
        """The ring of a text that names its own scheme, or None for a plain list."""
        is_document = text.lstrip().startswith("{")
        bare = "" if is_document else re.sub("#.*", "", text)
        if _NGINX.search(bare):
            with extra("nginx"):
                from . import nginx
            return nginx.read(text, Path(self.file or "").parent, self.pool)
        if _TWEMPROXY.search(bare):
            with extra("twemproxy"):
                from . import twemproxy
            return twemproxy.read(text, self.pool)
        return Pool(Ring.parse(text)) if is_document else None


def load_ring(args: argparse.Namespace) -> Ring:
    source = Source.of(args)
    return source.load().with_down(source.down or [])


def parse_nodes(text: str) -> tuple[Node, ...]:
    """The nodes of a plain list, under no scheme in particular."""
    errors = []
    for scheme in _LIST_READERS:
        try:
            nodes = Ring.parse(text, scheme).nodes
        except ValueError as error:
            errors.append(error)
            continue
        if not nodes:
            raise ValueError("it lists no server")
        return nodes
    raise errors[0]


def name_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def positive_integer(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


class _Joined(argparse.Action):
    """Makes one list of all that are given."""

    def __call__(
        self, _: object, namespace: argparse.Namespace, text: object, __: object = None
    ) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, text if earlier is None else f"{earlier}\n{text}")


def add_list_arguments(
    group: argparse._ArgumentGroup, prefix: str = "", operand: str | None = None
) -> None:
    """The arguments that name the servers. With `operand`, the file can also stand alone."""
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        f"--{prefix}nodes",
        action=_Joined,
        metavar="LIST",
        help="the servers, as in a:11211,b:11211=2",
    )
    file = either.add_argument(
        f"--{prefix}file",
        metavar="FILE",
        help="a server list, a ring's JSON, or a twemproxy or nginx configuration",
    )
    if operand:
        about = f"short for --{prefix}file {operand}"
        either.add_argument(
            file.dest, nargs="?", default=argparse.SUPPRESS, metavar=operand, help=about
        )
    group.add_argument(
        f"--{prefix}pool", metavar="NAME", help="the pool or upstream, if the file has several"
    )


def add_ring_arguments(
    group: argparse._ArgumentGroup, prefix: str = "", operand: str | None = None
) -> None:
    add_list_arguments(group, prefix, operand)
    group.add_argument(
        f"--{prefix}scheme", metavar="NAME", help="the placement rule: see `anyring schemes`"
    )
    group.add_argument(
        f"--{prefix}option",
        action="append",
        type=assignment,
        metavar="NAME=VALUE",
        help="an option of the scheme; repeat for more",
    )
    group.add_argument(
        f"--{prefix}down",
        action="extend",
        type=name_list,
        metavar="NAMES",
        help="the nodes that are down, separated by commas",
    )
