"""A client's servers and the news of them, whatever it speaks."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from os import getpid
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeAlias

from .. import Ring
from ._metrics import Measured
from ._servers import ServerList, Servers
from .discovery import Source

if TYPE_CHECKING:
    from .._native_engine import Client
    from .._native_router import Router
    from ._follower import Follower

log = logging.getLogger("anyring")

OnChange: TypeAlias = Callable[[str, bool], object]
Adapted: TypeAlias = tuple[Ring, bool]
"""A ring, and whether it is only a server list."""


class Health(NamedTuple):
    """How a server stands."""

    up: bool
    failures: int
    """How many calls have failed on the way to it or back."""
    hints: int
    """How many keys it has yet to be told to delete."""


class Members(ABC):
    """Threads may share it."""

    _list: ServerList
    """How it reads a list of servers. Sessions, which place their own ids, have none."""
    stock_error: ClassVar[type[Exception]] = ConnectionError
    """What the error of a client that has no servers is too."""

    def __init__(self, router: "Router", on_change: OnChange | None) -> None:
        if not (on_change is None or callable(on_change)):
            raise TypeError(f"`on_change` must take a name and a bool, but is {on_change!r}")
        self.router, self._on_change = router, on_change
        self._previous: ServerList | None = None
        self._follower: Follower | None = None
        self._has_servers = True
        """Not so until a source has listed them."""
        self._ring: tuple[int, Ring] | None = None
        self._pid, self._lock, self._telling = getpid(), threading.RLock(), threading.Lock()

    @property
    def ring(self) -> Ring:
        self.attend()
        with self._lock:
            version = self.router.version()
            if not self._ring or self._ring[0] != version:
                self._ring = version, self.router.ring()
            return self._ring[1]

    def members(self) -> dict[str, int]:
        """Each server's id, by name."""
        self.attend()
        return {self.router.name(each, False): each for each in self.router.members()}

    def health(self) -> dict[str, Health]:
        return {name: Health(*self.router.health(each)) for name, each in self.members().items()}

    def set_servers(self, servers: Servers, previous: Servers | None) -> None:
        self.notice_fork()
        self._set_lists(self._list.replaced(servers, self.router.ring()), previous)
        self.refresh()

    def adopt(self, names: list[str], previous: ServerList | None) -> None:
        """Takes the servers that its source has listed. The caller has the lock."""
        self._set_members(self._list.replaced(names, self.router.ring()), previous)

    def plain_client(self) -> "Client | None":
        """The native client, if it may connect to a node's address in place of its name."""
        return None

    def change(self, change: Callable[[Ring], Ring]) -> None:
        """Makes new members of the ring in use."""
        self.notice_fork()
        with self._lock:
            if self._follower:
                raise ValueError(f"{self._follower.source} lists the servers: change them there")
            self._set_members(self._list.changed(change(self.router.ring())), self._previous)
        self.refresh()

    def _begin(self, servers: ServerList, previous: Servers | None) -> None:
        """Takes the servers that the router was made of."""
        self._list, self._has_servers = servers, not servers.source
        if previous is not None or servers.source:
            self._set_lists(servers, previous)

    def _set_lists(self, new: ServerList, previous: Servers | None) -> None:
        old = None if previous is None else new.replaced(previous, new.ring)
        if old and old.source:
            raise TypeError(f"`previous` must be the servers that were in use, not {old.source}")
        if new.source:
            return self._follow(new.source, old)
        with self._lock:
            self._set_members(new, old)
            self._stop_following()

    def _set_members(self, new: ServerList, previous: ServerList | None) -> None:
        old = (previous.ring, previous.adapt) if previous else None
        self._set_rings((new.ring, new.adapt), old)
        self._previous, self._has_servers = previous, True

    def _stop_following(self) -> None:
        self._follower = None

    def refresh(self) -> None:
        """Follows a change that no call has made."""
        self.attend()

    def attend(self) -> None:
        """Tells of the servers that have gone or returned."""
        self.notice_fork()
        # A thread that is telling news takes ours too, and so keeps them in order.
        while self._has_news() and self._telling.acquire(blocking=False):
            try:
                self._take_news()
            finally:
                self._telling.release()

    def _tell(self, name: str, is_up: bool, line: str) -> None:
        log.warning("%s", line)
        try:
            if self._on_change:
                self._on_change(name, is_up)
        except Exception:
            log.exception("on_change failed")

    def notice_fork(self) -> None:
        # Not `os.register_at_fork`: servers that fork in C, such as uWSGI, skip its hooks.
        if self._pid != getpid():
            self._pid, self._lock, self._telling = getpid(), threading.RLock(), threading.Lock()
            self._forked()

    @abstractmethod
    def _follow(self, source: Source, previous: ServerList | None) -> None:
        """From now on the source lists the servers."""

    @abstractmethod
    def _set_rings(self, new: Adapted, previous: Adapted | None) -> None: ...

    @abstractmethod
    def _has_news(self) -> bool: ...

    @abstractmethod
    def _take_news(self) -> None:
        """Acts on the oldest piece of news."""

    @abstractmethod
    def _forked(self) -> None:
        """Lets go of the parent process's connections and repairs."""


class Routed(Measured):
    """What every client offers beside its stock client's methods."""

    @property
    def ring(self) -> Ring:
        """The ring in use, in which the servers that have been failed over are down."""
        return self._members.ring

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        return self._members.health()

    def set_servers(self, servers: Servers, previous: Servers | None = None) -> None:
        """Changes the servers, at once for every thread. Calls in flight finish.

        `previous` is a ring, or servers under the same scheme, on which values may still lie.
        """
        self._members.set_servers(servers, previous)
