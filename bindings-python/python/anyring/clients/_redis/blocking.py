"""Carries out jobs on blocking connections. Every node is asked before any is read."""

import socket
import threading
import time
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

from .._follower import Answer, Bell, BlockingFollowing, resolve
from .._members import log
from ..discovery import Dns, Source
from .blocking_node import BlockingNode, Loan
from .job import Job, Trip
from .shards import Shards

_MOST_HELPERS = 64


class BlockingShards(BlockingFollowing, Shards[BlockingNode]):
    """Threads share it."""

    node_class, is_ordered = BlockingNode, False
    _has_worker = False

    def run(self, job: Job, manner: int) -> list[Any]:
        self.notice_fork()
        if follower := self._follower:
            self._keep_following(follower, self._has_worker)
        if self._needy and not self._has_worker:
            self._catch_up()
        trip = self._submit(job, manner)
        try:
            if trip:
                self.node(trip.server).make(trip)
                if self._report(trip):
                    return [job.slots[0]]
            (ending,) = self._complete([job])
        except BaseException:
            self._dispatcher.cancel(job.ticket)
            raise
        if isinstance(ending, Exception):
            raise ending
        return ending

    def close(self) -> None:
        self.notice_fork()
        self._pause_following()
        for node in self._nodes.values():
            node.close()
            node.client.close()

    def _complete(self, jobs: list[Job]) -> list[list[Any] | Exception]:
        """Runs the jobs side by side, and gives their endings as they come."""
        endings = []
        while jobs:
            wave: list[Trip] = []
            for job in jobs:
                trips, ending, _ = self._advance(job)
                wave += trips
                if ending is not None:
                    endings.append(ending)
            self.attend()
            self._make_all(wave)
            for trip in wave:
                self._report(trip)
            jobs = list(dict.fromkeys(trip.job for trip in wave))
        return endings

    def _make_all(self, wave: list[Trip]) -> None:
        """Connecting cannot be split into a write and a read, so that is left to threads."""
        quick: list[tuple[BlockingNode, Trip]] = []
        slow: deque[tuple[BlockingNode, Trip]] = deque()
        for trip in wave:
            node = self.node(trip.server)
            (slow if node.may_stall(trip) else quick).append((node, trip))
        helpers = _start_helpers(slow, len(slow) - (not quick)) if slow else ()
        sent: deque[tuple[BlockingNode, Trip, Loan]] = deque()
        try:
            for node, trip in quick:
                if loan := node.send(trip):
                    sent.append((node, trip, loan))
            while sent:
                node, trip, loan = sent.popleft()
                node.receive(trip, loan)
            _make_each(slow)
        finally:
            slow.clear()
            for node, _, loan in sent:
                node.drop(loan)
        for helper in helpers:
            helper.join()

    def _catch_up(self) -> None:
        """No worker could be started before."""
        has_worker = self._wake_worker()
        if not has_worker and self._is_repair_overdue() and self._repair_delay() is not None:
            self._repair()

    def _ask(self, source: Source) -> Answer:
        assert isinstance(source, Dns)
        return resolve(source, socket.getaddrinfo)

    def _wake_worker(self) -> bool:
        with self._lock:
            self._start_worker()
            return self._has_worker

    def _repair(self) -> None:
        jobs = self._repair_jobs()
        try:
            self._complete(jobs)
        finally:
            self._repaired_at = time.monotonic()
            for job in jobs:
                self._dispatcher.cancel(job.ticket)

    def _start_worker(self) -> None:
        if self._has_worker:
            return self._bell.ring()
        self._bell = Bell()
        with suppress(RuntimeError):
            _thread(BlockingShards._work, weakref.ref(self, self._bell.ring)).start()
            self._has_worker = True

    @staticmethod
    def _work(client: "weakref.ref[BlockingShards]") -> None:
        """Runs until there is nothing to repair and no list to follow, or the client is gone."""
        while shards := client():
            with shards._lock:
                repair, ask, bell = shards._repair_delay(), shards._ask_delay(), shards._bell
                if repair is None and ask is None:
                    shards._has_worker = False
                    return
            del shards
            if repair is None:
                bell.wait(ask or 0)
            else:
                time.sleep(repair)
            try:
                if shards := client():
                    shards._ask_if_due()
                    if repair is not None:
                        shards._repair()
            except Exception:
                log.exception("a repair failed, and will be tried again")

    def _forked(self) -> None:
        # redis-py's pools see to their own.
        for node in self._nodes.values():
            node.kept = []
        self._has_worker = False
        super()._forked()


def _thread(target: Any, argument: Any) -> threading.Thread:
    return threading.Thread(target=target, args=[argument], name="anyring", daemon=True)


def _start_helpers(trips: deque[tuple[BlockingNode, Trip]], count: int) -> list[threading.Thread]:
    """As many as can be had, and are needed. The caller makes the trips that they leave."""
    helpers: list[threading.Thread] = []
    with suppress(RuntimeError):
        while trips and len(helpers) < min(count, _MOST_HELPERS):
            (helper := _thread(_make_each, trips)).start()
            helpers.append(helper)
    return helpers


def _make_each(trips: deque[tuple[BlockingNode, Trip]]) -> None:
    while True:
        try:
            node, trip = trips.popleft()
        except IndexError:
            return
        node.make(trip)
