"""A pool of a twemproxy configuration file."""

import re

import yaml

from .. import Node, Ring
from .files import blame
from .pool import Pool, choose

_OPTIONS = ("hash", "hash_tag")
_READ = {*_OPTIONS, "auto_eject_hosts", "distribution", "servers"}
_NO_PART_IN_PLACEMENT = {
    "backlog",
    "client_connections",
    "listen",
    "preconnect",
    "redis",
    "redis_auth",
    "redis_db",
    "reuseport",
    "server_connections",
    "server_failure_limit",
    "server_retry_timeout",
    "tcpkeepalive",
    "timeout",
}
_SERVER = re.compile(r"(?P<name>/\S+|\S+:[0-9]+):(?P<weight>[0-9]+)(?: (?P<alias>[^ ]+))?")


def read(text: str, wanted: str | None) -> Pool:
    settings = _mapping(choose(list(_mapping(_compose(text)).items()), wanted, "pool"))
    for name, value in settings.items():
        if name not in _READ | _NO_PART_IN_PLACEMENT:
            raise _fault(value, f"twemproxy has no setting {name!r}, and a fork's may move keys")
    distribution = settings.get("distribution")
    if distribution and _text(distribution) != "ketama":
        raise _fault(distribution, f"the distribution {_text(distribution)!r} is not ketama")
    servers = settings.get("servers")
    if not isinstance(servers, yaml.SequenceNode):
        raise ValueError("the pool has no list of servers")
    options = {name: _text(settings[name]) for name in _OPTIONS if name in settings}
    ring = Ring([_server(entry) for entry in servers.value], "twemproxy", **options)
    ejects = "auto_eject_hosts" in settings and _flag(settings["auto_eject_hosts"])
    return Pool(ring, None if ejects else "the pool does not set auto_eject_hosts: true")


def _compose(text: str) -> yaml.Node:
    """The untyped tree: twemproxy takes every value as text, even 010 or `no`."""
    try:
        root = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        # The full message quotes the line, which can hold a password.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}this is not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"this is not valid YAML: {str(error).splitlines()[0]}") from None
    if root is None:
        raise ValueError("it has no pool")
    return root


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"


def _fault(node: yaml.Node, message: str) -> ValueError:
    return ValueError(f"{_line(node)}: {message}")


def _mapping(node: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _fault(node, "expected a pool's name, with its settings indented under it")
    entries = {}
    for key, value in node.value:
        if _text(key) in entries:
            raise _fault(key, f"{_text(key)!r} is given twice")
        entries[_text(key)] = value
    return entries


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(node, 'expected plain text: put a value such as "{}" in quotes')
    return str(node.value)


def _flag(node: yaml.Node) -> bool:
    if _text(node) not in ("true", "false"):
        raise _fault(node, f"{_text(node)!r} is neither true nor false")
    return _text(node) == "true"


def _server(entry: yaml.Node) -> Node:
    match = _SERVER.fullmatch(_text(entry))
    if not match:
        forms = "host:port:weight or /socket:weight, then perhaps one space and a name"
        raise _fault(entry, f"the server {_text(entry)!r} is not {forms}")
    node = Node(match["name"], float(match["weight"]), alias=match["alias"])
    with blame(_line(entry)):
        Ring([node], "twemproxy")
    return node
