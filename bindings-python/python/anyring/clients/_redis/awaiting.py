"""Carries out jobs on an event loop. Each node has one line that all tasks share."""

import asyncio
import time
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from os import getpid
from typing import Any

import redis.asyncio
from redis.asyncio.retry import Retry

from ..._anyring import dispatch
from .._members import log
from .job import PING, Job, Trip, Watch
from .line import Done, Line, spawn
from .shards import Node, Shards

_inherited: list[object] = []
"""A parent process's connections. Closing one here would take it out of the parent's loop."""


class AsyncNode(Node):
    client_class, retry_class = redis.asyncio.Redis, Retry
    # It had the second name until 8.0.
    peek: Any = staticmethod(
        getattr(redis.asyncio.Connection, "can_read", None)
        or redis.asyncio.Connection.can_read_destructive
    )

    def __init__(self, client: Any, given: Mapping[str, Any], shards: "AsyncShards") -> None:
        super().__init__(client, given, shards)
        self.encoder = client.get_encoder()
        self.decodes = self.encoder.decode_responses
        self._shards = weakref.ref(shards)
        self._shared: Line | None = None
        self._probes: list[Trip] = []
        # Lines for one caller at a time, who blocks or watches keys.
        self._lent: dict[Line, Trip] = {}
        self._spares: list[Line] = []
        self._waiting: deque[Trip] = deque()
        self._is_retired = False

    def make(self, trip: Trip) -> None:
        step = trip.step
        if step is None or not (step.is_probe or step.is_watched or step.block_time):
            if self._shared is None:
                self._shared = self._new_line(self._done)
            self._shared.send(trip)
        elif step.is_probe:
            # Jobs that fail together share one.
            self._probes.append(trip)
            if len(self._probes) == 1:
                Line(self, self._probed, is_probe=True).send(Trip(_own_job(), trip.server, PING))
        else:
            self._make_apart(trip)

    def _make_apart(self, trip: Trip) -> None:
        watch = trip.watch
        try:
            if trip.job.future.done():
                raise redis.RedisError("the call was cancelled")
            if watch:
                watch.check(self)
        except redis.RedisError as error:
            trip.fail(dispatch.REFUSED, error)
            asyncio.get_running_loop().call_soon(self._done, [trip])
            return
        if watch and watch.connection and watch.node is not self:
            watch.node.end_watch(watch)
            watch.connection = None
        if watch and watch.connection:
            line = watch.connection
        elif len(self._lent) < max(1, self.pool.max_connections - 1):
            line = self._spares.pop() if self._spares else self._new_line(self._done_apart)
        else:
            self._waiting.append(trip)
            return
        if watch:
            line.watch, watch.node, watch.connection = watch, self, line
        self._lent[line] = trip
        line.send(trip)

    def _new_line(self, done: Done) -> Line:
        line = Line(self, done)
        line.is_closing = self._is_retired
        return line

    def _done(self, trips: list[Trip]) -> None:
        if shards := self._shards():
            shards.take(trips)

    def _done_apart(self, trips: list[Trip]) -> None:
        for line, trip in list(self._lent.items()):
            if trip in trips and not trip.watch:
                self._give_back(line)
        self._done([trip for trip in trips if trip.job.ticket >= 0])

    def _probed(self, own: list[Trip]) -> None:
        (probe,) = own
        trips, self._probes = self._probes, []
        for trip in trips:
            trip.fail(probe.outcome, getattr(probe, "error", redis.RedisError()))
        # The first job knows how long the probe took, so it has the last word.
        self._done(trips[::-1])

    def _give_back(self, line: Line) -> None:
        del self._lent[line]
        line.watch = None
        self._spares.append(line)
        while self._waiting and self._spares:
            self._make_apart(self._waiting.popleft())

    def end_watch(self, watch: Watch) -> None:
        line = watch.connection
        if watch.needs_unwatch or not line.is_idle:
            self._lent[line] = trip = Trip(_own_job(), -1, ("UNWATCH",))
            line.send(trip)
        else:
            self._give_back(line)

    def interrupt(self, job: Job | None, error: Exception) -> None:
        """Ends the blocking commands of a job, or of all."""
        for line, trip in self._lent.items():
            if trip.block_time and job in (None, trip.job):
                line.interrupt(error)

    async def close(self) -> None:
        self.interrupt(None, redis.RedisError("the client was closed"))
        for line in [self._shared, *self._lent, *self._spares]:
            if line:
                await line.close()
        await self.pool.disconnect(inuse_connections=False)

    def retire(self) -> None:
        self._is_retired = True
        for line in [self._shared, *self._lent, *self._spares]:
            if line:
                line.retire()


def _own_job() -> Job:
    """For a command that the dispatcher knows nothing of."""
    job = Job([(("",), {})], [])
    job.ticket = -1
    return job


class AsyncShards(Shards[AsyncNode]):
    """It serves one event loop at a time."""

    node_class, is_ordered = AsyncNode, True
    _loop: asyncio.AbstractEventLoop | None = None
    _worker: "asyncio.Task[None] | None" = None
    _catching_up: "asyncio.Task[None] | None" = None
    _jobs: dict[int, Job]

    async def run(self, job: Job, manner: int) -> list[Any]:
        if (loop := asyncio.get_running_loop()) is not self._loop or self._pid != getpid():
            self._enter(loop)
        if self._catching_up:
            await asyncio.shield(self._catching_up)
        trip = self._submit(job, manner)
        job.future = future = loop.create_future()
        self._jobs[job.ticket] = job
        if trip:
            self._make(trip)
        else:
            self._proceed([job.ticket])
            if future.done():
                # A caller that tries again at once would otherwise never let a repair run.
                await asyncio.sleep(0)
        try:
            ending: list[Any] | Exception = await future
        except asyncio.CancelledError:
            for node in self._nodes.values():
                node.interrupt(job, redis.RedisError("the call was cancelled"))
            raise
        if isinstance(ending, Exception):
            raise ending
        return ending

    async def close(self) -> None:
        self._enter(asyncio.get_running_loop())
        for node in self._nodes.values():
            await node.close()

    def take(self, trips: list[Trip]) -> None:
        """Takes trips that are over."""
        tickets = []
        for trip in trips:
            job = trip.job
            if not self._report(trip):
                tickets.append(job.ticket)
            elif self._jobs.pop(job.ticket, None) and not job.future.done():
                job.future.set_result([job.slots[0]])
        if tickets:
            self._proceed(sorted(tickets))

    def _proceed(self, tickets: list[int]) -> None:
        # The list grows by the jobs that these wake.
        for ticket in tickets:
            if job := self._jobs.get(ticket):
                trips, ending, woken = self._advance(job)
                tickets += woken
                for trip in trips:
                    if trip.step and trip.step.delay:
                        job.future.get_loop().call_later(trip.step.delay, self._make, trip)
                    else:
                        self._make(trip)
                if ending is not None and self._jobs.pop(ticket) and not job.future.done():
                    job.future.set_result(ending)
        self.attend()

    def _make(self, trip: Trip) -> None:
        try:
            node = self._nodes.get(trip.server) or self.node(trip.server)
        except Exception as error:
            trip.fail(dispatch.REFUSED, error)
            asyncio.get_running_loop().call_soon(self.take, [trip])
        else:
            node.make(trip)

    def _enter(self, loop: asyncio.AbstractEventLoop) -> None:
        self.notice_fork()
        if loop is self._loop:
            return
        # The connections, jobs and repairs of another loop are of no use in this one.
        if self._loop:
            self._nodes = {}
        self._loop, self._jobs, self._worker, self._catching_up = loop, {}, None, None
        self._start_afresh()
        # A loop that lasts for one call never gives the worker a turn.
        if self._is_repair_overdue():
            self._catching_up = spawn(self._repair())

    async def _repair(self) -> None:
        try:
            jobs = self._repair_jobs()
            for job in jobs:
                job.future, self._jobs[job.ticket] = asyncio.Future(), job
            self._proceed([job.ticket for job in jobs])
            for job in jobs:
                await job.future
            self._repaired_at = time.monotonic()
        finally:
            if self._catching_up is asyncio.current_task():
                self._catching_up = None

    def _start_worker(self) -> None:
        # The caller may be in another thread, or there may be no loop now.
        if self._loop:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._spawn_worker)

    def _spawn_worker(self) -> None:
        if self._worker is None or self._worker.done():
            self._worker = spawn(self._work(weakref.ref(self)))

    @staticmethod
    async def _work(client: "weakref.ref[AsyncShards]") -> None:
        """Runs until no server needs repair, or the client is gone or has another loop."""
        while (shards := client()) and (delay := shards._repair_delay()) is not None:
            del shards
            await asyncio.sleep(delay)
            if not (shards := client()) or shards._loop is not asyncio.get_running_loop():
                return
            try:
                await shards._repair()
            except Exception:
                log.exception("a repair failed, and will be tried again")

    def _forked(self) -> None:
        _inherited.append(self._nodes)
        self._nodes, self._loop = {}, None
        super()._forked()
