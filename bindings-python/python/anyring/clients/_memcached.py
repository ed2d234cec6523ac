"""Connections to one memcached, whichever stock client speaks on them."""

import math
import select
import socket
import time
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import BinaryIO

from .._anyring import router as native
from ._blocking import BlockingServer
from ._failures import GarbledReplyError
from ._router import Answer, is_shortage
from ._servers import Address, address

# A read, because proxies hang up on most other commands.
PROBE = b"get anyring-probe\r\n"
_reply_line, _fetched = native.memcached_reply_line, native.memcached_fetched
_CHUNK = 1 << 14


def data_length(line: bytes) -> int | None:
    """How many bytes follow a line of an exchange, before the last line end of its reply."""
    match line.split():
        case [b"VA", length, *_]:
            return int(length)
        case [b"VALUE", _, _, length, *_]:
            return int(length) + len(b"\r\nEND")
    return None


def whole_reply(replies: BinaryIO) -> bytes:
    line = replies.readline(1024)
    length = data_length(line)
    return line.rstrip() if length is None else line + replies.read(length + 2)[:-2]


class Connection:
    """Mixed into a stock client's class for one connection."""

    stream: socket.socket
    asked: Container[bytes] = ()
    """The keys whose values may come back."""
    key = b""
    """The key of the value that is being read."""
    found: set[bytes] | None = None
    """If it is a set, it gains each key whose value comes back."""
    is_placeholder = False
    """Whether the last line began an empty item that counts as no value."""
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
        self.is_placeholder = verdict == native.LINE_PLACEHOLDER
        if verdict >= 0:
            self.key = key = line.split(b" ", 2)[1]
            if self.found is not None:
                self.found.add(key)
            if key in self.asked:
                return False
        elif verdict != native.LINE_GARBAGE:
            return verdict == native.LINE_REFUSAL
        raise GarbledReplyError(f"the reply to {command.decode()} is garbage: {line[:60]!r}")

    def fetch(self, _parts: object, keys: Sequence[bytes]) -> tuple[bytes, int] | None:
        """One key's bytes and flags. It saves the time that routing takes from the stock `get`."""
        key = keys[0]
        self.stream.sendall(b"get %b\r\n" % key)
        reply = self.stream.recv(_CHUNK)
        while isinstance(item := _fetched(key, reply), int):
            reply = self._continued(reply, item)
        if item and self.found is not None:
            self.found.add(key)
        return item

    def refuse(self, line: bytes) -> None:
        """Raises the stock client's error for a `get` that was refused."""

    def _continued(self, reply: bytes, missing: int) -> bytes:
        if missing < 0:
            if _reply_line(b"get", line := reply.partition(b"\r\n")[0]) == native.LINE_REFUSAL:
                self.refuse(line)
            raise GarbledReplyError(f"the reply to get is garbage: {reply[:60]!r}")
        chunks = [reply]
        while missing > 0:
            chunks.append(self.stream.recv(min(max(missing, _CHUNK), 64 * _CHUNK)))
            if not chunks[-1]:
                raise ConnectionResetError("the server closed the connection")
            missing -= len(chunks[-1])
        return b"".join(chunks)

    def check_deleted(self, lines: Sequence[bytes]) -> None:
        for line in lines:
            if self.is_refusal(line, b"delete"):
                raise OSError(f"an outdated copy could not be deleted: {line!r}")


def deletions(keys: Sequence[bytes]) -> list[list[bytes]]:
    return [[b"delete %b\r\n" % key] for key in keys]


def is_network_error(error: Exception, stock_errors: tuple[type[Exception], ...]) -> bool:
    # A serde may raise an OSError too, as gzip does, but one with no number.
    is_systems = isinstance(error, OSError) and error.errno and not is_shortage(error)
    return bool(is_systems) or isinstance(error, (ConnectionError, TimeoutError, *stock_errors))


class Memcached(BlockingServer):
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
        self._stock_errors = stock_errors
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
        return is_network_error(error, self._stock_errors)

    def probe(self) -> None:
        with self._connect(self._address, self._probe_timeout).stream as stream:
            stream.sendall(PROBE)
            if not stream.recv(1024):
                raise ConnectionResetError("the server closed the connection")

    def invalidate(self, connection: Connection, parts: object, keys: Sequence[bytes]) -> None:
        self.exchange(connection.check_deleted, connection, parts, deletions(keys))

    def exchange(
        self, answer: Answer, connection: Connection, parts: object, commands: Sequence[list[bytes]]
    ) -> None:
        connection.stream.sendall(b"".join(request for (request,) in commands))
        with connection.stream.makefile("rb") as replies:
            answer([whole_reply(replies) for _ in commands])

    def close(self) -> None:
        idle, self._idle = getattr(self, "_idle", []), []
        while idle:
            idle.pop().stream.close()

    forked = close
