"""Checks the types of arguments and spells them for the C layer, which checks their values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, SupportsIndex

from ._anyring import Ring
from ._records import Node

_Entry = tuple[str, float, list[tuple[str, str]]]


def real(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{what} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {value!r}")
    return value


def _decimal(what: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{what} must be an int, not {value!r}")
    return f"{value.__index__():d}"


def _several(what: str, items: object) -> Iterable[Any]:
    if isinstance(items, str | bytes | Node) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, not the single {type(items).__name__} {items!r}")
    return items


def _token(token: object) -> str:
    # Documents and drivers write tokens as decimal strings.
    return _decimal("a token", int(token) if isinstance(token, str) else token)


def _slot_range(pair: object) -> str:
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise TypeError(f"a range of slots must be a pair (first, last), not {pair!r}")
    return "-".join(_decimal("a slot", slot) for slot in pair)


def _entry(node: object) -> _Entry:
    if isinstance(node, str):
        return node, 1.0, []
    if isinstance(node, Mapping):
        node = Node(**node)
    if not isinstance(node, Node):
        raise TypeError(
            f'a node must be a name such as "host:11211" or a Node, not {node!r}; '
            "give weights as Node(name, weight) or as a mapping from name to weight"
        )
    name = _text("a node's name", node.name)
    fields = [
        (field, _text(f"the {field} of node {name!r}", text))
        for field, text in (("alias", node.alias), ("zone", node.zone))
        if text is not None
    ]
    if node.tokens is not None:
        fields.append(("tokens", ",".join(map(_token, node.tokens))))
    if node.slots is not None:
        fields.append(("slots", ",".join(map(_slot_range, node.slots))))
    return name, real(f"the weight of node {name!r}", node.weight), fields


def node_entries(nodes: object) -> Iterator[_Entry]:
    """Each node's name, weight and other fields."""
    if isinstance(nodes, Ring):
        raise TypeError("the nodes must be a list, not a Ring: pass its `nodes`")
    if isinstance(nodes, Mapping):
        return (_entry(Node(name, weight)) for name, weight in nodes.items())
    entries = map(_entry, _several("the nodes", nodes))
    # A set's order differs between processes, and many schemes depend on the order.
    return iter(sorted(entries)) if isinstance(nodes, set | frozenset) else entries


def name_list(names: object) -> list[str]:
    return [
        name.name if isinstance(name, Node) else _text("a node's name", name)
        for name in _several("the names", names)
    ]


def option_texts(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """The options as text. One that is None is not given."""
    texts = []
    for name, value in options.items():
        if isinstance(value, bool):
            texts.append((name, str(value).lower()))
        elif isinstance(value, str):
            texts.append((name, value))
        elif isinstance(value, SupportsIndex):
            texts.append((name, _decimal(name, value)))
        elif value is not None:
            raise TypeError(f"the option `{name}` must be a str, an int or a bool, not {value!r}")
    return texts
