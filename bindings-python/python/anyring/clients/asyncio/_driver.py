"""Carries out an engine's orders on an event loop. The calls of one turn leave together."""

import asyncio
import select
import ssl
import weakref
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..._anyring import engine as native
from .._cluster import Cluster
from .._failures import described
from .._follower import AS_BYTES, Answer, question
from .._format import Format
from .._rounds import AsyncFollowing, Rounds
from ..discovery import Dns, Source

if TYPE_CHECKING:
    from ..._native_engine import Request

_CHUNK = 1 << 18
_WRITE, _WAKE = native.WRITE, native.WAKE
_get_running_loop = asyncio.get_running_loop
_inherited: list[object] = []
"""A parent process's connections. Closing one here would take it out of the parent's loop."""


class _Stream(asyncio.BufferedProtocol):
    """One connection."""

    transport: asyncio.Transport | None = None
    opening: "asyncio.Task[None]"

    def __init__(self, driver: "Driver", connection: int) -> None:
        self._driver, self._id, self._buffer = driver, connection, driver.buffer
        self._engine: native.Engine | None = driver.engine

    async def open(self, host: str, port: int | None, has_tls: bool) -> None:
        loop, options = self._driver.loop, self._driver.options
        tls = options.tls or (ssl.create_default_context() if has_tls else None)
        try:
            if port is None:
                await loop.create_unix_connection(lambda: self, host, ssl=tls)
            else:
                transport, _ = await loop.create_connection(lambda: self, host, port, ssl=tls)
                options.apply(transport.get_extra_info("socket"))
        except (OSError, ValueError) as error:
            # If a name has several addresses and all fail, the error has no number.
            is_bare = type(error) is OSError and not error.errno
            self.connection_lost(ConnectionError(str(error)) if is_bare else error)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        if not self._engine:
            return self.close()
        self._engine.opened(self._id)
        self._driver.obey()

    def get_buffer(self, _hint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, count: int) -> None:
        if self._engine:
            self._engine.received(self._id, self._buffer[:count].tobytes())
            self._driver.obey()

    def pause_writing(self) -> None:
        if self._engine:
            self._engine.stalled(self._id, True)

    def resume_writing(self) -> None:
        if self._engine:
            self._engine.stalled(self._id, False)
            self._driver.obey_soon()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        self.ended(error)
        if self._engine:
            self._driver.obey()

    def ended(self, error: Exception | None = None) -> None:
        if self._engine and error:
            self._engine.failed(self._id, *described(error))
        elif self._engine:
            self._engine.received(self._id, b"")

    def has_ended(self) -> bool:
        """The loop may not have run since the server hung up."""
        if not self.transport or self.transport.is_closing():
            return True
        if not hasattr(select, "poll"):
            return False
        poller = select.poll()
        event = getattr(select, "POLLRDHUP", select.POLLIN)
        poller.register(self.transport.get_extra_info("socket").fileno(), event)
        return bool(poller.poll(0))

    def close(self, is_gentle: bool = False) -> None:
        """If it is gentle, writes that wait for no reply may still leave."""
        self._engine = None
        # Its loop may be closed.
        with suppress(RuntimeError):
            if not self.transport:
                self.opening.cancel()
            elif is_gentle and self.transport.get_write_buffer_size():
                self.transport.close()
            else:
                self.transport.abort()


class Driver:
    """One loop's engine, its connections and its timer."""

    def __init__(self, cluster: Cluster, loop: asyncio.AbstractEventLoop) -> None:
        self.loop, self.options = loop, cluster.sockets
        self.engine: Any = native.Engine(cluster.native, True)
        """None once the driver has stopped."""
        self.buffer = memoryview(bytearray(_CHUNK))
        self.is_due = False
        """Whether it will obey in this turn of the loop, or the next."""
        self._cluster, self._has_changes = weakref.ref(cluster), cluster.native.has_changes
        self._streams: dict[int, _Stream] = {}
        self._timer: asyncio.TimerHandle | None = None

    def obey_soon(self) -> None:
        if not self.is_due:
            self.is_due = True
            self.loop.call_soon(self.obey)

    def obey(self) -> None:
        """Carries out all the orders that there are."""
        self.is_due = False
        while self.engine and (order := self.engine.next()):
            kind, connection, detail = order
            if kind == _WRITE:
                self._write(connection, detail)
            elif kind == _WAKE:
                self._wake(detail)
            elif kind == native.OPEN:
                self._streams[connection] = stream = _Stream(self, connection)
                stream.opening = self.loop.create_task(stream.open(*detail))
            elif kind == native.CLOSE and connection in self._streams:
                self._streams.pop(connection).close()
            elif kind == native.CHECK and self._streams[connection].has_ended():
                self._streams[connection].ended()
        if self._has_changes() and (cluster := self._cluster()):
            cluster.attend()

    def _write(self, connection: int, data: bytes) -> None:
        transport: Any = self._streams[connection].transport
        # If it is closing, the engine will hear of that.
        if not transport.is_closing():
            transport.write(data)

    def _wake(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(delay, self.tick)

    def tick(self) -> None:
        if self.engine:
            self.engine.tick()
            self.obey()

    def stop(self) -> None:
        """Gives up its calls and repairs."""
        self.engine = None
        if self._timer:
            self._timer.cancel()
        while self._streams:
            self._streams.popitem()[1].close(is_gentle=True)


async def _lifetime(driver: Driver) -> AsyncIterator[None]:
    """A loop closes its generators when it shuts down, and any that nothing refers to."""
    try:
        yield
    finally:
        driver.stop()
        # The sockets close, and the tasks that were connecting end, in the loop's next turn.
        await asyncio.sleep(0)


class AsyncCluster(AsyncFollowing, Cluster):
    """It has a driver for each loop that is running."""

    _driver: Driver | None
    """The one that was used last."""

    def run(self, request: "Request", format: Format) -> Awaitable[Any]:
        if (follower := self._follower) and (rounds := self._holds_call(follower)):
            return self._run_later(rounds, request, format)
        loop, driver = _get_running_loop(), self._driver
        if driver is None or driver.loop is not loop or not driver.is_due:
            driver = self._driver_for(loop)
            driver.obey_soon()
        future = loop.create_future()
        driver.engine.submit(request, format, future)
        return future

    async def _run_later(self, rounds: Rounds, request: "Request", format: Format) -> Any:
        await self._admitted(rounds)
        return await self._submit(request, format)

    def _submit(self, request: "Request", format: Format) -> "asyncio.Future[Any]":
        """The same as the rest of `run`, which saves itself this call."""
        driver = self._driver_for(_get_running_loop())
        driver.obey_soon()
        driver.engine.submit(request, format, future := driver.loop.create_future())
        return future

    async def _ask(self, source: Source) -> Answer:
        if isinstance(source, Dns):
            return await super()._ask(source)
        answer: Answer = await self._submit(question(source), AS_BYTES)
        return answer

    async def close(self) -> None:
        await self._close_rounds()
        driver = self._driver_for(_get_running_loop())
        driver.engine.close()
        driver.obey()
        # The loop closes the sockets in its next turn.
        await asyncio.sleep(0)

    def refresh(self) -> None:
        self.attend()
        # The caller may be in another thread, and a loop may be closed.
        for driver, _ in list(self._drivers.values()):
            with suppress(RuntimeError):
                driver.loop.call_soon_threadsafe(driver.tick)

    def _driver_for(self, loop: asyncio.AbstractEventLoop) -> Driver:
        self.notice_fork()
        driver = self._driver
        if driver and driver.loop is loop and driver.engine:
            return driver
        with self._lock:
            # A loop that has paused would keep the repairs that it had begun.
            for other, (known, _) in list(self._drivers.items()):
                if not (other.is_running() and known.engine):
                    self._drivers.pop(other)[0].stop()
            if loop not in self._drivers:
                lifetime = _lifetime(driver := Driver(self, loop))
                with suppress(StopIteration):
                    lifetime.__anext__().send(None)  # type: ignore[attr-defined]
                self._drivers[loop] = driver, lifetime
            self._driver = driver = self._drivers[loop][0]
        return driver

    def _start_afresh(self) -> None:
        if hasattr(self, "_drivers"):
            _inherited.append(self._drivers)
        self._drivers: dict[asyncio.AbstractEventLoop, tuple[Driver, object]] = {}
        self._driver = self._rounds = None
