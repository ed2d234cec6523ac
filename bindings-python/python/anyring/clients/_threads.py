"""A memcached client that threads share: each call borrows a driver, and one thread repairs."""

import socket
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .._anyring import engine as native
from ._cluster import Cluster, SocketOptions
from ._driver import Driver, Stream
from ._follower import (
    AS_BYTES,
    Answer,
    Bell,
    BlockingFollowing,
    Follower,
    end_round,
    question,
    resolve,
)
from ._format import Format
from .discovery import Dns, Source

if TYPE_CHECKING:
    from .._native_engine import Request

# A repair that another thread has just asked for has no tick yet. It gets one after these seconds.
_WATCH = 0.1


class BlockingCluster(BlockingFollowing, Cluster):
    def run(self, request: "Request", format: Format) -> Any:
        if follower := self._follower:
            self.notice_fork()
            self._keep_following(follower, self._working.locked())
        # gevent may patch the sockets after the client was made.
        if self._is_plain and socket.socket.__module__ == "socket":
            results = self.native.run(request, format)
        else:
            results = self._drive(lambda driver: driver.engine.submit(request, format, driver))
        if self.native.has_news():
            self.attend()
        return results

    def repair(self) -> None:
        """Looks now for the return of each server that is down."""
        self._drive(lambda driver: driver.engine.repair())
        self.attend()

    def close(self) -> None:
        self.native.close()
        self.notice_fork()
        self._pause_following()
        if self._drivers or self._parked:
            self._drive(lambda driver: driver.engine.close())

    def attend(self) -> None:
        super().attend()
        if self.native.needs_repair():
            self._wake_worker()

    def _wake_worker(self) -> bool:
        if not self._working.acquire(blocking=False):
            self._bell.ring()
            return True
        driver, self._bell = Driver(native.Engine(self.native, True), self.sockets, {}), Bell()
        arguments = weakref.ref(self, self._bell.ring), self._working, self._bell, driver
        try:
            threading.Thread(target=_work, args=arguments, name="anyring", daemon=True).start()
        except RuntimeError:
            # Calls do its work until a thread can be started.
            self._working.release()
            return False
        return True

    def _ask(self, source: Source) -> Answer:
        if isinstance(source, Dns):
            return resolve(source, self.sockets.module.getaddrinfo)
        request = question(source)
        answer: Answer = self._drive(lambda driver: driver.engine.submit(request, AS_BYTES, driver))
        return answer

    def _drive(self, begin: Callable[[Driver], None]) -> Any:
        self.notice_fork()
        drivers, driver = self._drivers, None
        with suppress(IndexError):
            driver = drivers.pop()
        driver = driver or Driver(self._first.sibling(), self.sockets, self._parked)
        try:
            begin(driver)
            results = driver.finish()
        except BaseException:
            driver.abandon()
            raise
        drivers.append(driver)
        return results

    def _start_afresh(self) -> None:
        self._is_plain = self.sockets == SocketOptions()
        self._first = native.Engine(self.native, False)
        self._drivers: list[Driver] = []
        self._parked: dict[int, Stream] = {}
        self._working = threading.Lock()


class _Round:
    """The worker's question to an endpoint. Repairs go on while it waits for the answer."""

    def __init__(self) -> None:
        self._follower: Follower | None = None
        self._answer: Answer | None = None

    def advance(self, cluster: BlockingCluster, driver: Driver) -> None:
        if self._follower and self._answer is not None:
            end_round(cluster, self._follower, self._answer)
            self._follower = self._answer = None
        follower = cluster._follower
        if self._follower or not follower or follower.delay() != 0:
            return
        if isinstance(follower.source, Dns):
            return end_round(cluster, follower, cluster._ask(follower.source))
        self._follower = follower
        driver.engine.submit(question(follower.source), AS_BYTES, self)

    def set_result(self, answer: Answer) -> None:
        self._answer = answer

    def set_exception(self, error: BaseException) -> None:
        raise error

    def cancelled(self) -> bool:
        return False


def _work(
    client: "weakref.ref[BlockingCluster]", working: threading.Lock, bell: Bell, driver: Driver
) -> None:
    """Runs until there is nothing to repair and no list to follow, or the client is gone."""
    asking = _Round()
    try:
        driver.engine.tick()
        while cluster := client():
            driver.obey()
            cluster.attend()
            asking.advance(cluster, driver)
            driver.obey()
            needs_repair, delay = cluster.native.needs_repair(), cluster._ask_delay()
            del cluster
            if needs_repair or driver.engine.is_busy():
                driver.poll(_WATCH)
            elif delay is None:
                break
            else:
                driver.engine.close()
                driver.obey()
                bell.wait(delay)
                driver.engine.tick()
    finally:
        driver.abandon()
        working.release()
    # Work that was asked for just now has found this thread still here.
    if cluster := client():
        cluster.attend()
        if cluster._ask_delay() is not None:
            cluster._wake_worker()
