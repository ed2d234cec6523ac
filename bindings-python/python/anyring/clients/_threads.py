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
from ._format import Format

if TYPE_CHECKING:
    from .._native_engine import Request


class BlockingCluster(Cluster):
    def run(self, request: "Request", format: Format) -> Any:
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
        if self._drivers or self._parked:
            self._drive(lambda driver: driver.engine.close())

    def attend(self) -> None:
        super().attend()
        if self.native.needs_repair() and self._working.acquire(blocking=False):
            driver = Driver(native.Engine(self.native, True), self.sockets, {})
            arguments = weakref.ref(self), self._working, driver
            try:
                threading.Thread(
                    target=_repair, args=arguments, name="anyring", daemon=True
                ).start()
            except RuntimeError:
                # Calls do the repairs until a thread can be started.
                self._working.release()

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


def _repair(
    client: "weakref.ref[BlockingCluster]", working: threading.Lock, driver: Driver
) -> None:
    """Runs until no server needs anything more, or the client is gone."""
    try:
        driver.engine.tick()
        driver.obey()
        while (cluster := client()) and (cluster.native.needs_repair() or driver.engine.is_busy()):
            cluster.attend()
            del cluster
            driver.poll()
            driver.obey()
    finally:
        driver.abandon()
        working.release()
    # A repair that was asked for just now has found this thread still at work.
    if cluster := client():
        cluster.attend()
