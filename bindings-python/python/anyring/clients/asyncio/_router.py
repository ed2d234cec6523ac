"""Carries out a router's steps on an event loop, all servers at once."""

import asyncio
import time
import weakref
from abc import abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from os import getpid
from typing import Any

from ..._anyring import router as native
from .._router import FIRST_PART, Held, Result, Router, Run, Send, Server, Step, log

_background: set["asyncio.Future[Any]"] = set()
"""The loop keeps no task alive."""
_inherited: list[object] = []
"""A parent process's connections. Closing one here would take it out of the parent's loop."""


def _spawn(work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
    task = asyncio.ensure_future(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task


class AsyncServer(Server):
    """At most `size` calls are on the server at once. The others wait their turn."""

    is_retired = False

    def __init__(self, size: int, timeout: float) -> None:
        self._slots, self._timeout = asyncio.Semaphore(size), timeout
        self._turns = self._breaks = 0
        self._last_break: Exception | None = None
        self._probing: asyncio.Task[tuple[int, Any]] | None = None

    @abstractmethod
    async def acquire(self) -> Any:
        """An open connection that nobody else is using."""

    @abstractmethod
    async def release(self, connection: Any) -> None: ...

    @abstractmethod
    async def discard(self, connection: Any, error: BaseException) -> None:
        """Takes back a connection on which something was raised, or whose call was cancelled."""

    @abstractmethod
    async def probe(self) -> None:
        """Raises unless the server gives some answer on a new connection."""

    @abstractmethod
    async def close(self) -> None:
        """Closes the connections that are not in use."""

    async def attempt(
        self, send: Send, parts: Sequence[int], keys: Sequence[Any], connection: Any = None
    ) -> tuple[int, Any]:
        """The outcome, and the reply or the error."""
        breaks = self._breaks
        if not await (self._wait_turn() if self._slots.locked() else self._slots.acquire()):
            return native.REFUSED, TimeoutError("every connection to the server is in use")
        outcome = native.UNSENT
        try:
            if breaks != self._breaks:
                # Calls that queued for a frozen server must not each wait out a timeout.
                return outcome, self._last_break
            connection = connection or await self.acquire()
            outcome = native.LOST
            reply = await send(connection, parts, keys)
        except BaseException as error:
            if connection:
                await self.discard(connection, error)
            if not isinstance(error, Exception):
                raise
            if (outcome := self.judge(error, outcome)) != native.REFUSED:
                self._breaks, self._last_break = self._breaks + 1, type(error)(*error.args)
            return outcome, error
        else:
            await self.release(connection)
            return native.DONE, reply
        finally:
            self._turns += 1
            self._slots.release()
            if self.is_retired:
                await self.close()

    async def shared_probe(self) -> tuple[int, Any]:
        """Calls that fail together share one probe."""
        if not self._probing or self._probing.done():
            self._probing = _spawn(self._probe())
        return await asyncio.shield(self._probing)

    async def _probe(self) -> tuple[int, Any]:
        try:
            await self.probe()
        except Exception as error:
            return self.judge(error, native.LOST), None
        return native.DONE, None

    async def _wait_turn(self) -> bool:
        """It waits for as long as other calls keep finishing."""
        while self._slots.locked():
            turns = self._turns
            with suppress(asyncio.TimeoutError):
                return await asyncio.wait_for(self._slots.acquire(), 3 * self._timeout)
            if turns == self._turns:
                return False
        return await self._slots.acquire()


class AsyncRouter(Router[AsyncServer]):
    """It serves one event loop at a time."""

    _loop: asyncio.AbstractEventLoop | None = None

    async def read(self, key: str | bytes, send: Send) -> Any:
        """What `send` gives for one key, or a Failure. It is `run`, cut short if all is well."""
        self._notice_loop()
        if routed := self.native.route(key):
            outcome, reply = await self.server(routed[0]).attempt(send, FIRST_PART, routed[1:])
            if outcome == native.DONE:
                return reply
            return (await self._finish(self._resumed(key, send, routed[0], outcome, reply))).only()
        return (await self.run(self.call(native.READ, (key,)), send)).only()

    async def run(self, call: native.Call, send: Send | None, held: Held | None = None) -> Result:
        self._notice_loop()
        return await self._finish(Run(call, send, held))

    async def close(self) -> None:
        self._notice_loop()
        for server in self._servers.values():
            await server.close()

    async def _finish(self, run: Run) -> Result:
        running: set[asyncio.Future[None]] = set()
        # Unlike `asyncio.wait`, it costs the same for each step however many are running.
        ended: asyncio.Queue[asyncio.Future[None]] | None = None
        try:
            while True:
                steps = list(iter(lambda: run.call.next(time.monotonic()), None))
                if len(steps) == 1 and not running:
                    await self._carry_out(run, steps[0])
                    continue
                if not (steps or running):
                    return self._result(run)
                ended = ended or asyncio.Queue()
                for step in steps:
                    running.add(task := asyncio.ensure_future(self._carry_out(run, step)))
                    task.add_done_callback(ended.put_nowait)
                running.remove(done := await ended.get())
                done.result()
        finally:
            for each in running:
                each.cancel()

    async def _carry_out(self, run: Run, step: Step) -> None:
        action, each, parts, keys, is_tentative, delay = step
        server = self.server(each)
        if action == native.PROBE:
            return run.report(step, *await server.shared_probe())
        if delay:
            await asyncio.sleep(delay)
        send, connection = run.work(step, server)
        if is_tentative:
            send = partial(_noting_misses, send, partial(run.note_found, step))
        return run.report(step, *await server.attempt(send, parts, keys, connection))

    def _notice_loop(self) -> None:
        if self._pid != getpid():
            self._notice_fork()
        if (loop := asyncio.get_running_loop()) is not self._loop:
            # The connections and repairs of another loop are of no use in this one.
            if self._loop:
                self._servers = {}
            self._take_events()
            self._loop = loop
            self.native.forked()
            self._take_events()

    def _later(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        """The caller may be in another thread, or there may be no loop now."""
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(lambda: _spawn(work()))

    def _start_repair(self, server: int) -> None:
        self._later(partial(_repair, weakref.ref(self), self.native, server))

    def _retire(self, server: AsyncServer) -> None:
        server.is_retired = True
        self._later(server.close)

    def _drop_connections(self) -> None:
        _inherited.append(self._servers)
        self._servers, self._loop = {}, None


async def _noting_misses(
    send: Send, note: Callable[[set[bytes]], None], connection: Any, *arguments: Any
) -> Any:
    connection.found = set()
    try:
        reply = await send(connection, *arguments)
        note(connection.found)
        return reply
    finally:
        connection.found = None


async def _repair(client: "weakref.ref[AsyncRouter]", state: native.Router, server: int) -> None:
    """Runs until the server needs nothing more, or the client is gone or has another loop."""
    while (delay := state.repair_delay(server)) is not None:
        await asyncio.sleep(delay)
        if (router := client()) is None or router._loop is not asyncio.get_running_loop():
            return
        try:
            await router.run(state.repair(server), None)
        except Exception:
            log.exception("a server's repair failed, and will be tried again")
        del router
