"""Carries out the steps that the native router asks for, on a stock client's connections."""

import errno
import logging
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from os import getpid
from typing import Any, NamedTuple, TypeAlias

from .. import Ring
from .._anyring import router as native
from ._failures import Cause, OutcomeUnknownError, ServerUnavailableError, marked
from ._servers import ServerList, Servers

_log = logging.getLogger("anyring")
_DONE = native.DONE
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

OnChange: TypeAlias = Callable[[str, bool], object]
Send: TypeAlias = Callable[[Any, Sequence[int], Sequence[bytes]], Any]
"""Sends some parts of a call, given a connection, their numbers and their stored keys."""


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


def is_shortage(error: BaseException | None) -> bool:
    """Whether this machine ran out of something, which says nothing of a server."""
    return isinstance(error, OSError) and error.errno in _SHORTAGES


class Server(ABC):
    """The connections to one server. Threads share it."""

    id: int
    cause: Cause | None = None
    """Why it last failed."""

    @abstractmethod
    def acquire(self) -> Any:
        """An open connection that nobody else is using."""

    @abstractmethod
    def release(self, connection: Any) -> None: ...

    @abstractmethod
    def discard(self, connection: Any, error: BaseException) -> None:
        """Takes back a connection on which something was raised."""

    @abstractmethod
    def is_network_error(self, error: Exception) -> bool: ...

    @abstractmethod
    def probe(self) -> None:
        """Raises unless the server gives some answer on a new connection."""

    @abstractmethod
    def invalidate(self, connection: Any, parts: Sequence[int], keys: Sequence[bytes]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def forked(self) -> None:
        """Lets go of the parent process's connections."""

    def attempt(
        self, send: Send, parts: Sequence[int], keys: Sequence[bytes], connection: Any = None
    ) -> tuple[int, Any]:
        """The outcome, and the reply or the error."""
        outcome = native.UNSENT
        try:
            connection = connection or self.acquire()
            outcome = native.LOST
            reply = send(connection, parts, keys)
        except BaseException as error:
            if connection:
                self.discard(connection, error)
            if not isinstance(error, Exception):
                raise
            return self.judge(error, outcome), error
        self.release(connection)
        return _DONE, reply

    def judge(self, error: Exception, outcome: int) -> int:
        if not self.is_network_error(error):
            return native.REFUSED
        self.cause = Cause.of(error)
        return outcome


class Router:
    """One client's servers. Threads share it.

    `open_server` takes a node's name and the timeouts of a call and of a probe. `stock_error` is
    what the stock client raises when it has no server.
    """

    def __init__(
        self,
        servers: ServerList,
        open_server: Callable[[str, float, float], Server],
        stock_error: type[Exception],
        on_change: OnChange | None,
        **settings: Any,
    ) -> None:
        if not (on_change is None or callable(on_change)):
            raise TypeError(f"`on_change` must take a name and a bool, but is {on_change!r}")
        self.native = native.Router(servers.ring, servers.adapt, **settings)
        self.list = servers
        self._open_server, self._stock_error, self._on_change = open_server, stock_error, on_change
        self._servers: dict[int, Server] = {}
        self._ring = -1, servers.ring
        self._pid, self._lock, self._telling = getpid(), threading.RLock(), threading.Lock()
        self._events: deque[tuple[int, int]] = deque()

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

    def set_servers(self, servers: Servers | Callable[[Ring], Ring]) -> None:
        """Takes new members, or a function that makes them of the ring in use."""
        self._notice_fork()
        with self._lock:
            ring = self.ring
            new = self.list.replaced(servers(ring) if callable(servers) else servers, ring)
            adapt = new.adapt or callable(servers)
            self.native.set_servers(new.ring, adapt, time.monotonic())
            # A call in flight keeps its connection, which closes when nothing refers to it.
            members = set(self.native.members())
            self._servers = {each: kept for each, kept in self._servers.items() if each in members}
        self._take_events()

    def server(self, server: int) -> Server:
        if kept := self._servers.get(server):
            return kept
        with self._lock:
            if not (kept := self._servers.get(server)):
                timeouts = self.native.timeout(False), self.native.timeout(True)
                kept = self._open_server(self.native.name(server, False), *timeouts)
                kept.id = server
                if server in self.native.members():
                    self._servers = {**self._servers, server: kept}
            return kept

    def close(self) -> None:
        self._notice_fork()
        for server in self._servers.values():
            server.close()

    def read(self, key: str | bytes, send: Send) -> Any:
        """What `send` gives for one key, or a Failure. It is `run`, cut short if all is well."""
        routed = self.native.route(key)
        if routed and self._pid == getpid() and (server := self._servers.get(routed[0])):
            outcome, reply = server.attempt(send, (0,), routed[1:])
            if outcome == _DONE:
                return reply
            call = self.call(native.READ, (key,))
            call.resume(routed[0])
            call.report(routed[0], outcome, time.monotonic())
            replies, failures = self.run(call, send, {routed[0]: reply})
        else:
            replies, failures = self.run(self.call(native.READ, (key,)), send)
        return failures[0] if failures else replies[0]

    def call(
        self, effect: int, keys: Iterable[str | bytes] = (), servers: Iterable[int] = ()
    ) -> native.Call:
        """A call with one part for each key, and for each server."""
        call = self.native.call()
        call.add_each(effect, keys)
        for server in servers:
            call.add_for_server(effect, server)
        return call

    def run(
        self,
        call: native.Call,
        send: Send | None,
        errors: dict[int, Exception] | None = None,
        held: tuple[int, Any] | None = None,
    ) -> Result:
        """`held` is a server, and the connection on which its parts must be sent."""
        self._notice_fork()
        replies, errors = [], errors or {}
        while step := call.next(time.monotonic()):
            action, each, parts, keys = step
            server = self.server(each)
            if action == native.PROBE:
                outcome = _probe(server)
            else:
                if send and action == native.SEND:
                    connection = held[1] if held and held[0] == each else None
                    outcome, reply = server.attempt(send, parts, keys, connection)
                    replies += [reply] * (outcome == _DONE)
                else:
                    outcome, reply = server.attempt(server.invalidate, parts, keys)
                if outcome != _DONE:
                    errors[each] = reply
            call.report(each, outcome, time.monotonic())
        self._take_events()
        return Result(replies, self._failures(call, errors))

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

    def repair(self, server: int) -> None:
        self.run(self.native.repair(server), None)

    def _tell(self, event: int, server: int) -> None:
        if event == native.EVENT_NEEDS_REPAIR:
            arguments = weakref.ref(self), self.native, server
            threading.Thread(target=_repair, args=arguments, name="anyring", daemon=True).start()
            return
        is_up, shown = event == native.EVENT_UP, self.native.name(server, True)
        if is_up:
            _log.warning("%s is up again", shown)
        else:
            cause = self.server(server).cause
            _log.warning("%s is down: %s", shown, cause.text if cause else "marked so by the user")
        try:
            if self._on_change:
                self._on_change(self.native.name(server, False), is_up)
        except Exception:
            _log.exception("on_change failed")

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
            for server in self._servers.values():
                server.forked()
            self._events.clear()
            self.native.forked()
            self._pid = getpid()
            self._take_events()


def _probe(server: Server) -> int:
    try:
        server.probe()
    except Exception as error:
        return server.judge(error, native.LOST)
    return _DONE


def _repair(client: "weakref.ref[Router]", state: native.Router, server: int) -> None:
    """Runs until the server needs nothing more, or the client is gone."""
    while (delay := state.repair_delay(server)) is not None:
        time.sleep(delay)
        if (router := client()) is None:
            return
        try:
            router.repair(server)
        except Exception:
            _log.exception("a server's repair failed, and will be tried again")
        del router


class Routed:
    """What every client offers beside its stock client's methods."""

    _router: Router

    @property
    def ring(self) -> Ring:
        """The ring in use, in which the servers that have been failed over are down."""
        return self._router.ring

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        return self._router.health()

    def set_servers(self, servers: Servers) -> None:
        """Changes the servers, at once for every thread. Calls in flight finish."""
        self._router.set_servers(servers)
