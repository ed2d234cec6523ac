"""Makes trips to one server, on redis-py's blocking connections."""

import inspect
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

import redis
from redis.exceptions import BusyLoadingError, ReadOnlyError
from redis.retry import Retry

from ..._anyring import dispatch
from .errors import is_sign_of_life, outcome_of, was_cut
from .job import PING, Command, Replay, Trip, Watch, packed
from .settings import address_of, new_connection
from .shards import Node, Shards

# Before 5.3 a pool wants a command's name, and from then on it warns of one.
_NAMED = inspect.signature(redis.ConnectionPool.get_connection).parameters.get("command_name")
_NAME = PING if _NAMED and _NAMED.default is _NAMED.empty else ()
# A loan from the pool costs as much as a command, so connections are kept. They go back after so
# many seconds, since that is when the pool renews credentials and follows a moving server.
_LOAN_TIME = 1.0
_MOST_KEPT = 32


class Loan:
    """One of the pool's connections."""

    __slots__ = ("connection", "due", "sent_at")

    sent_at: float

    def __init__(self, connection: Any) -> None:
        self.connection, self.due = connection, monotonic() + _LOAN_TIME


class BlockingNode(Node):
    """Threads share it."""

    client_class, retry_class = redis.Redis, Retry

    def __init__(self, client: Any, given: Mapping[str, Any], shards: Shards[Any]) -> None:
        super().__init__(client, given, shards)
        self._prefix = shards.prefix
        self.kept: list[Loan] = []
        # A thread that waits for a blocking pool would never get a kept connection.
        may_wait = isinstance(self.pool, redis.BlockingConnectionPool)
        self._room = 0 if may_wait else min(self.pool.max_connections // 4, _MOST_KEPT)
        self._has_cache = getattr(self.pool, "cache", None) is not None
        self._packs_itself = bool(self.pool.connection_kwargs.get("command_packer"))
        self._is_prompt = False
        """Whether its last answer, or refusal, came without a timeout."""

    def may_stall(self, trip: Trip) -> bool:
        """Whether a frozen server could hold up more than the wait for a reply."""
        if trip.step and (trip.step.is_probe or trip.step.delay):
            return not self._is_prompt or bool(trip.step.delay)
        trip.pieces = packed(trip.lines)
        return len(trip.pieces) > 1 or not self._is_prompt or bool(self._room and not self.kept)

    def make(self, trip: Trip) -> None:
        if loan := self.send(trip):
            self.receive(trip, loan)

    def send(self, trip: Trip) -> Loan | None:
        """Gives the connection to read from, unless the trip is over."""
        loan, is_sent, watch = None, False, None
        try:
            if step := trip.step:
                if step.is_probe:
                    self._probe(trip)
                    return None
                if step.delay:
                    sleep(step.delay)
                if watch := trip.watch:
                    watch.check(self)
                    loan, watch.connection = watch.connection, None
            loan = loan or self._borrow()
            is_sent = True
            connection = loan.connection
            if self._has_cache and len(trip.lines) == 1 and not watch:
                connection.send_command(*trip.lines[0], keys=self._cached_keys(trip))
            else:
                if self._packs_itself:
                    trip.pieces = connection.pack_commands(trip.lines)
                # A health check may connect again, which would end a watch unseen.
                connection.send_packed_command(trip.pieces or packed(trip.lines), not watch)
            loan.sent_at = monotonic()
            return loan
        except BaseException as error:
            self._fail(trip, loan, error, is_sent)
            return None

    def receive(self, trip: Trip, loan: Loan) -> None:
        replies: list[Any] = []
        connection = loan.connection
        try:
            if trip.step is not None and trip.step.block_time:
                for reading in trip.readings:
                    self._wait(connection, self.patience(trip.step.block_time))
                    self._read(connection, [reading], replies)
            else:
                # The time spent on other nodes counts toward this one's timeout.
                if (
                    waited := monotonic() - loan.sent_at
                ) > self.timeout / 10 and not self._has_cache:
                    self._wait(connection, max(0, self.timeout - waited))
                self._read(connection, trip.readings, replies)
            if items := trip.take(replies):
                trip.keep(self._read(Replay(connection, items), trip.transacted(), []))
        except BaseException as error:
            # A server that is loading has run nothing, unless it finished amid a pipeline.
            is_whole = len(trip.lines) == 1 or bool(trip.step and trip.step.is_transaction)
            self._fail(trip, loan, error, not (is_whole and isinstance(error, BusyLoadingError)))
            return
        self._is_prompt = True
        if ReadOnlyError in map(type, replies):
            # The name may stand for another server by now.
            self.drop(loan)
            self.close()
        elif trip.step is not None and (watch := trip.watch):
            watch.node, watch.connection = self, loan
        else:
            self._give_back(loan)

    def _read(self, connection: Any, readings: Sequence[Command], replies: list[Any]) -> list[Any]:
        parse = self.client.parse_response
        for args, options in readings:
            try:
                replies.append(parse(connection, args[0], **options))
            except redis.ResponseError as error:
                replies.append(error)
        return replies

    @staticmethod
    def _wait(connection: Any, seconds: float) -> None:
        if not connection.can_read(None if seconds == float("inf") else seconds):
            raise redis.TimeoutError("Timeout reading from the server")

    def _cached_keys(self, trip: Trip) -> list[Any]:
        """redis-py's client-side cache files a reply under its keys as the server names them."""
        encode = self.client.get_encoder().encode
        wanted = {self._prefix + encode(key) for key in trip.readings[0][1].get("keys") or ()}
        return [word for word in trip.lines[0][1:] if encode(word) in wanted]

    def _fail(self, trip: Trip, loan: Loan | None, error: BaseException, is_sent: bool) -> None:
        if loan:
            self.drop(loan)
        if not isinstance(error, Exception):
            raise error
        trip.fail(outcome_of(error, is_sent), error)
        if trip.outcome != dispatch.REFUSED:
            self._is_prompt = not isinstance(error, redis.TimeoutError)
            self.close()

    def _probe(self, trip: Trip) -> None:
        """On a connection outside the pool, which may have none to spare."""
        waits = {"socket_timeout": self.probe_timeout}
        waits["socket_connect_timeout"] = self.own.connect or self.probe_timeout
        probe = new_connection(self.pool, **waits, retry=None, retry_on_error=[])
        try:
            # Only this call asks a Sentinel for the address.
            probe.connect()
            probe.send_command(*PING)
            probe.read_response()
        except redis.RedisError as error:
            if not (is_sign_of_life(error) or (was_cut(error) and self._says_anything(probe))):
                raise
        finally:
            probe.disconnect()
        trip.outcome, trip.told, self._is_prompt = dispatch.DONE, [], True

    def _says_anything(self, probe: Any) -> bool:
        if address := address_of(probe):
            with suppress(OSError), socket.create_connection(address, self.probe_timeout) as bare:
                return bool(bare.recv(1))
        return False

    def _borrow(self) -> Loan:
        try:
            loan = self.kept.pop()
        except IndexError:
            return Loan(self.pool.get_connection(*_NAME))
        try:
            if monotonic() < loan.due and not loan.connection.can_read(0):
                return loan
        except redis.RedisError:
            loan.connection.disconnect()
        self.pool.release(loan.connection)
        return Loan(self.pool.get_connection(*_NAME))

    def _give_back(self, loan: Loan) -> None:
        if len(self.kept) < self._room:
            self.kept.append(loan)
        else:
            self.pool.release(loan.connection)

    def drop(self, loan: Loan) -> None:
        """Takes back a connection on which a reply may still come."""
        loan.connection.disconnect()
        self.pool.release(loan.connection)

    def end_watch(self, watch: Watch) -> None:
        loan = watch.connection
        try:
            if watch.needs_unwatch:
                loan.connection.send_command("UNWATCH")
                loan.connection.read_response()
        except BaseException as error:
            self.drop(loan)
            if not isinstance(error, redis.RedisError):
                raise
        else:
            self._give_back(loan)

    def close(self) -> None:
        """Closes the connections that are not in use."""
        with suppress(IndexError):
            while True:
                self.drop(self.kept.pop())
        # Before 6.0 a blocking pool can only close all its connections.
        with suppress(TypeError):
            self.pool.disconnect(inuse_connections=False)

    def retire(self) -> None:
        self._room = 0
        self.close()
