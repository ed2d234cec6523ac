"""A client's nodes and their health, and its jobs' way through the dispatcher."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import redis

from ..._anyring import dispatch
from ..._anyring import router as native
from .._failures import (
    Cause,
    GarbledReplyError,
    OutcomeUnknownError,
    ServerUnavailableError,
    marked,
)
from .._members import Adapted, Members, OnChange
from .._servers import ServerList, Servers, host_and_port
from ..discovery import Dns, ElastiCache
from .errors import CrossNodeError
from .job import Job, Step, Trip, Watch, Words
from .settings import adopt

Opener: TypeAlias = Callable[[str], tuple[Any, Mapping[str, Any]]]
"""Gives a node's client, and those of its arguments that are known to be the user's."""

_OWN_ERRORS: dict[int, type[Exception]] = {
    dispatch.FAULT_CROSS_NODE: CrossNodeError,
    dispatch.FAULT_MALFORMED: redis.DataError,
    dispatch.FAULT_BAD_KEY: ValueError,
    dispatch.FAULT_UNKNOWN_COMMAND: redis.ResponseError,
}
# Where calls must do the repairs, a frozen server holds one up no more often than this.
_REPAIR_GAP = 0.5


class Node(ABC):
    """The connections to one server."""

    client_class: ClassVar[Any]
    retry_class: ClassVar[Any]
    cause: Cause | None = None
    """Why it last failed."""

    def __init__(self, client: Any, given: Mapping[str, Any], shards: "Shards[Any]") -> None:
        router = shards.router
        if not isinstance(client, self.client_class):
            wanted = self.client_class.__module__.removesuffix(".client")
            raise TypeError(f"`connect` must give a {wanted}.Redis, not a {type(client)}")
        self.client, self.pool = client, client.connection_pool
        self.own = adopt(client, given, router.timeout(False), self.retry_class)
        self.timeout = self.own.reply or router.timeout(False)
        self.probe_timeout = self.own.reply or router.timeout(True)

    def patience(self, block_time: float) -> float:
        """How long a reply may take. The user's own timeout still ends an endless wait."""
        is_cut = block_time == float("inf") and self.own.reply
        return self.timeout if is_cut else self.timeout + block_time

    @abstractmethod
    def end_watch(self, watch: Watch) -> None:
        """Takes back its connection."""

    @abstractmethod
    def retire(self) -> None:
        """It is no member any more. Calls in flight finish."""


_N = TypeVar("_N", bound=Node)


class Shards(Members, Generic[_N]):
    node_class: type[_N]
    is_ordered: ClassVar[bool]
    stock_error = redis.ConnectionError

    def __init__(
        self,
        servers: ServerList,
        previous: Servers | None,
        open_client: Opener,
        on_change: OnChange | None,
        **settings: Any,
    ) -> None:
        router = native.Router(servers.ring, servers.adapt, protocol=dispatch.REDIS, **settings)
        super().__init__(router, on_change)
        self._dispatcher = dispatch.Dispatcher(router, self.is_ordered)
        self._open_client, self._tickets = open_client, count()
        self._nodes: dict[int, _N] = {}
        self._events: deque[tuple[int, int]] = deque()
        self._needy: set[int] = set()
        """The servers that are down or have hints."""
        self._repaired_at = -_REPAIR_GAP
        self._begin(servers, previous)
        self.prefix = str(self.ring.options.get("prefix", settings["prefix"] or "")).encode()
        clients = [self.node(each).client for each in self.router.members()]
        if not clients and isinstance(source := servers.source, Dns):
            # It is made as the nodes' will be, and never connects.
            clients = [open_client(host_and_port(source.name, source.port))[0]]
        self.encoder = clients[0].get_encoder()
        self.first_settings = [client.get_connection_kwargs() for client in clients]
        """Those of the nodes that it began with."""

    def _set_lists(self, new: ServerList, previous: Servers | None) -> None:
        if isinstance(new.source, ElastiCache):
            raise TypeError("`ElastiCache` lists memcached nodes, and this client is for Redis")
        super()._set_lists(new, previous)

    def _set_rings(self, new: Adapted, previous: Adapted | None) -> None:
        self.router.set_servers(new, previous, time.monotonic())
        members, nodes = set(self.router.members()), self._nodes
        self._nodes = {each: node for each, node in nodes.items() if each in members}
        for each in nodes.keys() - members:
            nodes[each].retire()

    def node(self, server: int) -> _N:
        if node := self._nodes.get(server):
            return node
        with self._lock:
            if not (node := self._nodes.get(server)):
                name = self.router.name(server, False)
                node = self.node_class(*self._open_client(name), self)
                if server in self.router.members():
                    self._nodes = {**self._nodes, server: node}
                else:
                    node.retire()
            return node

    def open_clients(self) -> list[Any]:
        return [node.client for node in self._nodes.values()]

    def place(self, key: Any) -> int:
        """The server that a new key goes to now. Nothing is sent."""
        found = dispatch.place(self.router, self.prefix + self.encoded(key), time.monotonic())
        if isinstance(found, str):
            raise marked(ServerUnavailableError, redis.ConnectionError, found, None)
        return found

    def encoded(self, word: Any) -> bytes:
        return bytes(self.encoder.encode(word))

    def encoded_words(self, words: Words) -> Words:
        return words[0], *map(self.encoded, words[1:])

    def _submit(self, job: Job, manner: int) -> Trip | None:
        """Gives the job's trip if it has a short cut."""
        job.ticket = ticket = next(self._tickets)
        watched = job.watch.key if job.watch else None
        try:
            server = self._dispatcher.submit(ticket, job.words, manner, watched, time.monotonic())
        except (TypeError, UnicodeError):
            # redis-py converts other types, or says why it cannot.
            job.words = list(map(self.encoded_words, job.words))
            server = self._dispatcher.submit(ticket, job.words, manner, watched, time.monotonic())
        if server is None:
            return None
        words = job.words[0]
        if self.prefix:
            words = words[0], self.prefix + self.encoded(words[1]), *words[2:]
        return Trip(job, server, words)

    def _report(self, trip: Trip) -> bool:
        """Tells the dispatcher what came of a trip. True if the job is over, with slot 0."""
        job, server = trip.job, trip.server
        if trip.step is None and trip.outcome == dispatch.DONE:
            return self._dispatcher.finish(job.ticket, server, job.slots[0], time.monotonic())
        if trip.step and trip.kept:
            self._dispatcher.measure(job.ticket, server, trip.kept)
        if not self._dispatcher.report(
            job.ticket, server, trip.outcome, trip.told, time.monotonic()
        ):
            trip.fail(dispatch.LOST, GarbledReplyError(f"a reply is garbage: {trip.told!r:.60}"))
        if trip.outcome != dispatch.DONE:
            if not (trip.step and trip.step.is_probe and server in job.errors):
                job.errors[server] = trip.error
            if trip.outcome != dispatch.REFUSED and (node := self._nodes.get(server)):
                node.cause = Cause.of(trip.error)
        return False

    def _advance(self, job: Job) -> tuple[list[Trip], list[Any] | Exception | None, list[int]]:
        """The trips to make, the job's replies or error if it is over, and other jobs' tickets."""
        steps, ending, has_failed, woken = self._dispatcher.advance(
            job.ticket, job.words, time.monotonic()
        )
        trips = [Trip.of(job, Step(*step)) for step in steps]
        if ending is None:
            return trips, None, woken
        replies: list[Any] = []
        error: Exception | None = None
        for reply in ending:
            if type(reply) is int:
                replies.append(job.slots[reply])
                continue
            recipe, slots, positions, server, text = reply
            # That a write may have run matters more than that another did not.
            if recipe == dispatch.FAULT_OUTCOME_UNKNOWN:
                return trips, self._error(job, recipe, server, text), woken
            if recipe < dispatch.FAULT_UNAVAILABLE and not has_failed:
                replies.append(job.merged(recipe, slots, positions, text))
            elif error is None:
                error = self._error(job, recipe, server, text)
        return trips, replies if error is None else error, woken

    def _error(self, job: Job, fault: int, server: int | None, message: str) -> Exception:
        if kind := _OWN_ERRORS.get(fault):
            return kind(message)
        own = job.errors.get(-1 if server is None else server)
        if own and fault == dispatch.FAULT_REFUSED:
            return own
        node = self._nodes.get(-1 if server is None else server)
        is_unknown = fault == dispatch.FAULT_OUTCOME_UNKNOWN
        mark = OutcomeUnknownError if is_unknown else ServerUnavailableError
        cause = Cause.of(own) if own else node.cause if node else None
        error = marked(mark, redis.ConnectionError, message, cause)
        error.__cause__ = own
        return error

    def _repair_delay(self) -> float | None:
        """How long to wait before the next round of repairs, if one is needed."""
        with self._lock:
            delays = {server: self.router.repair_delay(server) for server in self._needy}
            self._needy = {server for server, delay in delays.items() if delay is not None}
            return min((delay for delay in delays.values() if delay is not None), default=None)

    def _repair_jobs(self) -> list[Job]:
        jobs = []
        for server in self._needy:
            jobs.append(job := Job((), []))
            job.ticket = next(self._tickets)
            self._dispatcher.submit_repair(job.ticket, server)
        return jobs

    def _is_repair_overdue(self) -> bool:
        return bool(self._needy) and time.monotonic() - self._repaired_at > _REPAIR_GAP

    def _has_news(self) -> bool:
        self._events.extend(iter(self.router.next_event, None))
        return bool(self._events)

    def _take_news(self) -> None:
        if not self._events:
            return
        event, server = self._events.popleft()
        if event == dispatch.EVENT_NEEDS_REPAIR:
            with self._lock:
                self._needy = self._needy | {server}
                self._start_worker()
            return
        is_up, cause = event == dispatch.EVENT_UP, getattr(self._nodes.get(server), "cause", None)
        news = "up again" if is_up else f"down: {cause.text if cause else 'it gave no answer'}"
        self._tell(
            self.router.name(server, False), is_up, f"{self.router.name(server, True)} is {news}"
        )

    def _forked(self) -> None:
        self._events.clear()
        self.router.forked()
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Whatever ran the jobs and repairs so far is gone."""
        self._dispatcher = dispatch.Dispatcher(self.router, self.is_ordered)
        self.router.abandon_work()
        self.attend()

    @abstractmethod
    def _start_worker(self) -> None:
        """Sees to it that the needy servers are repaired in the background, if that can be."""

    @abstractmethod
    def run(self, job: Job, manner: int) -> Any:
        """A reply to each command, or an awaitable of that. An error reply is among them."""
