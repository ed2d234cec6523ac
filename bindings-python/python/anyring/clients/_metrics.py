"""A client's counts, latency and hot keys. The library keeps them, and this gives them types."""

import json
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .._native_router import Router
    from ._members import Members


@dataclass(frozen=True)
class Latency:
    """A histogram of how long calls took, in seconds."""

    count: int
    sum: float
    buckets: tuple[tuple[float, int], ...]
    """Times in rising order, each with the number of calls that took no longer."""


class Metrics(NamedTuple):
    """One server's use by this process."""

    calls: int
    """Round trips for the program's commands."""
    errors: int
    """The calls that were not sent, got no reply, or got an error for some key."""
    hits: int
    """The keys that were read, and had a value."""
    misses: int
    previous_hits: int
    """The hits on keys that are only there because the previous ring puts them there."""
    sent_bytes: int
    """The size of the keys and values that were sent."""
    received_bytes: int
    """The size of the values that were read."""
    latency: Latency
    up: bool
    hints: int
    """How many keys it has yet to be told to delete."""
    in_previous_ring: bool


class HotKey(NamedTuple):
    """A key that is asked for often."""

    key: str
    """As its server has it. It ends in `...` in place of a session's id, or past 250 bytes."""
    server: str
    share: float
    """Its part of all the keys in recent calls, from 0 to 1."""


def _named(name: str, latency: dict[str, Any], **fields: Any) -> tuple[str, Metrics]:
    buckets = tuple(map(tuple, latency.pop("buckets")))
    return name, Metrics(latency=Latency(buckets=buckets, **latency), **fields)


class Measured:
    """What every client tells of its calls. A forked process starts from zero."""

    @property
    def _members(self) -> "Members":
        raise NotImplementedError

    def metrics(self) -> dict[str, Metrics]:
        """Each server's counts and latency, by its name with any password hidden."""
        return dict(_named(**each) for each in json.loads(self._own_router().metrics_json()))

    def hot_keys(self, n: int = 10) -> list[HotKey]:
        """Up to `n` of the keys that recent calls have had most often, the hottest first."""
        if operator.index(n) < 0:
            raise ValueError(f"`n` cannot be {n}: it takes a number of keys from 0 up")
        return [HotKey(**each) for each in json.loads(self._own_router().hot_keys_json(n))]

    def prometheus(self, labels: Mapping[str, object] | None = None) -> str:
        """The metrics in Prometheus's text format, with these labels beside `server`."""
        texts = [(name, str(value)) for name, value in dict(labels or {}).items()]
        return self._own_router().prometheus(texts)

    def _own_router(self) -> "Router":
        self._members.notice_fork()
        return self._members.router
