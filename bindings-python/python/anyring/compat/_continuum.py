"""uhashring's points, spelled out, for the calls that show them and the rings that need them."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any


class Continuum:
    def __init__(self, hash_key: Callable[[Any], int], *, repeats_shared_points: bool) -> None:
        self._hash_key = hash_key
        self._repeats_shared_points = repeats_shared_points
        self._claims: dict[Hashable, list[int]] = {}
        self.owners: dict[int, Hashable] = {}

    def with_points(self, changes: Mapping[Hashable, list[int]]) -> "Continuum":
        """A copy in which these nodes have these points. The last to claim a point has it."""
        new = Continuum(self._hash_key, repeats_shared_points=self._repeats_shared_points)
        new._claims, new.owners = dict(self._claims), dict(self.owners)
        for name, points in changes.items():
            # A shared point goes with its owner: the node that lost it does not get it back.
            for point in new._claims.pop(name, []):
                if point in new.owners and new.owners[point] == name:
                    del new.owners[point]
            if points:
                new._claims[name] = points
                new.owners.update(dict.fromkeys(points, name))
        return new

    @cached_property
    def points(self) -> list[int]:
        return sorted(chain(*self._claims.values()) if self._repeats_shared_points else self.owners)

    @property
    def distribution(self) -> Counter[Hashable]:
        return Counter({name: len(points) for name, points in self._claims.items()})

    def position(self, key: object) -> int | None:
        """The index of the first point above the key's hash."""
        return bisect(self.points, self._hash_key(key)) % len(self.points) if self.points else None

    def walk(self, key: object) -> Iterator[Hashable]:
        """The owner of every point, once round from the key's."""
        start = self.position(key) or 0
        indices = chain(range(start, len(self.points)), range(start))
        return (self.owners[self.points[index]] for index in indices)

    def distinct(self, key: object, count: int) -> list[Hashable]:
        found: dict[Hashable, None] = {}
        for name in self.walk(key):
            found[name] = None
            if len(found) >= count:
                break
        return list(found)
