"""What blocking and asyncio clients share: the native router's servers, events and errors."""

import errno
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import getpid
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from .. import Ring
from .._anyring import router as native
from ._failures import (
    Cause,
    GarbledReplyError,
    OutcomeUnknownError,
    ServerUnavailableError,
    marked,
)
from ._servers import ServerList, Servers

log = logging.getLogger("anyring")
FIRST_PART = (0,)
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

OnChange: TypeAlias = Callable[[str, bool], object]
Send: TypeAlias = Callable[[Any, Sequence[int], Sequence[Any]], Any]
"""Sends some parts of a call, given a connection, their numbers and their stored keys.

If the connection's `found` is a set, it gains those of the keys that have a value.
"""
Answer: TypeAlias = Callable[[Sequence[bytes]], None]
"""Takes the replies to an exchange, and raises if they are garbage."""
Step: TypeAlias = tuple[int, int, list[int], list[Any], bool, float]
"""The action, the server, the parts, the keys or commands, whether it is tentative, the delay."""
Held: TypeAlias = tuple[int, Any]
"""A server, and the connection on which its parts must be sent."""


class Health(NamedTuple):
    """How a server stands."""

    up: bool
    failures: int
    """How many calls have failed on the way to it or back."""
    hints: int
    """How many keys it has yet to be told to delete."""


class Failure(NamedTuple):
    part: int
    reason: int
    error: Exception


class Result(NamedTuple):
    replies: list[Any]
    """What `send` returned, each time that it succeeded."""
    failures: Sequence[Failure]

    def only(self) -> Any:
        """The reply to a call of one part, or its Failure."""
        return self.failures[0] if self.failures else self.replies[-1]


def is_shortage(error: BaseException | None) -> bool:
    """Whether this machine ran out of something, which says nothing of a server."""
    return isinstance(error, OSError) and error.errno in _SHORTAGES


class Server(ABC):
    """The connections to one server."""

    id: int
    cause: Cause | None = None
    """Why it last failed."""

    @abstractmethod
    def is_network_error(self, error: Exception) -> bool: ...

    @abstractmethod
    def invalidate(self, connection: Any, parts: object, keys: Sequence[bytes]) -> Any: ...

    @abstractmethod
    def exchange(
        self, answer: Answer, connection: Any, parts: object, commands: Sequence[list[bytes]]
    ) -> Any: ...

    def judge(self, error: Exception, outcome: int) -> int:
        if not self.is_network_error(error):
            return native.REFUSED
        self.cause = Cause.of(error)
        return outcome


class Run:
    """One call under way."""

    __slots__ = ("call", "errors", "held", "replies", "send")

    def __init__(self, call: native.Call, send: Send | None, held: Held | None = None) -> None:
        self.call, self.send, self.held = call, send, held
        self.replies: list[Any] = []
        self.errors: dict[int, Exception] = {}

    def work(self, step: Step, server: Server) -> tuple[Send, Any]:
        """What carries out a step other than a probe, and the connection if it must be this one."""
        if self.send and step[0] == native.SEND:
            return self.send, self.held[1] if self.held and self.held[0] == server.id else None
        if step[0] == native.EXCHANGE:
            return partial(server.exchange, partial(self._answer, server.id)), None
        return server.invalidate, None

    def note_found(self, step: Step, found: set[bytes]) -> None:
        self.call.missed(step[1], [at for at, key in enumerate(step[3]) if key not in found])

    def report(self, step: Step, outcome: int, reply: Any) -> None:
        if outcome == native.DONE and step[0] == native.SEND:
            self.replies.append(reply)
        elif outcome != native.DONE and step[0] != native.PROBE:
            self.errors[step[1]] = reply
        self.call.report(step[1], outcome, time.monotonic())

    def _answer(self, server: int, replies: Sequence[bytes]) -> None:
        if not self.call.answer(server, replies):
            raise GarbledReplyError(f"a reply is garbage: {b' '.join(replies)[:60]!r}")


_S = TypeVar("_S", bound=Server)


class Router(ABC, Generic[_S]):
    """One client's servers.

    `open_server` takes a node's name and the timeouts of a call and of a probe. `stock_error` is
    what the stock client raises when it has no server.
    """

    def __init__(
        self,
        servers: ServerList,
        previous: Servers | None,
        open_server: Callable[[str, float, float], _S],
        stock_error: type[Exception],
        on_change: OnChange | None,
        **settings: Any,
    ) -> None:
        if not (on_change is None or callable(on_change)):
            raise TypeError(f"`on_change` must take a name and a bool, but is {on_change!r}")
        self.native = native.Router(servers.ring, servers.adapt, **settings)
        self._list = servers
        self._open_server, self._stock_error, self._on_change = open_server, stock_error, on_change
        self._servers: dict[int, _S] = {}
        self._ring = -1, servers.ring
        self._pid, self._lock, self._telling = getpid(), threading.RLock(), threading.Lock()
        self._events: deque[tuple[int, int]] = deque()
        self.previous: ServerList | None = None
        if previous is not None:
            self._set_members(servers, servers.replaced(previous, servers.ring))

    @property
    def ring(self) -> Ring:
        self._notice_fork()
        with self._lock:
            if self._ring[0] != (version := self.native.version()):
                self._ring = version, self.native.ring()
            return self._ring[1]

    def members(self) -> dict[str, int]:
        """Each server's id, by name."""
        return {self.native.name(each, False): each for each in self.native.members()}

    def health(self) -> dict[str, Health]:
        self._notice_fork()
        return {name: Health(*self.native.health(each)) for name, each in self.members().items()}

    def set_servers(self, servers: Servers, previous: Servers | None) -> None:
        with self._lock:
            new = self._list.replaced(servers, self.ring)
            self._set_members(new, None if previous is None else new.replaced(previous, new.ring))
        self._take_events()

    def change(self, change: Callable[[Ring], Ring]) -> None:
        """Makes new members of the ring in use."""
        with self._lock:
            self._set_members(self._list.changed(change(self.ring)), self.previous)
        self._take_events()

    def _set_members(self, new: ServerList, previous: ServerList | None) -> None:
        old = (previous.ring, previous.adapt) if previous else None
        self.native.set_servers((new.ring, new.adapt), old, time.monotonic())
        self.previous = previous
        members, servers = set(self.native.members()), self._servers
        self._servers = {each: kept for each, kept in servers.items() if each in members}
        for each in servers.keys() - members:
            self._retire(servers[each])

    def server(self, server: int) -> _S:
        if kept := self._servers.get(server):
            return kept
        with self._lock:
            if not (kept := self._servers.get(server)):
                timeouts = self.native.timeout(False), self.native.timeout(True)
                kept = self._open_server(self.native.name(server, False), *timeouts)
                kept.id = server
                if server in self.native.members():
                    self._servers = {**self._servers, server: kept}
                else:
                    self._retire(kept)
            return kept

    def call(
        self, effect: int, keys: Iterable[str | bytes] = (), servers: Iterable[int] = ()
    ) -> native.Call:
        """A call with one part for each key, and for each server."""
        call = self.native.call()
        call.add_each(effect, keys)
        for server in servers:
            call.add_for_server(effect, server)
        return call

    def place(self, key: str | bytes) -> int:
        """The server that a new key goes to now. Nothing is sent."""
        call = self.call(native.SIGNAL, (key,))
        if step := call.next(time.monotonic()):
            return step[1]
        raise self._failures(call, {})[0].error

    def _resumed(self, key: str | bytes, send: Send, server: int, outcome: int, error: Any) -> Run:
        """For a read that took the short cut, and failed."""
        run = Run(self.call(native.READ, (key,)), send)
        run.call.resume(server)
        run.report((native.SEND, server, [], [], False, 0), outcome, error)
        return run

    def _result(self, run: Run) -> Result:
        self._take_events()
        return Result(run.replies, self._failures(run.call, run.errors))

    @abstractmethod
    def _start_repair(self, server: int) -> None: ...

    @abstractmethod
    def _drop_connections(self) -> None:
        """Lets go of those that a parent process made."""

    def _retire(self, server: _S) -> None:
        """A call in flight keeps its connection, which closes when nothing refers to it."""

    def _take_events(self) -> None:
        self._events.extend(iter(self.native.next_event, None))
        # A thread that is telling events takes ours too, and so keeps them in order.
        while self._events and self._telling.acquire(blocking=False):
            try:
                while self._events:
                    self._tell(*self._events.popleft())
            finally:
                self._telling.release()

    def mark_down(self, server: int, seconds: float) -> None:
        self.native.mark_down(server, seconds, time.monotonic())
        self._take_events()

    def _tell(self, event: int, server: int) -> None:
        if event == native.EVENT_NEEDS_REPAIR:
            self._start_repair(server)
            return
        is_up, shown = event == native.EVENT_UP, self.native.name(server, True)
        if is_up:
            log.warning("%s is up again", shown)
        else:
            cause = self.server(server).cause
            log.warning("%s is down: %s", shown, cause.text if cause else "marked so by the user")
        try:
            if self._on_change:
                self._on_change(self.native.name(server, False), is_up)
        except Exception:
            log.exception("on_change failed")

    def _failures(self, call: native.Call, errors: dict[int, Exception]) -> list[Failure]:
        failures = []
        made: dict[tuple[int, int | None], Exception] = {}
        for part, reason, server in call.failures():
            if (reason, server) not in made:
                made[reason, server] = self._error(call.message(part), reason, server, errors)
            failures.append(Failure(part, reason, made[reason, server]))
        return failures

    def _error(
        self, message: str, reason: int, server: int | None, errors: dict[int, Exception]
    ) -> Exception:
        if server is None or reason == native.REASON_SPANS:
            return marked(ServerUnavailableError, self._stock_error, message, None)
        own = errors.get(server)
        if own and reason == native.REASON_REFUSED:
            return own
        mark = OutcomeUnknownError if reason == native.REASON_UNKNOWN else ServerUnavailableError
        cause = Cause.of(own) if own else self.server(server).cause
        error = marked(mark, self._stock_error, message, cause)
        error.__cause__ = own
        return error

    def _notice_fork(self) -> None:
        # Not `os.register_at_fork`: servers that fork in C, such as uWSGI, skip its hooks.
        if self._pid != getpid():
            self._lock, self._telling = threading.RLock(), threading.Lock()
            self._drop_connections()
            self._events.clear()
            self.native.forked()
            self._pid = getpid()
            self._take_events()


class Routed:
    """What every client offers beside its stock client's methods."""

    _router: Router[Any]

    @property
    def ring(self) -> Ring:
        """The ring in use, in which the servers that have been failed over are down."""
        return self._router.ring

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        return self._router.health()

    def set_servers(self, servers: Servers, previous: Servers | None = None) -> None:
        """Changes the servers, at once for every thread. Calls in flight finish.

        `previous` is a ring, or servers under the same scheme, on which values may still lie.
        """
        self._router.set_servers(servers, previous)
