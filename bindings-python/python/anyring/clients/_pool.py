"""A ring, and which of its servers are out of use for now."""

import math
import threading
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from .. import Key, Node, Ring

_T = TypeVar("_T")


class _Outage(NamedTuple):
    until: float
    failover: bool


class Pool:
    """Threads may share it: every change swaps in a whole new state."""

    def __init__(self, ring: Ring) -> None:
        self._lock = threading.Lock()
        self._settle(ring, {})

    @property
    def ring(self) -> Ring:
        """The ring in use. The servers that have been failed over are down in it."""
        return self._state[0]

    def is_up(self, name: str | None) -> bool:
        ring, outages = self._state
        return name in ring and name not in outages and name not in ring.down

    def get_node(self, key: Key) -> str | None:
        """The key's server, or None if it has none that is up."""
        ring, outages = self._state
        name = ring.get(key)
        return None if name in outages else name

    def group(
        self, keys: Iterable[Key], items: Iterable[_T]
    ) -> tuple[dict[str, list[_T]], list[_T]]:
        """Each server with the items of its keys, and the items whose keys have no server."""
        ring, outages = self._state
        groups: dict[str, list[_T]] = {}
        unplaced = []
        for name, item in zip(ring.get_many(keys), items, strict=True):
            if name is None or name in outages:
                unplaced.append(item)
            else:
                groups.setdefault(name, []).append(item)
        return groups, unplaced

    def mark_down(self, name: str, seconds: float, *, failover: bool) -> None:
        """Takes a server out of use. Without `failover` its keys stay, and have no server."""
        outage = _Outage(time.monotonic() + seconds, failover)
        with self._lock:
            self._settle(self._members, {**self._state[1], name: outage})

    def revive(self, *, everyone: bool = False) -> None:
        """Gives their keys back to the servers whose time out is over."""
        now = math.inf if everyone else time.monotonic()
        if now >= self._next_return:
            with self._lock:
                still_out = {name: out for name, out in self._state[1].items() if out.until > now}
                self._settle(self._members, still_out)

    def add(self, node: Node) -> None:
        with self._lock:
            self._settle(self._members.with_added([node]), self._state[1])

    def remove(self, name: str) -> None:
        with self._lock:
            self._settle(self._members.with_removed([name]), self._state[1])

    def _settle(self, members: Ring, outages: dict[str, _Outage]) -> None:
        outages = {name: outage for name, outage in outages.items() if name in members}
        down = frozenset(name for name, outage in outages.items() if outage.failover)
        self._members = members
        self._state = _with_down(members, down) if down else members, outages
        self._next_return = min((outage.until for outage in outages.values()), default=math.inf)


@lru_cache(maxsize=32)
def _with_down(ring: Ring, names: frozenset[str]) -> Ring:
    return ring.with_down(ring.down | names)
