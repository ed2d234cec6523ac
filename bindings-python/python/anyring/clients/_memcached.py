"""Connections to one memcached, whichever stock client speaks on them."""

import math
import select
import socket
import time
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

from .._anyring import router as native
from ._router import Server, is_shortage
from ._servers import Address, address

# A read, because proxies hang up on most other commands.
_PROBE = b"get anyring-probe\r\n"
_reply_line = native.memcached_reply_line


class GarbledReplyError(ConnectionError):
    """The server sent what no memcached would, so the connection is of no more use."""


class Connection:
    """Mixed into a stock client's class for one connection."""

    stream: socket.socket
    asked: Container[bytes] = ()
    """The keys whose values may come back."""
    key = b""
    """The key of the value that is being read."""
    idle_since = 0.0
    has_input: Callable[[], object]

    def opened(self, stream: socket.socket) -> None:
        self.stream = stream
        if hasattr(select, "poll"):
            poller = select.poll()
            poller.register(stream, select.POLLIN)
            self.has_input = partial(poller.poll, 0)
        else:
            self.has_input = lambda: select.select([stream], [], [], 0)[0]

    def is_refusal(self, line: bytes, command: bytes) -> bool:
        """Raises on a line that a stock client might take for a miss, or for a value."""
        verdict = _reply_line(command, line)
        if verdict >= 0:
            self.key = key = line.split(b" ", 2)[1]
            if key in self.asked:
                return False
        elif verdict != native.LINE_GARBAGE:
            return verdict == native.LINE_REFUSAL
        raise GarbledReplyError(f"the reply to {command.decode()} is garbage: {line[:60]!r}")


class Memcached(Server):
    """`connect` takes an address and, for a probe, a timeout in place of the usual one."""

    def __init__(
        self,
        name: str,
        probe_timeout: float,
        connect: Callable[[Address, float | None], Connection],
        stock_errors: tuple[type[Exception], ...] = (),
        max_idle: float | None = None,
        idle_timeout: float = 0,
    ) -> None:
        self._address, self._probe_timeout, self._connect = address(name), probe_timeout, connect
        self._network_errors: tuple[type, ...] = (ConnectionError, TimeoutError, *stock_errors)
        self._max_idle, self._idle_timeout = max_idle or math.inf, idle_timeout
        self._idle: list[Connection] = []

    def __del__(self) -> None:
        self.close()

    def acquire(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._connect(self._address, None)
            # Input on an idle connection is its end, or a reply that would be taken for the next.
            if not connection.has_input() and not (
                self._idle_timeout and time.monotonic() - connection.idle_since > self._idle_timeout
            ):
                return connection
            connection.stream.close()

    def release(self, connection: Connection) -> None:
        if self._idle_timeout:
            connection.idle_since = time.monotonic()
        if len(self._idle) < self._max_idle:
            self._idle.append(connection)
        else:
            connection.stream.close()

    def discard(self, connection: Connection, error: BaseException) -> None:
        connection.stream.close()
        # What broke one connection unseen has probably broken the others.
        if isinstance(error, Exception) and self.is_network_error(error):
            self.close()

    def is_network_error(self, error: Exception) -> bool:
        # A serde may raise an OSError too, as gzip does, but one with no number.
        is_systems = isinstance(error, OSError) and error.errno and not is_shortage(error)
        return bool(is_systems) or isinstance(error, self._network_errors)

    def probe(self) -> None:
        with self._connect(self._address, self._probe_timeout).stream as stream:
            stream.sendall(_PROBE)
            if not stream.recv(1024):
                raise ConnectionResetError("the server closed the connection")

    def invalidate(self, connection: Any, parts: Sequence[int], keys: Sequence[bytes]) -> None:
        connection.stream.sendall(b"".join(b"delete %b\r\n" % key for key in keys))
        with connection.stream.makefile("rb") as replies:
            for _ in keys:
                if connection.is_refusal(line := replies.readline(1024).rstrip(), b"delete"):
                    raise OSError(f"an outdated copy could not be deleted: {line!r}")

    def close(self) -> None:
        idle, self._idle = getattr(self, "_idle", []), []
        while idle:
            idle.pop().stream.close()

    forked = close
