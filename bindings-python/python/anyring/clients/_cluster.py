"""A memcached client's servers, and the news of them, whichever driver has its sockets."""

import json
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from os import getpid
from ssl import SSLContext
from typing import Any

from .. import Ring
from .._anyring import engine as native
from ._format import encoded
from ._router import Health, OnChange, log
from ._servers import ServerList, Servers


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


class Cluster:
    """`settings` are the native client's."""

    def __init__(
        self,
        servers: ServerList,
        previous: Servers | None,
        on_change: OnChange | None,
        sockets: SocketOptions,
        **settings: Any,
    ) -> None:
        if not (on_change is None or callable(on_change)):
            raise TypeError(f"`on_change` must take a name and a bool, but is {on_change!r}")
        for name in ("prefix", "username", "password"):
            settings[name] = encoded(settings.get(name))
        self.native = native.Client(servers.ring, servers.adapt, **settings)
        self.sockets = sockets
        self._list, self._on_change = servers, on_change
        self._ring = -1, servers.ring
        self._previous: ServerList | None = None
        self._start_afresh()
        if previous is not None:
            self._set_members(servers, servers.replaced(previous, servers.ring))

    @property
    def ring(self) -> Ring:
        self.attend()
        with self._lock:
            if self._ring[0] != (version := self.native.version()):
                self._ring = version, self.native.ring()
            return self._ring[1]

    def health(self) -> dict[str, Health]:
        self.attend()
        return {name: Health(*health) for _, name, *health in self.native.members()}  # type: ignore[arg-type]

    def set_servers(self, servers: Servers, previous: Servers | None) -> None:
        self.notice_fork()
        with self._lock:
            new = self._list.replaced(servers, self.native.ring())
            self._set_members(new, None if previous is None else new.replaced(previous, new.ring))
        self.refresh()

    def change(self, change: Callable[[Ring], Ring]) -> None:
        """Makes new members of the ring in use."""
        self.notice_fork()
        with self._lock:
            self._set_members(self._list.changed(change(self.native.ring())), self._previous)
        self.refresh()

    def _set_members(self, new: ServerList, previous: ServerList | None) -> None:
        old = (previous.ring, previous.adapt) if previous else None
        self.native.set_servers((new.ring, new.adapt), old)
        self._previous = previous

    def refresh(self) -> None:
        """Follows a change that no call has made."""
        self.attend()

    def attend(self) -> None:
        """Tells of the servers that have gone or returned."""
        self.notice_fork()
        # A thread that is telling changes takes ours too, and so keeps them in order.
        while self._telling.acquire(blocking=False):
            try:
                for change in iter(self.native.next_change, None):
                    self._tell(**json.loads(change))
            finally:
                self._telling.release()
            if not self.native.has_changes():
                break

    def _tell(self, name: str, up: bool, line: str, **_cause: object) -> None:
        log.warning("%s", line)
        try:
            if self._on_change:
                self._on_change(name, up)
        except Exception:
            log.exception("on_change failed")

    def notice_fork(self) -> None:
        # Not `os.register_at_fork`: servers that fork in C, such as uWSGI, skip its hooks.
        if self._pid != getpid():
            self._start_afresh()
            self.native.notice_fork()

    def _start_afresh(self) -> None:
        """Makes all that a forked child cannot use."""
        self._pid, self._lock, self._telling = getpid(), threading.RLock(), threading.Lock()


class Clustered:
    """What every memcached client offers beside its stock client's methods."""

    __slots__ = ()
    _cluster: Cluster

    @property
    def ring(self) -> Ring:
        """The ring in use, in which the servers that have been failed over are down."""
        return self._cluster.ring

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        return self._cluster.health()

    def set_servers(self, servers: Servers, previous: Servers | None = None) -> None:
        """Changes the servers, at once for every thread. Calls in flight finish.

        `previous` is a ring, or servers under the same scheme, on which values may still lie.
        """
        self._cluster.set_servers(servers, previous)
