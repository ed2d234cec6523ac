"""Asking for a client's servers on an event loop."""

import asyncio
import socket
import weakref
from abc import ABC
from contextlib import suppress

from ._follower import RESOLVER_ERRORS, Answer, Follower, addresses, end_round
from ._members import Members
from ._servers import ServerList
from .discovery import Dns, Source


class Rounds:
    """One loop's timer, and the task of its round. The timer does not keep the client alive."""

    def __init__(self, client: "AsyncFollowing", follower: Follower) -> None:
        self.loop, self.follower = asyncio.get_running_loop(), follower
        self._client = weakref.ref(client)
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()
        self.is_stopped = False
        """Any thread may set it. A round that is under way still ends."""
        self.held = 0
        """How many calls are waiting. Later ones must not pass them."""
        self.plan()

    def plan(self) -> None:
        if delay := self.follower.rules.delay():
            self._timer = self.loop.call_later(delay, self._begin)
        else:
            self._begin()

    async def close(self) -> None:
        """Leaves no timer or task on its loop. Calls that are waiting get their round."""
        self.is_stopped = True
        if self._timer:
            self._timer.cancel()
        if task := self._task:
            if not self.held:
                task.cancel()
            await asyncio.wait([task])

    def _begin(self) -> None:
        if not self.is_stopped and (client := self._client()):
            self.follower.is_owed, self._ended = True, asyncio.Event()
            self._task = self.loop.create_task(self._ask(client))
            self._task.add_done_callback(self._end)

    async def _ask(self, client: "AsyncFollowing") -> None:
        end_round(client, self.follower, await client._ask(self.follower.source))

    def _end(self, task: "asyncio.Task[None]") -> None:
        self._task = None
        self._ended.set()
        # Its loop may be shutting down. If not, the next call starts afresh.
        self.is_stopped |= task.cancelled() or task.exception() is not None
        if not self.is_stopped:
            self.plan()

    async def wait(self) -> None:
        """For the round that is under way, or else for the calls that it has just let go."""
        self.held += 1
        try:
            await (self._ended.wait() if self._task else asyncio.sleep(0))
        finally:
            self.held -= 1


class AsyncFollowing(Members, ABC):
    """Its constructor cannot wait for the first list, so its first calls do."""

    _rounds: Rounds | None = None

    def _follow(self, source: Source, previous: ServerList | None) -> None:
        with self._lock:
            self._stop_following()
            self._follower = follower = Follower(source, previous)
        # With no loop running, the next call begins.
        with suppress(RuntimeError):
            self._rounds = Rounds(self, follower)

    def _pause_following(self) -> None:
        rounds, self._rounds = self._rounds, None
        if rounds:
            rounds.is_stopped = True

    async def _close_rounds(self) -> None:
        self.notice_fork()
        rounds = self._rounds
        self._pause_following()
        if rounds and rounds.loop is asyncio.get_running_loop():
            await rounds.close()

    def _stop_following(self) -> None:
        self._pause_following()
        super()._stop_following()

    def _holds_call(self, follower: Follower) -> Rounds | None:
        """Keeps the rounds going, and gives them if this call must first be `_admitted`."""
        self.notice_fork()
        rounds, loop = self._rounds, asyncio.get_running_loop()
        is_waiting = follower.is_new or not self._has_servers
        if rounds and not rounds.is_stopped:
            if rounds.loop is loop:
                return rounds if is_waiting or rounds.held else None
            if rounds.loop.is_running() and not is_waiting:
                return None
        # A loop that lasts for one call never lets a round end, unless that call waits for it.
        was_cut_short = follower.is_owed
        self._pause_following()
        self._rounds = rounds = Rounds(self, follower)
        return rounds if is_waiting or was_cut_short else None

    async def _admitted(self, rounds: Rounds) -> None:
        await rounds.wait()
        if not self._has_servers:
            raise rounds.follower.error(self)

    async def _ask(self, source: Source) -> Answer:
        assert isinstance(source, Dns)
        lookup = asyncio.get_running_loop().getaddrinfo
        try:
            return addresses(await lookup(source.name, source.port, type=socket.SOCK_STREAM))
        except RESOLVER_ERRORS as error:
            return error
