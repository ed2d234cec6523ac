"""The adapters use nothing that their stock clients keep to themselves."""

import ast
import re
from pathlib import Path

import pytest
import redis

from pages import ROOT

PYTHON = ROOT / "bindings-python/python/anyring/clients"
NODE = ROOT / "bindings-node/lib/clients"
PYTHON_FILES = [*PYTHON.glob("_redis/*.py"), *PYTHON.glob("**/*redis.py"), PYTHON / "_members.py"]
PYTHON_FILES += [PYTHON / name for name in ("_follower.py", "_rounds.py", "discovery.py")]
NODE_FILES = [*NODE.glob("redis/*.js"), *NODE.glob("*redis.js")]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def read_all(paths):
    return "\n".join(path.read_text("utf-8") for path in paths)


def private_in_python(source, ours):
    """The private names that it uses, but for `ours`."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom | ast.Import):
            module = getattr(node, "module", None) or ""
            paths = [f"{module}.{alias.name}".strip(".").split(".") for alias in node.names]
            if not getattr(node, "level", 0):
                found |= {part for path in paths for part in path if is_private(part)}
        elif isinstance(node, ast.Attribute | ast.Constant):
            name = node.attr if isinstance(node, ast.Attribute) else str(node.value)
            if is_private(name) and re.fullmatch("[_a-z]+", name) and name not in ours:
                found.add(name)
    return found


def defined(source):
    """The members of classes: methods, what their bodies name, and what is set on `self`."""
    patterns = (r"def (_\w+)", r"(?m)^    (_\w+)\b", r"self\.(_\w+)(?=[^=\n(]* = )")
    return {name for pattern in patterns for name in re.findall(pattern, source)}


def test_python():
    source = read_all(PYTHON_FILES)
    stock = Path(redis.__file__).parent
    bases = [stock / name for name in ("client.py", "asyncio/client.py", "commands/core.py")]
    ours = defined(source)
    assert len(PYTHON_FILES) > 10 and private_in_python(source, ours) == set()
    mixed_in = defined(
        read_all([PYTHON / "_redis/client.py", PYTHON / "redis.py", PYTHON / "asyncio/_redis.py"])
    )
    assert set(filter(is_private, mixed_in & defined(read_all(bases)))) == set()


@pytest.mark.parametrize(
    "source",
    ["pool._available_connections", "from redis._defaults import X", "getattr(c, '_sock')"],
)
def test_the_python_check_can_fail(source):
    assert private_in_python(source, defined(read_all(PYTHON_FILES)))


def hidden_by_ioredis():
    """The members that its typings mark as private, or keep out of its manual."""
    built = ROOT / "node_modules/ioredis/built"
    names = ("Redis", "Command", "Pipeline", "utils/Commander", "connectors/AbstractConnector")
    typings = read_all(built / f"{name}.d.ts" for name in names)
    private = re.findall(r"(?:private|protected) (?:static |readonly )*(\w+)", typings)
    ignored = re.findall(r"@ignore[^/]*/\s*(?:static |readonly |get )*(\w+)", typings)
    # The manual's page on `Command` shows `sendCommand`. Our own objects have the other two names.
    allowed = {"sendCommand", "keys", "protocol"}
    return {*private, *ignored, "scriptsSet", "addedBuiltinSet", "isPipeline"} - allowed


def private_in_node(source):
    code = re.sub(r"(?s)/\*.*?\*/|(?<!:)//[^\n]*", "", source)
    members = re.findall(r"(?<!\.)\.(\w+)|\['(\w+)'\]", code)
    unpacked = re.findall(r"const \{([^}]*)\} =", code)
    names = {name for pair in members for name in pair} | set(
        re.findall(r"\w+", " ".join(unpacked))
    )
    inner_modules = re.findall(r"require\('((?:ioredis/|redis/|@redis/|@ioredis/)[^']*)", code)
    return {*filter(is_private, names), *names & hidden_by_ioredis(), *inner_modules}


def test_node():
    assert len(NODE_FILES) > 10 and private_in_node(read_all(NODE_FILES)) == set()


@pytest.mark.parametrize(
    "source",
    [
        "client._self",
        "redis.condition",
        "const { connector } = redis",
        "require('ioredis/built/x')",
    ],
)
def test_the_node_check_can_fail(source):
    assert private_in_node(source)
