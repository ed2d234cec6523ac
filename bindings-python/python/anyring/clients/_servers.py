"""From a client's server list to a ring, and from a node's name to the address behind it."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, TypeAlias

from .. import Node, Ring, schemes

Server: TypeAlias = str | Node | tuple[Any, ...] | list[Any]
Servers: TypeAlias = Iterable[Server] | Mapping[Any, float] | str | Ring
Address: TypeAlias = tuple[str, int] | str
"""A host and a port, or a socket's path."""

MEMCACHED_PORT = 11211
PHP_MEMCACHE_SCHEMES = ("php-memcache", "php-memcache-standard")

# PHP may hash a port after a socket's path, and a port 0 after an address that has its own.
_SOCKET = re.compile(r"(?:unix:(?://)?|(?=/))(?P<path>.+?)(?::\d+)?")
_HOST = re.compile(
    r"(?:tcp://|inet6?:(?!\d+$))?(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/\s]+))(?::(?P<port>\d+))?(?::0)?"
)


def address(name: str, default_port: int = MEMCACHED_PORT) -> Address:
    if socket := _SOCKET.fullmatch(name):
        return socket["path"]
    if (host := _HOST.fullmatch(name)) and int(host["port"] or 0) < 1 << 16:
        return host["ipv6"] or host["host"], int(host["port"] or default_port)
    # A URL may hold a password.
    shown = re.sub(r"//.*@", "//...@", name)
    raise ValueError(
        f"the server {shown!r} is not host, host:port, [IPv6 address]:port or a socket's path"
    )


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"


def _respelled(name: str, scheme: str | None) -> str:
    """The name as the scheme's program has it, without the marks of Python's clients."""
    if socket := _SOCKET.fullmatch(name):
        path = name[socket.start("path") :]
        return f"unix://{path}" if scheme in PHP_MEMCACHE_SCHEMES else path
    return re.sub(r"^inet6?:(?!\d+$)", "", name)


def node(server: Server, scheme: str | None, *, pairs_have_ports: bool) -> Node:
    """In ("host", 2) pymemcache reads a port, and python-memcached a weight."""
    match server:
        case Node():
            return replace(server, name=_respelled(server.name, scheme))
        case str():
            return Node(_respelled(server, scheme))
        case (str(host), port, weight):
            return Node(host_and_port(host, port), weight)
        case (str(name), number):
            is_whole_address = _SOCKET.fullmatch(name) or re.fullmatch(r"(.*\]|[^:]+):\d+", name)
            if pairs_have_ports and not is_whole_address:
                return Node(host_and_port(name, number))
            if number == MEMCACHED_PORT:
                raise ValueError(f"{server!r} would be a name and a weight: write host:port")
            return Node(_respelled(name, scheme), number)
    raise TypeError(
        f"a server must be a name, a pair, (host, port, weight) or a Node, not {server!r}"
    )


def ring_of(
    servers: Servers, scheme: str | None, options: Mapping[str, Any], *, pairs_have_ports: bool
) -> Ring:
    """The ring for a client's arguments. Equal arguments share one ring."""
    if isinstance(servers, Ring):
        settings = {"scheme": servers.scheme, **servers.options}
        for name, value in {"scheme": scheme or servers.scheme, **options}.items():
            if settings.get(name) != value:
                raise ValueError(f"`{name}` is {value!r} here, but not in the ring that was given")
        return servers
    if isinstance(servers, str):
        parsed = _parsed(servers, scheme, **options)
        servers, scheme, options = parsed.nodes, parsed.scheme, parsed.options

    def read(server: Server) -> Node:
        return node(server, scheme, pairs_have_ports=pairs_have_ports)

    if isinstance(servers, Mapping):
        nodes = [replace(read(server), weight=weight) for server, weight in servers.items()]
    else:
        nodes = [read(server) for server in servers]
    # A ring puts a set in an order that is the same in every process.
    ordered = frozenset(nodes) if isinstance(servers, set | frozenset) else tuple(nodes)
    return _built(ordered, scheme, **options)


_built: Callable[..., Ring] = lru_cache(maxsize=32, typed=True)(Ring)
_parsed: Callable[..., Ring] = lru_cache(maxsize=32, typed=True)(Ring.parse)


@cache
def scheme_options(scheme: str | None) -> frozenset[str]:
    """The names of a scheme's options. An unknown scheme is refused when its ring is built."""
    return frozenset(name for each in schemes() if each.name == scheme for name in each.options)


def split_arguments(
    constructor: Callable[..., Any], args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments after `servers` that the stock client takes, by name, and all the others."""
    signature = _signature(constructor)
    own = {name: value for name, value in keywords.items() if name in signature.parameters}
    others = {name: value for name, value in keywords.items() if name not in own}
    _, _, *arguments = signature.bind(None, None, *args, **own).arguments.items()
    return dict(arguments), others


_signature = cache(inspect.signature)
