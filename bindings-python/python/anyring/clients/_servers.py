"""From a client's `servers` argument to a ring."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, TypeAlias

from .. import Node, Ring, schemes
from .._anyring import router as native
from .discovery import Source

Server: TypeAlias = str | Node | tuple[Any, ...] | list[Any]
Listed: TypeAlias = Iterable[Server] | Mapping[Any, float] | str | Ring
Servers: TypeAlias = Listed | Source
Address: TypeAlias = tuple[str, int] | str
"""A host and a port, or a socket's path."""

MEMCACHED_PORT = 11211


def address(name: str, default_port: int = MEMCACHED_PORT) -> Address:
    host, port = native.address(name, default_port)
    return host if port is None else (host, port)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"


def node(server: Server, *, pairs_have_ports: bool) -> Node:
    """In ("host", 2) pymemcache reads a port, and python-memcached a weight."""
    match server:
        case Node():
            return server
        case str():
            return Node(server)
        case (str(host), port, weight):
            return Node(host_and_port(host, port), weight)
        case (str(name), number):
            is_whole_address = re.fullmatch(r"(unix:|/).*|(.*\]|[^:]+):\d+", name)
            if pairs_have_ports and not is_whole_address:
                return Node(host_and_port(name, number))
            if number == MEMCACHED_PORT:
                raise ValueError(f"{server!r} would be a name and a weight: write host:port")
            return Node(name, number)
    raise TypeError(
        f"a server must be a name, a pair, (host, port, weight) or a Node, not {server!r}"
    )


@dataclass(frozen=True)
class ServerList:
    """A client's servers, and how it reads a list of them."""

    ring: Ring
    adapt: bool
    """Whether the router may respell names and add options. Not so if a Ring was given."""
    pairs_have_ports: bool
    check: Callable[[Ring], object]
    source: Source | None = None
    """What is to list the servers. The ring then has none."""

    @classmethod
    def of(
        cls,
        servers: Servers,
        scheme: str | None,
        options: Mapping[str, Any],
        *,
        pairs_have_ports: bool,
        check: Callable[[Ring], object] = lambda ring: [address(name) for name in ring],
    ) -> "ServerList":
        if isinstance(servers, Source):
            return cls(_built((), scheme, **options), True, pairs_have_ports, check, servers)
        ring = _ring_of(servers, scheme, options, pairs_have_ports)
        check(ring)
        return cls(ring, not isinstance(servers, Ring), pairs_have_ports, check)

    def replaced(self, servers: Servers, in_use: Ring) -> "ServerList":
        """A list gets the scheme in use. A Ring brings its own."""
        model = servers if isinstance(servers, Ring) else in_use
        return self.of(
            servers,
            model.scheme,
            model.options,
            pairs_have_ports=self.pairs_have_ports,
            check=self.check,
        )

    def changed(self, ring: Ring) -> "ServerList":
        """For a ring that was made of the one in use, with names as a user wrote them."""
        return replace(self.replaced(ring, ring), adapt=True)


def _ring_of(
    servers: Listed, scheme: str | None, options: Mapping[str, Any], pairs_have_ports: bool
) -> Ring:
    """Equal arguments share one ring."""
    if isinstance(servers, Ring):
        settings = {"scheme": servers.scheme, **servers.options}
        for name, value in {"scheme": scheme or servers.scheme, **options}.items():
            if settings.get(name) != value:
                raise ValueError(f"`{name}` is {value!r} here, but not in the ring that was given")
        return servers
    if isinstance(servers, str):
        return _parsed(servers, scheme, **options)

    def read(server: Server) -> Node:
        return node(server, pairs_have_ports=pairs_have_ports)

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


def pop_prefix(options: dict[str, Any], servers: Servers, scheme: str | None) -> Any:
    """Takes `prefix` out of the options if the scheme has no such option. The router applies it."""
    is_option = "prefix" in scheme_options(getattr(servers, "scheme", scheme))
    return None if is_option else options.pop("prefix", None)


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
