"""One call's commands and replies, as Python's objects. The dispatcher sees only their words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import redis
from redis.client import NEVER_DECODE

from ..._anyring import dispatch

Words: TypeAlias = tuple[Any, ...]
Command: TypeAlias = tuple[Words, dict[str, Any]]
"""The arguments and options of `execute_command`."""

PING: Words = ("PING",)
# redis-py has no callback for this name.
_AS_READ: Command = (("",), {})
_AS_BYTES: Command = (("",), {NEVER_DECODE: []})
_CHUNK = 1 << 16


class Step(NamedTuple):
    """anyring.h documents these, as `anyring_redis_step`."""

    server: int
    own: list[Words]
    numbers: list[int]
    shares: list[Words]
    first_slot: int
    is_probe: bool
    is_transaction: bool
    is_watched: bool
    peeks: bool
    block_time: float
    delay: float


class Watch:
    """A pipeline's hold on the connection that watches its keys."""

    key: bytes | None = None
    """One of those keys, once WATCH has been answered."""
    node: Any = None
    connection: Any = None
    is_over = False
    needs_unwatch = False

    def check(self, node: Any) -> None:
        """Raises unless the keys are still watched on this node, or none are yet."""
        if self.is_over or (self.key is not None and not (self.connection and node is self.node)):
            raise redis.WatchError("The connection that was watching the keys has closed.")


class Job:
    """A command, a pipeline or a transaction."""

    __slots__ = ("commands", "errors", "future", "scripts", "slots", "ticket", "watch", "words")

    ticket: int
    future: Any

    def __init__(
        self,
        commands: Sequence[Command],
        words: list[Words],
        watch: Watch | None = None,
        scripts: Sequence[Any] = (),
    ) -> None:
        self.commands, self.words, self.watch, self.scripts = commands, words, watch, scripts
        self.slots: dict[int, Any] = {}
        self.errors: dict[int, Exception] = {}
        """Why the last step on each server failed."""

    def merged(self, recipe: int, slots: list[int], positions: list[int], text: str) -> Any:
        replies = [self.slots[slot] for slot in slots]
        for reply in replies:
            if isinstance(reply, Exception):
                return reply
        match recipe:
            case dispatch.MERGE_PICK:
                items = list(chain(*replies))
                return [items[at] for at in positions]
            case dispatch.MERGE_SUM:
                return sum(replies)
            case dispatch.MERGE_JOIN:
                return list(chain(*replies))
            case dispatch.MERGE_ALL:
                return list(map(all, zip(*replies, strict=True)))
            case dispatch.MERGE_PAGE:
                return int(text), replies[0][1] if replies else []
        return replies[-1]


class Trip:
    """One round trip to one server: `lines` to send, and for each, how to read its reply."""

    __slots__ = (
        "error",
        "job",
        "kept",
        "lines",
        "outcome",
        "pieces",
        "readings",
        "server",
        "step",
        "told",
    )

    outcome: int
    error: Exception
    told: list[Any]
    kept: list[Any]
    """The replies to its step's shares."""

    def __init__(self, job: Job, server: int, words: Words) -> None:
        """For the short cut of a lone command."""
        self.job, self.server, self.lines = job, server, [words]
        self.readings: Sequence[Command] = job.commands
        self.step: Step | None = None
        self.pieces: list[Any] | None = None
        """The lines as bytes, if they have been packed."""

    @classmethod
    def of(cls, job: Job, step: Step) -> "Trip":
        trip = cls(job, step.server, ())
        lines, readings = step.shares, [job.commands[number] for number in step.numbers]
        if step.is_transaction:
            lines = [("MULTI",), *lines, ("EXEC",)]
            readings = [_AS_READ] * len(lines)
        if job.scripts and step.shares:
            lines = [*(("SCRIPT", "LOAD", script) for script in job.scripts), *lines]
            readings = [_AS_READ] * len(job.scripts) + readings
        if step.own:
            again = step.own if step.shares else []
            lines = [*step.own, *lines, *again]
            readings = [_AS_BYTES] * len(step.own) + readings + [_AS_BYTES] * len(again)
        trip.step, trip.lines, trip.readings, trip.kept = step, lines, readings, []
        return trip

    @property
    def block_time(self) -> float:
        return self.step.block_time if self.step else 0

    @property
    def watch(self) -> Watch | None:
        return self.job.watch if self.step and self.step.is_watched else None

    def fail(self, outcome: int, error: Exception) -> None:
        self.outcome, self.error, self.told = outcome, error, []

    def take(self, replies: list[Any]) -> list[Any] | None:
        """Takes a reply to each line. It gives EXEC's items, to be read by `transacted`."""
        self.outcome, self.told = dispatch.DONE, []
        if (step := self.step) is None:
            self.job.slots[0] = replies[0]
            return None
        if count := len(step.own):
            end = len(replies) - count if step.shares else count
            own, replies = replies[:count] + replies[end:], replies[count:end]
            if errors := [reply for reply in own if isinstance(reply, Exception)]:
                self.fail(dispatch.REFUSED, errors[0])
                return None
            self.told += _leaves(own)
        if not step.is_transaction:
            self.keep(replies[len(replies) - len(step.shares) :])
            return None
        if self.job.watch:
            self.job.watch.needs_unwatch = False
        *queued, items = replies[-1 - len(step.shares) :]
        if isinstance(items, list):
            return items
        errors = [reply for reply in (*queued, items) if isinstance(reply, Exception)]
        self.fail(dispatch.REFUSED, *errors[:1] or [redis.WatchError("Watched variable changed.")])
        return None

    def transacted(self) -> list[Command]:
        return [self.job.commands[number] for number in self.step.numbers] if self.step else []

    def keep(self, replies: list[Any]) -> None:
        """Takes a reply to each of the caller's commands."""
        assert self.step
        self.kept = replies
        self.job.slots.update(enumerate(replies, self.step.first_slot))
        if self.step.peeks and replies and replies[0] is not None:
            self.told.append(next(_leaves(replies), b""))


class Replay:
    """Stands for a connection, so that redis-py gives its usual shape to replies already read."""

    def __init__(self, connection: Any, replies: Iterable[Any]) -> None:
        self._real, self._next_reply = connection, iter(replies).__next__

    def __getattr__(self, name: str) -> Any:
        # Kept, so that it is found at once for the next reply.
        setattr(self, name, found := getattr(self._real, name))
        return found

    def read_response(self, *_args: Any, **_options: Any) -> Any:
        if isinstance(reply := self._next_reply(), redis.ResponseError):
            raise reply
        return reply


def packed(lines: list[Words]) -> list[Any]:
    """In pieces, since a timeout is to cover the sending of one piece and not of all."""
    data = dispatch.pack(lines)
    if len(data) <= _CHUNK:
        return [data]
    whole = memoryview(data)
    return [whole[start : start + _CHUNK] for start in range(0, len(data), _CHUNK)]


def _leaves(replies: Iterable[Any]) -> Iterator[Any]:
    for reply in replies:
        if isinstance(reply, list | tuple | set):
            yield from _leaves(reply)
        elif isinstance(reply, dict):
            yield from _leaves(reply.items())
        else:
            yield reply if isinstance(reply, bytes) else b"" if reply is None else str(reply)
