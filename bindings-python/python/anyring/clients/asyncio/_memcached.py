"""Connections to one memcached. pymemcache writes each request and reads each reply, and the event
loop carries the bytes in between."""

import asyncio
import io
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ..._anyring import router as native
from .._failures import GarbledReplyError
from .._hash_client import POOL_ARGUMENTS, StockConnection
from .._memcached import PROBE, data_length, deletions, is_network_error, whole_reply
from .._router import Answer, Send
from .._servers import address
from ._router import AsyncServer

_CONNECTIONS = 32
_LONGEST_LINE = 8192
_reply_line = native.memcached_reply_line


class _Stream(asyncio.Protocol):
    """Sends a request, and gathers its replies."""

    transport: asyncio.Transport

    def __init__(self, timeout: float) -> None:
        self._timeout, self._loop = timeout, asyncio.get_running_loop()
        self._waiter: asyncio.Future[bytes] | None = None
        self._watch: asyncio.TimerHandle | None = None
        self._heard = 0.0
        self._unsent = 0

    def ask(self, request: bytes, command: bytes | None, count: int) -> "asyncio.Future[bytes]":
        """`count` replies to the command, or with no command, so many lines."""
        self._command, self._left, self._got, self._read = command, count, bytearray(), 0
        self.lines: list[tuple[bytes, int, int]] = []
        """Each line of a reply to a command, its verdict, and where it ends."""
        self._waiter, self._heard = self._loop.create_future(), self._loop.time()
        # One timer serves all the requests in a timeout.
        self._watch = self._watch or self._loop.call_later(self._timeout, self._check_silence)
        self.transport.write(request)
        return self._waiter

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self._fail(error or ConnectionResetError("the server closed the connection"))

    def data_received(self, data: bytes) -> None:
        if not self._waiter or self._waiter.done():
            return self.transport.abort()
        got, self._heard = self._got, self._loop.time()
        got += data
        while self._left and (end := got.find(b"\r\n", self._read)) >= 0:
            line, self._read = bytes(got[self._read : end]), end + 2
            if self._command is None:
                if (length := data_length(line)) is not None:
                    if len(got) < self._read + length + 2:
                        self._read -= len(line) + 2
                        return
                    self._read += length + 2
                self._left -= 1
                continue
            self.lines.append((line, verdict := _reply_line(self._command, line), self._read))
            if verdict >= 0 or verdict == native.LINE_PLACEHOLDER:
                self._read += max(verdict, 0) + 2
            elif verdict != native.LINE_MORE:
                # The stock client stops at the first error.
                is_error = verdict in (native.LINE_REFUSAL, native.LINE_GARBAGE)
                self._left = 0 if is_error else self._left - 1
        if not self._left or len(got) > self._read + _LONGEST_LINE:
            self._waiter.set_result(bytes(got))
        if not self._left and len(got) > self._read:
            self.transport.abort()

    def _check_silence(self) -> None:
        self._watch = None
        if not self._waiter or self._waiter.done():
            return
        unsent, before = self.transport.get_write_buffer_size(), self._unsent
        if unsent != before:
            self._unsent, self._heard = unsent, self._loop.time()
        if (left := self._heard + self._timeout - self._loop.time()) > 0:
            self._watch = self._loop.call_later(left, self._check_silence)
        else:
            self._fail(TimeoutError("timed out"))

    def _fail(self, error: Exception) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_exception(error)


class _NeedsReplyError(BaseException):
    """Stops the stock client where it would wait. It takes any Exception for a broken socket."""


class _Tape:
    """Stands in for the stock client's socket, and then for its serde's second, needless pass."""

    request = b""
    reply: bytes | None = None

    def __init__(self, serde: Any) -> None:
        self.deserialize = serde.deserialize

    def serialize(self, _key: bytes, _value: object) -> tuple[bytes, int]:
        return b"", 0

    def sendall(self, request: bytes) -> None:
        self.request = request

    def recv(self, _size: int) -> bytes:
        if self.reply is None:
            raise _NeedsReplyError
        reply, self.reply = self.reply, b""
        return reply

    def close(self) -> None:
        pass


class _Connection(StockConnection):
    carrier: _Stream
    sock: Any
    serde: Any


async def replayed(send: Send, connection: _Connection, parts: Any, keys: Sequence[bytes]) -> Any:
    """Runs a blocking `send` up to its first read, and again once the replies are here."""
    serde = connection.serde
    connection.sock = tape = _Tape(serde)
    with suppress(_NeedsReplyError):
        unanswered = send(connection, parts, keys)
        connection.carrier.transport.write(tape.request)
        return unanswered
    command = tape.request[: tape.request.find(b" ")]
    count = 1 if native.memcached_effect(command.decode()) == native.READ else len(keys) or 1
    tape.reply = await connection.carrier.ask(tape.request, command, count)
    connection.serde = tape
    try:
        return send(connection, parts, keys)
    finally:
        connection.serde = serde


async def fetch(
    connection: _Connection, parts: Sequence[int], keys: Sequence[bytes]
) -> list[tuple[int, bytes, int]]:
    """The part, the bytes and the flags of each key that has a value. The reply has been cut into
    lines already, so the stock client need not read it again."""
    carrier, items = connection.carrier, {}
    reply = await carrier.ask(b"get %b\r\n" % b" ".join(keys), b"get", 1)
    for line, length, start in carrier.lines:
        if length >= 0:
            _, key, flags, _ = line.split(b" ")
            items[key] = reply[start : start + length], int(flags)
        elif length == native.LINE_REFUSAL:
            connection.refuse(line)
    if not (carrier.lines and carrier.lines[-1][0] == b"END" and items.keys() <= set(keys)):
        raise GarbledReplyError(f"the reply to get is garbage: {reply[:60]!r}")
    if connection.found is not None:
        connection.found.update(items)
    return [(part, *items[key]) for part, key in zip(parts, keys, strict=True) if key in items]


@cache
def _connection_class(client_class: type) -> Callable[..., _Connection]:
    return type(client_class.__name__, (_Connection, client_class), {})


class AsyncMemcached(AsyncServer):
    def __init__(
        self,
        stock_errors: tuple[type[Exception], ...],
        client_class: type,
        arguments: dict[str, Any],
        name: str,
        timeout: float,
        probe_timeout: float,
    ) -> None:
        super().__init__(arguments.get("max_pool_size") or _CONNECTIONS, timeout)
        self._own = {each: value for each, value in arguments.items() if each not in POOL_ARGUMENTS}
        self._class, self._address = _connection_class(client_class), address(name)
        self._probe_timeout, self._stock_errors = probe_timeout, stock_errors
        self._idle_timeout = arguments.get("pool_idle_timeout", 0)
        self._idle: list[_Connection] = []

    def __del__(self) -> None:
        # Its loop may be closed.
        with suppress(RuntimeError, AttributeError):
            self._close_idle()

    async def acquire(self) -> _Connection:
        while self._idle:
            connection = self._idle.pop()
            idle = time.monotonic() - connection.idle_since
            # The loop may not have run since the server hung up.
            is_over = connection.carrier.transport.is_closing() or connection.has_input()
            if not (is_over or 0 < self._idle_timeout < idle):
                return connection
            connection.carrier.transport.close()
        connection = self._class(self._address, **self._own)
        connection.carrier = await self._connect(self._timeout)
        connection.opened(connection.carrier.transport.get_extra_info("socket"))
        if (keepalive := self._own.get("socket_keepalive")) and isinstance(self._address, tuple):
            connection.stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            options = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
            for option, value in zip(
                options, (keepalive.idle, keepalive.intvl, keepalive.cnt), strict=True
            ):
                connection.stream.setsockopt(socket.IPPROTO_TCP, option, value)
        return connection

    async def release(self, connection: _Connection) -> None:
        connection.idle_since = time.monotonic()
        self._idle.append(connection)

    async def discard(self, connection: _Connection, error: BaseException) -> None:
        connection.carrier.transport.abort()
        # What broke one connection unseen has probably broken the others.
        if isinstance(error, Exception) and self.is_network_error(error):
            self._close_idle()

    def is_network_error(self, error: Exception) -> bool:
        return is_network_error(error, self._stock_errors)

    async def probe(self) -> None:
        carrier = await self._connect(self._probe_timeout)
        try:
            await carrier.ask(PROBE, None, 0)
        finally:
            carrier.transport.abort()

    async def invalidate(
        self, connection: _Connection, parts: object, keys: Sequence[bytes]
    ) -> None:
        await self.exchange(connection.check_deleted, connection, parts, deletions(keys))

    async def exchange(
        self,
        answer: Answer,
        connection: _Connection,
        parts: object,
        commands: Sequence[list[bytes]],
    ) -> None:
        request = b"".join(request for (request,) in commands)
        replies = io.BytesIO(await connection.carrier.ask(request, None, len(commands)))
        answer([whole_reply(replies) for _ in commands])

    async def close(self) -> None:
        self._close_idle()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().carrier.transport.close()

    async def _connect(self, timeout: float) -> _Stream:
        loop, carrier = asyncio.get_running_loop(), _Stream(timeout)
        if isinstance(self._address, str):
            opening = loop.create_unix_connection(lambda: carrier, self._address)
        else:
            opening = loop.create_connection(
                lambda: carrier, *self._address, ssl=self._own.get("tls_context")
            )
        try:
            await asyncio.wait_for(opening, self._own["connect_timeout"] or timeout)
        except asyncio.TimeoutError:
            raise TimeoutError("timed out") from None
        except OSError as error:
            # If a name has several addresses and all fail, the error has no number.
            raise error if error.errno else ConnectionError(str(error)) from None
        return carrier
