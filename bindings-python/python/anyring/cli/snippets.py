"""The line of code that builds a ring. Every name goes through the language's own quoting."""

import json
import re

from .. import Node, Ring
from .._description import needed_options


def python(ring: Ring) -> str:
    nodes = [node.name if node == Node(node.name) else node for node in ring.nodes]
    imported = "Ring" if all(isinstance(node, str) for node in nodes) else "Node, Ring"
    options = "".join(f", {name}={value!a}" for name, value in needed_options(ring).items())
    down = f".with_down({sorted(ring.down)!a})" if ring.down else ""
    return f"from anyring import {imported}; ring = Ring({nodes!a}, {ring.scheme!a}{options}){down}"


def javascript(ring: Ring) -> str:
    nodes = [
        node["name"] if node == {"name": node["name"], "weight": 1} else node
        for node in json.loads(ring.to_json())["nodes"]
    ]
    options = {_camel_case(name): value for name, value in needed_options(ring).items()}
    arguments = ", ".join(map(json.dumps, filter(None, [nodes, ring.scheme, options])))
    down = f".withDown({json.dumps(sorted(ring.down))})" if ring.down else ""
    return f'const {{ Ring }} = require("anyring"); const ring = new Ring({arguments}){down};'


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)
