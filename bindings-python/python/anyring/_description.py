"""A ring's attributes, read from its JSON document."""

import json
from functools import cache
from typing import Any, NamedTuple

from ._anyring import Ring
from ._records import Node, OptionValue, shown
from ._schemes import schemes

_SHOWN_NODES = 6


class Description(NamedTuple):
    options: dict[str, OptionValue]
    nodes: tuple[Node, ...]


def describe(text: str) -> Description:
    document = json.loads(text)
    for node in document["nodes"]:
        if "tokens" in node:
            node["tokens"] = map(int, node["tokens"])
    nodes = tuple(Node(**node) for node in document["nodes"])
    return Description(_defaults()[document["scheme"]] | document["options"], nodes)


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    """A document leaves out some options that are at their defaults."""
    return {
        scheme.name: {name: scheme.options[name].default for name in sorted(scheme.options)}
        for scheme in schemes()
    }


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
    nodes = [
        shown(node.name if node == Node(node.name) else node) for node in ring.nodes[:_SHOWN_NODES]
    ]
    if len(ring) > _SHOWN_NODES:
        nodes.append(f"... {len(ring) - _SHOWN_NODES} more")
    options = "".join(f", {name}={shown(value)}" for name, value in needed_options(ring).items())
    down = f".with_down({shown(sorted(ring.down))})" if ring.down else ""
    return f"Ring([{', '.join(nodes)}], {ring.scheme!r}{options}){down}"
