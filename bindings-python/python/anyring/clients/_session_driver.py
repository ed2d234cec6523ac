"""Carries out the steps of a native session call.

The steps are followed by coroutines, so that blocking and asyncio code share them. On blocking
sockets they never suspend, and `finish` runs one to its end.
"""

import logging
import socket
import ssl
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine
from functools import cache
from os import getpid
from typing import Any, NamedTuple, Protocol, TypeVar

from .._anyring import SessionCall, Sessions
from ._members import OnChange

_T = TypeVar("_T")
_log = logging.getLogger("anyring")
_default_tls = cache(ssl.create_default_context)

CHUNK = 1 << 16


class Step(NamedTuple):
    """What a call asks for, or what came of that."""

    name: str
    data: bytes = b""
    flags: int = 0
    seconds: float = 0


READY, _CANCEL = Step("ready"), Step("cancel")


class Connection(Protocol):
    async def exchange(self, data: bytes, seconds: float) -> bytes:
        """Sends the data, and gives the next bytes that come."""

    def is_reusable(self) -> bool: ...
    def close(self) -> None: ...


class Driver(ABC):
    """The idle connections to a site's servers, and the calls that use them."""

    def __init__(
        self, sessions: Sessions, tls: ssl.SSLContext | None, on_change: OnChange | None
    ) -> None:
        self._sessions, self._tls, self._on_change = sessions, tls, on_change
        self._endpoints = sessions.endpoints()
        self._idle: defaultdict[int, deque[Connection]] = defaultdict(deque)
        self._pid = getpid()
        weakref.finalize(self, _close, self._idle)

    @abstractmethod
    async def _open(
        self, host: str, port: int, tls: ssl.SSLContext | None, seconds: float
    ) -> Connection:
        """With the port 0, `host` is a socket's path."""

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    @abstractmethod
    def _start_repair(self, server: int) -> None: ...

    async def run(
        self, call: SessionCall, event: Step = READY, is_unwanted: Callable[[], bool] = bool
    ) -> Step:
        """Goes on until the call is over or needs the user, and gives that step."""
        try:
            while (step := await self.advance(call, event)).name == "sleep":
                await self._sleep(step.seconds)
                event = _CANCEL if is_unwanted() else READY
        except BaseException:
            call.close()
            raise
        return step

    async def advance(self, call: SessionCall, event: Step = READY) -> Step:
        """The same, but it stops at a sleep too."""
        self._notice_fork()
        connection: Connection | None = None
        name, data, flags, _ = event
        try:
            while True:
                step, number, seconds, data, flags = call.resume(
                    name, data, flags, time.monotonic()
                )
                name = "ready"
                try:
                    if step in ("connect", "reconnect"):
                        server, timeout = number, seconds
                        if not (connection := self._reuse(server, step == "reconnect")):
                            _, host, port, has_tls = self._endpoints[server]
                            tls = (self._tls or _default_tls()) if has_tls else None
                            name, connection = "opened", await self._open(host, port, tls, timeout)
                    elif step == "exchange" and connection:
                        name, data = "received", await connection.exchange(data, timeout)
                    elif step == "release" and connection:
                        self._idle[server].append(connection)
                        connection = None
                    elif step == "close" and connection:
                        connection.close()
                        connection = None
                    elif step in ("down", "up"):
                        self._tell(number, step == "up", data.decode())
                    elif step == "repair":
                        self._start_repair(number)
                    else:
                        return Step(step, data, flags, seconds)
                except OSError as error:
                    name, data = "failed", str(error).encode(errors="replace")
        finally:
            # Its reply may still come.
            if connection:
                connection.close()

    def close(self) -> None:
        self._notice_fork()
        _close(self._idle)

    def _tell(self, server: int, is_up: bool, line: str) -> None:
        _log.warning("%s", line)
        try:
            if self._on_change:
                self._on_change(self._endpoints[server][0], is_up)
        except Exception:
            _log.exception("on_change failed")

    def _reuse(self, server: int, is_fresh: bool) -> Connection | None:
        while True:
            try:
                connection = self._idle[server].pop()
            except IndexError:
                return None
            if not is_fresh and connection.is_reusable():
                return connection
            connection.close()

    def _notice_fork(self) -> None:
        # Not `os.register_at_fork`: servers that fork in C, such as uWSGI, skip its hooks.
        if self._pid != getpid():
            _close(self._idle)
            self._sessions.forked()
            self._pid = getpid()


class BlockingDriver(Driver):
    """Threads may share it."""

    async def _open(
        self, host: str, port: int, tls: ssl.SSLContext | None, seconds: float
    ) -> Connection:
        opened = (
            socket.create_connection((host, port), seconds)
            if port
            else socket.socket(socket.AF_UNIX)
        )
        try:
            if port:
                opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            else:
                opened.settimeout(seconds)
                opened.connect(host)
            return _Socket(tls.wrap_socket(opened, server_hostname=host) if tls else opened)
        except BaseException:
            opened.close()
            raise

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _start_repair(self, server: int) -> None:
        self._notice_fork()
        arguments = weakref.ref(self), self._sessions.call("repair", b"", server, time.time())
        threading.Thread(target=_repair, args=arguments, name="anyring", daemon=True).start()


class _Socket:
    def __init__(self, opened: socket.socket) -> None:
        self._socket = opened

    async def exchange(self, data: bytes, seconds: float) -> bytes:
        self._socket.settimeout(seconds)
        if data:
            self._socket.sendall(data)
        return self._socket.recv(CHUNK)

    def is_reusable(self) -> bool:
        return is_quiet(self._socket)

    def close(self) -> None:
        self._socket.close()


def finish(work: Coroutine[Any, Any, _T]) -> _T:
    """Runs a coroutine of a BlockingDriver."""
    try:
        work.send(None)
    except StopIteration as end:
        result: _T = end.value
        return result
    raise AssertionError("blocking sockets never suspend")


def is_quiet(idle: socket.socket) -> bool:
    """An idle connection has nothing to read, unless the server has closed it."""
    idle.setblocking(False)
    try:
        idle.recv(1)
    except (BlockingIOError, ssl.SSLWantReadError):
        return True
    except OSError:
        pass
    return False


def _repair(user: "weakref.ref[BlockingDriver]", call: SessionCall) -> None:
    """Runs until the server needs nothing more, or nothing uses the sessions."""
    while driver := user():
        step = finish(driver.advance(call))
        if step.name != "sleep":
            return
        del driver
        time.sleep(step.seconds)


def _close(idle: dict[int, deque[Connection]]) -> None:
    while idle:
        for connection in list(idle.popitem()[1]):
            connection.close()
