"""A memcached client's servers, and the news of them, whichever driver has its sockets."""

import json
import socket
from abc import abstractmethod
from dataclasses import dataclass
from ssl import SSLContext
from typing import Any, TypeVar

from .._anyring import engine as native
from ._format import encoded
from ._members import Adapted, Members, OnChange, Routed
from ._servers import ServerList, Servers

_Self = TypeVar("_Self", bound="Cluster")


@dataclass(frozen=True)
class SocketOptions:
    """What only Python's own sockets can do."""

    tls: SSLContext | None = None
    keepalive: tuple[int, int, int] | None = None
    """The seconds before the first probe, the seconds between probes, and their number."""
    module: Any = socket

    def __post_init__(self) -> None:
        if not (self.tls is None or hasattr(self.tls, "wrap_socket")):
            raise TypeError(f"`tls_context` must be an ssl.SSLContext, not {self.tls!r}")

    def apply(self, stream: Any) -> None:
        """For a TCP socket."""
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.keepalive:
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            options = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
            for option, value in zip(options, self.keepalive, strict=True):
                stream.setsockopt(socket.IPPROTO_TCP, option, value)


class Cluster(Members):
    def __init__(
        self, client: native.Client, on_change: OnChange | None, sockets: SocketOptions
    ) -> None:
        super().__init__(client.router(), on_change)
        self.native, self.sockets = client, sockets
        self._start_afresh()

    @classmethod
    def of(
        cls: type[_Self],
        servers: ServerList,
        previous: Servers | None,
        on_change: OnChange | None,
        sockets: SocketOptions,
        **settings: Any,
    ) -> _Self:
        """`settings` are the native client's."""
        for name in ("prefix", "username", "password"):
            settings[name] = encoded(settings.get(name))
        cluster = cls(native.Client(servers.ring, servers.adapt, **settings), on_change, sockets)
        cluster._begin(servers, previous)
        return cluster

    def plain_client(self) -> native.Client | None:
        return None if self.sockets.tls else self.native

    def _set_rings(self, new: Adapted, previous: Adapted | None) -> None:
        self.native.set_servers(new, previous)

    def _has_news(self) -> bool:
        return self.native.has_changes()

    def _take_news(self) -> None:
        if text := self.native.next_change():
            change = json.loads(text)
            self._tell(change["name"], change["up"], change["line"])

    def _forked(self) -> None:
        self._start_afresh()
        self.native.notice_fork()

    @abstractmethod
    def _start_afresh(self) -> None:
        """Makes all that a forked child cannot use."""


class Clustered(Routed):
    _cluster: Cluster

    @property
    def _members(self) -> Members:
        return self._cluster
