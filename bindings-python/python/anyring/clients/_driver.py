"""Carries out an engine's orders on Python's sockets, and waits for all of them at once.

It is for what the library's own sockets cannot do: gevent, an `ssl.SSLContext`, or a socket module.
"""

import errno
import os
import ssl
import time
from importlib import import_module
from typing import Any

from .._anyring import engine as native
from ._cluster import SocketOptions
from ._failures import described

_CHUNK = 1 << 16
_BLOCKED = BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError


class Stream:
    """One socket that never blocks."""

    def __init__(self, options: SocketOptions, host: str, port: int | None, has_tls: bool) -> None:
        module, self._options = options.module, options
        self._host = None if port is None else host
        self._tls = options.tls or (ssl.create_default_context() if has_tls else None)
        self._untried = [(getattr(module, "AF_UNIX", 0), host)]
        if port is not None:
            found = module.getaddrinfo(host, port, module.AF_UNSPEC, module.SOCK_STREAM)
            self._untried = [(family, address) for family, *_, address in found]
        self.socket: Any = None
        self.unsent = memoryview(b"")
        self.is_open = self._is_connected = False
        self.wants_write = True
        self._connect(0)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if stream := getattr(self, "socket", None):
            stream.close()

    def _connect(self, failure: int) -> None:
        """Begins with the first address that does not fail at once."""
        module = self._options.module
        while self._untried:
            family, address = self._untried.pop(0)
            self.close()
            try:
                self.socket = module.socket(family, module.SOCK_STREAM)
            except OSError:
                if self._untried:
                    continue
                raise
            self.socket.settimeout(0)
            if self._host:
                self._options.apply(self.socket)
            if (failure := self.socket.connect_ex(address)) in (0, errno.EINPROGRESS):
                return
        raise OSError(failure, os.strerror(failure))

    def open(self) -> None:
        """Goes on with connecting, now that the socket is ready for something."""
        module = self._options.module
        if not self._is_connected:
            if failure := self.socket.getsockopt(module.SOL_SOCKET, module.SO_ERROR):
                return self._connect(failure)
            self._is_connected = True
            if self._tls:
                self.socket = self._tls.wrap_socket(
                    self.socket, server_hostname=self._host, do_handshake_on_connect=False
                )
        try:
            if self._tls:
                self.socket.do_handshake()
            self.is_open, self.wants_write = True, False
        except _BLOCKED as blocked:
            self.wants_write = isinstance(blocked, ssl.SSLWantWriteError)

    def write(self, data: bytes | memoryview) -> None:
        try:
            sent = self.socket.send(data)
        except _BLOCKED:
            sent = 0
        self.unsent, self.wants_write = memoryview(data)[sent:], sent < len(data)

    def read(self) -> bytes | None:
        """None if there is nothing yet."""
        try:
            data: bytes = self.socket.recv(_CHUNK)
        except _BLOCKED:
            return None
        return data


class Driver:
    """One thread's engine, and the sockets that it is using. `parked` has the idle ones."""

    def __init__(self, engine: native.Engine, options: SocketOptions, parked: dict[int, Stream]):
        self.engine, self._options, self._parked = engine, options, parked
        # gevent and eventlet keep a `select` beside their `socket`, which lets others run.
        package, dot, name = options.module.__name__.rpartition(".")
        is_green = package.partition(".")[0] in ("gevent", "eventlet") and name == "socket"
        self._select = import_module(f"{package}{dot}select" if is_green else "select")
        self._streams: dict[int, Stream] = {}
        self._next_tick: float | None = None
        self._results: Any = None

    def set_result(self, results: Any) -> None:
        self._results = results

    def set_exception(self, error: BaseException) -> None:
        raise error

    def cancelled(self) -> bool:
        return False

    def finish(self) -> Any:
        """Runs until the engine is not busy, parks the connections, and gives the results."""
        self.obey()
        while self.engine.is_busy():
            self.poll()
            self.obey()
        # First the sockets, since a sibling may take a connection as soon as it is parked.
        self._parked.update(self._streams)
        self._streams, self._next_tick = {}, None
        self.engine.park()
        self.obey()
        results, self._results = self._results, None
        return results

    def abandon(self) -> None:
        """Gives up its calls, and closes their sockets, so that no later call gets a reply."""
        del self.engine
        while self._streams:
            self._streams.popitem()[1].close()

    def obey(self) -> None:
        """Carries out all the orders that there are."""
        # Looking up a name may block, or be cut short, so the open connections are served first.
        unopened: dict[int, Any] = {}
        while True:
            for kind, connection, detail in iter(self.engine.next, None):
                if kind == native.WAKE:
                    self._next_tick = time.monotonic() + detail
                elif kind == native.OPEN:
                    unopened[connection] = detail
                elif kind == native.CLOSE and connection in unopened:
                    del unopened[connection]
                else:
                    self._attempt(kind, connection, detail)
            if not unopened:
                return
            self._attempt(native.OPEN, *unopened.popitem())

    def poll(self, patience: float | None = None) -> None:
        """Waits for a socket or the next tick, and tells the engine what happened.

        `patience` is how long to wait if no tick is planned.
        """
        tick = self._next_tick
        timeout = patience if tick is None else max(tick - time.monotonic(), 0)
        for connection in self._ready(timeout):
            self._attempt(native.CHECK, connection, None)
        if tick is not None and tick <= time.monotonic():
            self._next_tick = None
            self.engine.tick()

    def _ready(self, timeout: float | None) -> list[int]:
        select = self._select
        by_number = {each.socket.fileno(): name for name, each in self._streams.items()}
        writers = [each.socket.fileno() for each in self._streams.values() if each.wants_write]
        if not hasattr(select, "poll"):
            numbers = set().union(*select.select(list(by_number), writers, writers, timeout))
            return [by_number[number] for number in numbers]
        poller = select.poll()
        for number in by_number:
            poller.register(number, select.POLLIN)
        for number in writers:
            poller.modify(number, select.POLLIN | select.POLLOUT)
        events = poller.poll(None if timeout is None else 1000 * timeout)
        return list({by_number[number] for number, _ in events})

    def _attempt(self, kind: int, connection: int, detail: Any) -> None:
        try:
            self._carry_out(kind, connection, detail)
        except (OSError, ValueError) as error:
            # A socket's error has a number. One that has none is from a signal's handler.
            if isinstance(error, OSError) and error.errno is None:
                raise
            self.engine.failed(connection, *described(error))

    def _carry_out(self, kind: int, connection: int, detail: Any) -> None:
        if kind == native.OPEN:
            self._streams[connection] = Stream(self._options, *detail)
            return
        stream = self._streams.pop(connection, None) or self._parked.pop(connection, None)
        if stream is None:
            return
        if kind == native.CLOSE:
            return stream.close()
        self._streams[connection] = stream
        if kind == native.WRITE:
            stream.write(detail)
            if stream.wants_write:
                self.engine.stalled(connection, True)
        elif not stream.is_open:
            stream.open()
            if stream.is_open:
                self.engine.opened(connection)
        else:
            if (data := stream.read()) is not None:
                self.engine.received(connection, data)
            if stream.wants_write:
                stream.write(stream.unsent)
                if not stream.wants_write:
                    self.engine.stalled(connection, False)
