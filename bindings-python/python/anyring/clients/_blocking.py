"""Carries out a router's steps one after another, on a stock client's blocking connections."""

import threading
import time
import weakref
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from os import getpid
from typing import Any

from .._anyring import router as native
from ._router import FIRST_PART, Held, Result, Router, Run, Send, Server, Step, log

_DONE = native.DONE


class BlockingServer(Server):
    """Threads share it."""

    @abstractmethod
    def acquire(self) -> Any:
        """An open connection that nobody else is using."""

    @abstractmethod
    def release(self, connection: Any) -> None: ...

    @abstractmethod
    def discard(self, connection: Any, error: BaseException) -> None:
        """Takes back a connection on which something was raised."""

    @abstractmethod
    def probe(self) -> None:
        """Raises unless the server gives some answer on a new connection."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def forked(self) -> None:
        """Lets go of the parent process's connections."""

    def attempt(
        self, send: Send, parts: Sequence[int], keys: Sequence[Any], connection: Any = None
    ) -> tuple[int, Any]:
        """The outcome, and the reply or the error."""
        outcome = native.UNSENT
        try:
            connection = connection or self.acquire()
            outcome = native.LOST
            reply = send(connection, parts, keys)
        except BaseException as error:
            if connection:
                self.discard(connection, error)
            if not isinstance(error, Exception):
                raise
            return self.judge(error, outcome), error
        self.release(connection)
        return _DONE, reply


class BlockingRouter(Router[BlockingServer]):
    """Threads share it."""

    def read(self, key: str | bytes, send: Send) -> Any:
        """What `send` gives for one key, or a Failure. It is `run`, cut short if all is well."""
        routed = self.native.route(key)
        if routed and self._pid == getpid() and (server := self._servers.get(routed[0])):
            outcome, reply = server.attempt(send, FIRST_PART, routed[1:])
            if outcome == _DONE:
                return reply
            return self._finish(self._resumed(key, send, server.id, outcome, reply)).only()
        return self.run(self.call(native.READ, (key,)), send).only()

    def run(self, call: native.Call, send: Send | None, held: Held | None = None) -> Result:
        self._notice_fork()
        return self._finish(Run(call, send, held))

    def repair(self, server: int) -> None:
        self.run(self.native.repair(server), None)

    def close(self) -> None:
        self._notice_fork()
        for server in self._servers.values():
            server.close()

    def _finish(self, run: Run) -> Result:
        while step := run.call.next(time.monotonic()):
            run.report(step, *self._carry_out(run, step))
        return self._result(run)

    def _carry_out(self, run: Run, step: Step) -> tuple[int, Any]:
        action, each, parts, keys, is_tentative, delay = step
        server = self.server(each)
        if action == native.PROBE:
            try:
                server.probe()
            except Exception as error:
                return server.judge(error, native.LOST), error
            return _DONE, None
        if delay:
            time.sleep(delay)
        send, connection = run.work(step, server)
        if is_tentative:
            send = partial(_noting_misses, send, partial(run.note_found, step))
        return server.attempt(send, parts, keys, connection)

    def _start_repair(self, server: int) -> None:
        arguments = weakref.ref(self), self.native, server
        threading.Thread(target=_repair, args=arguments, name="anyring", daemon=True).start()

    def _drop_connections(self) -> None:
        for server in self._servers.values():
            server.forked()


def _noting_misses(
    send: Send, note: Callable[[set[bytes]], None], connection: Any, *arguments: Any
) -> Any:
    connection.found = set()
    try:
        reply = send(connection, *arguments)
        note(connection.found)
        return reply
    finally:
        connection.found = None


def _repair(client: "weakref.ref[BlockingRouter]", state: native.Router, server: int) -> None:
    """Runs until the server needs nothing more, or the client is gone."""
    while (delay := state.repair_delay(server)) is not None:
        time.sleep(delay)
        if (router := client()) is None:
            return
        try:
            router.repair(server)
        except Exception:
            log.exception("a server's repair failed, and will be tried again")
        del router
