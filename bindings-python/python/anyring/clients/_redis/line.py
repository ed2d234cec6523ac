"""A connection for asyncio, which sends together all the trips that have gathered."""

import asyncio
import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Sequence
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeAlias

import redis
from redis.client import NEVER_DECODE
from redis.exceptions import ReadOnlyError

from ..._anyring import dispatch
from .errors import is_sign_of_life, outcome_of, was_cut
from .job import PING, Command, Replay, Trip, Watch, packed
from .settings import address_of, new_connection

if TYPE_CHECKING:
    from .awaiting import AsyncNode

# Silence is counted in ticks and not by the clock, so that a busy loop blames no server.
_TICKS = 10
# redis-py renews the credentials only of a pool's connections. Ours log in again instead.
_LOGIN_TIME = 30

Done: TypeAlias = Callable[[list[Trip]], None]

_background: set["asyncio.Future[Any]"] = set()
"""The loop keeps no task alive."""


def spawn(work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
    task = asyncio.ensure_future(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task


class _AsyncReplay(Replay):
    async def read_response(self, *_args: Any, **_options: Any) -> Any:
        return super().read_response()


class Line:
    """It connects when it must, and gives the trips that are over to `done`, in order."""

    watch: Watch | None = None

    def __init__(self, node: "AsyncNode", done: Done, is_probe: bool = False) -> None:
        self._node, self._done, self._is_probe = node, done, is_probe
        self._timeout = node.probe_timeout if is_probe else node.timeout
        self._loop = asyncio.get_running_loop()
        self._connection: Any = None
        self._login_ends = 0.0
        self._queue: list[Trip] = []
        self._sent: deque[Trip] = deque()
        self._pump: asyncio.Task[None] | None = None
        self._ticker: asyncio.TimerHandle | None = None
        self._silent_ticks, self._patience = 0, self._timeout
        self._interruption: Exception | None = None
        self.is_closing = is_probe
        """Whether it keeps no connection while it is idle."""

    @property
    def is_idle(self) -> bool:
        return not (self._queue or self._sent)

    def send(self, trip: Trip) -> None:
        self._queue.append(trip)
        if self._pump is None or self._pump.done():
            self._start()

    def retire(self) -> None:
        """From now on it keeps no idle connection. The caller may be in another thread."""
        self.is_closing = True
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(lambda: spawn(self.close()))

    async def close(self) -> None:
        """Waits for the trips so far. A later one connects again."""
        while self._pump and not self._pump.done():
            await asyncio.wait([self._pump])
        await self._disconnect()

    def interrupt(self, error: Exception) -> None:
        """Fails every trip, unless the oldest is over by the next turn."""
        if not self.is_idle:
            # Later, so that the task has begun, and can see to its trips.
            self._loop.call_soon(self._cancel, (self._sent or self._queue)[0], error)

    def _cancel(self, oldest: Trip, error: Exception) -> None:
        if (
            self._pump
            and not self._interruption
            and (oldest in self._sent or oldest in self._queue)
        ):
            self._interruption = error
            self._pump.cancel()

    def _start(self) -> None:
        self._interruption, self._silent_ticks = None, 0
        self._pump = spawn(self._run())
        if not self._ticker:
            self._ticker = self._loop.call_later(self._timeout / _TICKS, self._tick)

    def _tick(self) -> None:
        if self._pump is None or self._pump.done():
            self._ticker = None
            return
        self._ticker = self._loop.call_later(self._timeout / _TICKS, self._tick)
        self._silent_ticks += 1
        if self._silent_ticks > _TICKS * self._patience / self._timeout:
            self.interrupt(redis.TimeoutError(f"Timeout: no answer for {self._patience:g} s"))

    async def _run(self) -> None:
        try:
            await self._noting_progress(self._send_all())
        except Exception as error:
            await self._fail(error)
        except asyncio.CancelledError:
            interruption = self._interruption
            await self._fail(interruption or RuntimeError("the connection's task was cancelled"))
            if not interruption:
                raise

    @types.coroutine
    def _noting_progress(self, work: Coroutine[Any, Any, None]) -> Generator[Any, Any, None]:
        """Awaits `work`. It is woken only when bytes have come or gone, which ends a silence."""
        resume: Callable[[Any], Any] = work.send
        given = None
        while True:
            self._silent_ticks = 0
            try:
                awaited = resume(given)
            except StopIteration:
                return
            try:
                resume, given = work.send, (yield awaited)
            except BaseException as error:
                resume, given = work.throw, error

    async def _send_all(self) -> None:
        while self._queue:
            if not await self._is_open():
                await self._connect()
            trips, self._queue = self._queue, []
            self._sent.extend(trips)
            await self._exchange(trips)
            if self.is_closing and not (self._queue or self.watch):
                await self._disconnect()

    async def _is_open(self) -> bool:
        if connection := self._connection:
            with suppress(redis.ConnectionError):
                is_current = self.watch or monotonic() < self._login_ends
                if is_current and connection.is_connected and not await self._node.peek(connection):
                    return True
            await self._disconnect()
        return False

    async def _connect(self) -> None:
        if self.watch and self.watch.key is not None:
            raise redis.WatchError("The connection that was watching the keys has closed.")
        node, self._patience = self._node, self._node.own.connect or self._timeout
        # redis-py's own timers would go by the clock.
        settings: dict[str, Any] = {"socket_timeout": None, "socket_connect_timeout": None}
        if self._is_probe:
            settings |= {"retry": None, "retry_on_error": []}
        connection = self._connection = new_connection(node.pool, **settings)
        has_provider = node.pool.connection_kwargs.get("credential_provider")
        self._login_ends = monotonic() + _LOGIN_TIME if has_provider else float("inf")
        await connection.connect()
        # A server that is loading is found out now, while nothing is on its way.
        await connection.send_command(*PING)
        with suppress(redis.ResponseError):
            await connection.read_response()

    async def _exchange(self, trips: list[Trip]) -> None:
        connection, node = self._connection, self._node
        self._patience = (
            node.patience(trips[-1].block_time) if not self._is_probe else self._timeout
        )
        for piece in packed([line for trip in trips for line in trip.lines]):
            await connection.send_packed_command([piece], check_health=not self.watch)
        # A reply that redis-py cannot decode costs the connection, and so the others' replies.
        read = self._read_apart if node.decodes and len(trips) > 1 else self._read
        is_demoted = False
        for trip in trips:
            replies = await read(connection, trip.readings)
            is_demoted = is_demoted or ReadOnlyError in map(type, replies)
            if items := trip.take(replies):
                trip.keep(await self._read(_AsyncReplay(connection, items), trip.transacted()))
            self._done([self._sent.popleft()])
        if is_demoted:
            # The name may stand for another server by now.
            await self._disconnect()

    async def _read(self, connection: Any, readings: Sequence[Command]) -> list[Any]:
        replies, parse = [], self._node.client.parse_response
        for args, options in readings:
            try:
                replies.append(await parse(connection, args[0], **options))
            except Exception as error:
                # Otherwise it is the command's own error, or its callback's.
                if not connection.is_connected:
                    raise
                replies.append(error)
        return replies

    async def _read_apart(self, connection: Any, readings: Sequence[Command]) -> list[Any]:
        replies = []
        for reading in readings:
            try:
                reply = await connection.read_response(disable_decoding=True)
                if NEVER_DECODE not in reading[1]:
                    reply = _decoded(reply, self._node.encoder.decode)
            except (redis.ResponseError, UnicodeError) as error:
                replies.append(error)
                continue
            replies += await self._read(_AsyncReplay(connection, [reply]), [reading])
        return replies

    async def _fail(self, error: Exception) -> None:
        address = address_of(self._connection)
        await self._disconnect()
        is_alive = self._is_probe and (
            is_sign_of_life(error) or (was_cut(error) and await self._says_anything(address))
        )
        sent, queued = self._sent, self._queue
        self._sent, self._queue, self._pump = deque(), [], None
        for at, trip in enumerate(trips := [*sent, *queued]):
            outcome = outcome_of(error, at < len(sent))
            if sent and at and outcome == dispatch.REFUSED:
                # The error was only the first trip's.
                outcome = dispatch.LOST if at < len(sent) else dispatch.UNSENT
            trip.fail(dispatch.DONE if is_alive else outcome, error)
        self._done(trips)

    async def _says_anything(self, address: Any) -> bool:
        async def listen() -> bool:
            reader, writer = await asyncio.open_connection(*address)
            try:
                return bool(await reader.read(1))
            finally:
                writer.close()

        self._patience = float("inf")
        with suppress(OSError, asyncio.TimeoutError):
            return bool(address) and await asyncio.wait_for(listen(), self._timeout)
        return False

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.disconnect(nowait=True)


def _decoded(reply: Any, decode: Callable[[bytes], str]) -> Any:
    if isinstance(reply, bytes):
        return decode(reply)
    if isinstance(reply, dict):
        return {_decoded(key, decode): _decoded(item, decode) for key, item in reply.items()}
    if isinstance(reply, list | set):
        return type(reply)([_decoded(item, decode) for item in reply])
    return reply
