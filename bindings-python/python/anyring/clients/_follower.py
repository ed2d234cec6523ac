"""One client's rounds of asking for its servers, and the part of them that is for threads."""

import json
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from .._anyring import Discovery as Rules
from ._failures import Failure, ServerUnavailableError, marked
from ._format import Format
from ._members import Members, log
from ._servers import ServerList
from .discovery import Dns, ElastiCache, Source

if TYPE_CHECKING:
    from .._native_engine import Request

Answer: TypeAlias = bytes | Failure | Exception

AS_BYTES = Format(None, None, lambda key, data, flags: data, True, False, lambda key, error: error)
# A name that IDNA cannot spell raises the second.
RESOLVER_ERRORS = OSError, ValueError


def question(source: ElastiCache) -> "Request":
    return Rules.LIST_NODES, source.endpoint


def addresses(found: Iterable[tuple[Any, ...]]) -> bytes:
    """The answer in what `getaddrinfo` gives."""
    return " ".join(address[0] for *_, address in found).encode()


class Follower:
    """It does not keep its client alive, so the client is an argument."""

    def __init__(self, source: Source, previous: ServerList | None) -> None:
        self.source, self.previous, self.rules = source, previous, source._rules()
        self.is_new = True
        """Until its first round ends."""
        self.is_paused = False
        """From the client's closing until its next call."""
        self.is_owed = False
        """Whether a round was found due, and has not ended. Closing the client does not undo that,
        or one that is closed after each call would never learn of a change."""

    def delay(self) -> float | None:
        """How long until the next round, if one is wanted."""
        return self.rules.delay() if self.is_owed or not self.is_paused else None

    def resume(self) -> None:
        self.is_paused, self.is_owed = False, not self.rules.delay()

    def take(self, members: Members, answer: Answer) -> str | None:
        """Ends a round, and gives any line for the log. The caller has the client's lock."""
        failure = None
        try:
            if isinstance(answer, Failure):
                failure = answer.message
            elif isinstance(answer, Exception):
                raise answer
            elif servers := self.rules.read(answer, members.plain_client()):
                members.adopt(json.loads(servers), self.previous)
        except Exception as error:
            failure = str(error) or type(error).__name__
        self.is_new = self.is_owed = False
        return self.rules.end(failure)

    def error(self, members: Members) -> Exception:
        """For a client that has no servers, since the last round failed."""
        message = self.rules.failure() or f"the question to {self.source} was cancelled"
        return marked(ServerUnavailableError, members.stock_error, message, None)


def end_round(members: Members, follower: Follower, answer: Answer) -> None:
    with members._lock:
        # The client may have been given other servers meanwhile.
        line = follower.take(members, answer) if follower is members._follower else None
    if line:
        log.warning("%s", line)
    members.attend()


class Bell:
    """Ends a worker's wait. An Event would not do, since a weak reference's callback rings it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def ring(self, _reference: object = None) -> None:
        with suppress(RuntimeError):
            self._lock.release()

    def wait(self, seconds: float) -> None:
        """It may end early."""
        self._lock.acquire(timeout=min(seconds, threading.TIMEOUT_MAX))


class BlockingFollowing(Members, ABC):
    """A blocking client asks on the thread that runs its repairs."""

    _bell = Bell()
    """Each worker gets its own as it starts, since gevent may have patched locks by then."""

    def _follow(self, source: Source, previous: ServerList | None) -> None:
        follower = Follower(source, previous)
        answer = self._ask(source)
        with self._lock:
            if follower.take(self, answer):
                raise follower.error(self)
            self._follower = follower
        self._wake_worker()

    def _keep_following(self, follower: Follower, has_worker: bool) -> None:
        """Before a call. The worker is gone after a fork, and once the client has been closed."""
        if follower.is_paused or not has_worker:
            follower.resume()
            if not self._wake_worker():
                self._ask_if_due()

    def _pause_following(self) -> None:
        if self._follower:
            self._follower.is_paused = True
            self._bell.ring()

    def _stop_following(self) -> None:
        self._pause_following()
        super()._stop_following()

    def _ask_delay(self) -> float | None:
        follower = self._follower
        return follower.delay() if follower else None

    def _ask_if_due(self) -> None:
        if (follower := self._follower) and follower.delay() == 0:
            end_round(self, follower, self._ask(follower.source))

    @abstractmethod
    def _ask(self, source: Source) -> Answer: ...

    @abstractmethod
    def _wake_worker(self) -> bool:
        """Starts it if need be, and gives whether there is one."""


def resolve(source: Dns, getaddrinfo: Callable[..., Any]) -> Answer:
    try:
        return addresses(getaddrinfo(source.name, source.port, 0, socket.SOCK_STREAM))
    except RESOLVER_ERRORS as error:
        return error
