"""A ring's attributes, read from its JSON document."""

import json
from typing import NamedTuple

from ._anyring import Ring
from ._records import Node, OptionValue

_SHOWN_NODES = 6


class Description(NamedTuple):
    scheme: str
    options: dict[str, OptionValue]
    nodes: tuple[Node, ...]
    down: frozenset[str]


def describe(text: str) -> Description:
    document = json.loads(text)
    for node in document["nodes"]:
        if "tokens" in node:
            node["tokens"] = map(int, node["tokens"])
    nodes = tuple(Node(**node) for node in document["nodes"])
    return Description(document["scheme"], document["options"], nodes, frozenset(document["down"]))


def needed_options(ring: Ring) -> dict[str, OptionValue]:
    """The options that it takes to build this ring again: those that are not at their defaults."""
    needed = ring.options
    for name in sorted(needed):
        others = {other: value for other, value in needed.items() if other != name}
        try:
            if Ring([], ring.scheme, **others).options == ring.options:
                needed = others
        except ValueError:
            continue  # The others are not valid with this one at its default.
    return needed


def represent(ring: Ring) -> str:
    shown = [
        repr(node.name if node == Node(node.name) else node) for node in ring.nodes[:_SHOWN_NODES]
    ]
    if len(ring) > _SHOWN_NODES:
        shown.append(f"... {len(ring) - _SHOWN_NODES} more")
    options = "".join(f", {name}={value!r}" for name, value in needed_options(ring).items())
    down = f".with_down({sorted(ring.down)!r})" if ring.down else ""
    return f"Ring([{', '.join(shown)}], {ring.scheme!r}{options}){down}"
