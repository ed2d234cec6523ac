"""The sessions of a PHP site, for asyncio."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from os import getpid
from typing import Any, TypeVar

from ..._anyring import SessionCall, Sessions
from .._router import OnChange
from .._session_driver import CHUNK, READY, BlockingDriver, Connection, Driver, Step, is_quiet
from ..sessions import BaseSessions, Session, SessionId

__all__ = ["PhpSessions"]

_T = TypeVar("_T")
# How many seconds a cancelled call waits for its lock to be freed, before leaving that to a task.
_GRACE = 0.25
# An event loop holds its tasks only weakly.
_tasks: set["asyncio.Task[Any]"] = set()
# A parent's connections. Closing one would take it off the selector that a child shares with it.
_inherited: list[asyncio.StreamWriter] = []


def _spawn(work: Coroutine[Any, Any, _T]) -> "asyncio.Task[_T]":
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


async def _within(seconds: float, work: Awaitable[_T]) -> _T:
    """Unlike `wait_for`, it takes a reply that came while the event loop was blocked."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise TimeoutError("timed out")
        return task.result()
    finally:
        task.cancel()


class _Stream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._loop, self._pid = asyncio.get_running_loop(), getpid()

    async def exchange(self, data: bytes, seconds: float) -> bytes:
        if self._writer.is_closing():
            return b""
        self._writer.write(data)
        return await _within(seconds, self._reader.read(CHUNK))

    def is_reusable(self) -> bool:
        is_open = not (self._reader.at_eof() or self._writer.is_closing())
        if not is_open or self._loop is not asyncio.get_running_loop():
            return False
        # The loop may not yet have heard that the server hung up.
        with self._writer.get_extra_info("socket").dup() as duplicate:
            return is_quiet(duplicate)

    def close(self) -> None:
        if self._pid != getpid():
            _inherited.append(self._writer)
            return
        # Its loop may be another thread's, or closed.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._writer.transport.abort)


class _AsyncDriver(Driver):
    def __init__(
        self, sessions: Sessions, tls: ssl.SSLContext | None, on_change: OnChange | None
    ) -> None:
        super().__init__(sessions, tls, on_change)
        # Repairs run on a thread, which goes on when a loop has ended or is blocked.
        self._repairer = BlockingDriver(sessions, tls, on_change and self._tell_on_loop)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def _open(
        self, host: str, port: int, tls: ssl.SSLContext | None, seconds: float
    ) -> Connection:
        opening = (
            asyncio.open_connection(host, port, ssl=tls)
            if port
            else asyncio.open_unix_connection(host)
        )
        return _Stream(*await _within(seconds, opening))

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def _start_repair(self, server: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._repairer._start_repair(server)

    def _tell_on_loop(self, name: str, is_up: bool) -> None:
        assert self._loop and self._on_change
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._on_change, name, is_up)

    def close(self) -> None:
        super().close()
        self._repairer.close()


class PhpSessions(BaseSessions):
    """One PHP site's sessions. The tasks of one event loop may share it."""

    _driver_class = _AsyncDriver

    async def get(self, session_id: SessionId, *, renew: bool = True) -> Session | None:
        """The session's variables, or None if there is no such session. It takes no lock.

        It renews the session as a request to PHP does, unless `renew` is false.
        """
        call = self._call("renew" if renew else "get", session_id)
        return self._session(await self._driver.run(call))

    async def create(self, data: Mapping[str, Any]) -> str:
        """Stores a new session with these variables, and gives its id, for the cookie."""
        saving, call = self._saving(data), self._call("create", None)
        await self._driver.run(call)
        return self._new_id(await self._driver.run(call, saving))

    @asynccontextmanager
    async def edit(self, session_id: SessionId) -> AsyncIterator[Session | None]:
        """Gives what `get` would, under PHP's lock, and saves it unless the block raises."""
        call = self._call("edit", session_id)
        if not self._has_session(step := await self._run(call)):
            yield None
            return
        try:
            yield (session := self._session(step))
            saving = self._saving(session)
        except BaseException:
            await self._run(call)
            raise
        self._has_session(await self._run(call, saving))

    async def destroy(self, session_id: SessionId) -> bool:
        """Deletes every copy of the session, and says whether there was one."""
        return self._has_session(await self._run(self._call("destroy", session_id)))

    async def close(self) -> None:
        """Closes the idle connections. A later call opens new ones."""
        self._driver.close()
        # One turn of the loop aborts them, and the next closes their sockets.
        await asyncio.sleep(0)
        await asyncio.sleep(0)

    aclose = close

    async def __aenter__(self) -> "PhpSessions":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def _run(self, call: SessionCall, event: Step = READY) -> Step:
        """Runs a call that may hold a lock, in a task that outlives the caller's cancellation."""
        is_cancelled = False
        running = _spawn(self._driver.run(call, event, lambda: is_cancelled))

        async def unlock() -> None:
            if (await running).name == "edit":
                await self._driver.run(call)

        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            is_cancelled = True
            await asyncio.wait([_spawn(unlock())], timeout=_GRACE)
            raise
