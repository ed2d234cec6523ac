"""Each node's share beside what its weight deserves, and what a change does to each node."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .. import Ring

# A sound ring of 160 points a node stays well inside these multiples of a fair share.
_OVERLOADED = 1.5
_UNDERLOADED = 0.5


@dataclass(frozen=True)
class Load:
    name: str
    weight: float
    down: bool
    share: float
    fair: float
    """The node's part of the weight that is up."""

    @property
    def flag(self) -> str | None:
        if self.down:
            return None
        if self.share == 0:
            return "no keys"
        if self.share > _OVERLOADED * self.fair:
            return "overloaded"
        return "underloaded" if self.share < _UNDERLOADED * self.fair else None

    @property
    def remark(self) -> str:
        return "down" if self.down else self.flag or ""


class Shift(NamedTuple):
    name: str
    before: float
    after: float
    change: str | None
    """What was done to the node itself."""


def loads(ring: Ring) -> list[Load]:
    weights, shares, down = _weights(ring), ring.shares(), ring.down
    # As parts of the heaviest, no weights can add up to infinity.
    heaviest = max(weights.values(), default=0) or 1
    live = {name: 0 if name in down else weight / heaviest for name, weight in weights.items()}
    total = sum(live.values()) or 1
    return [
        Load(name, weight, name in down, shares[name], live[name] / total)
        for name, weight in weights.items()
    ]


def shifts(old: Ring, new: Ring) -> list[Shift]:
    before, after = ({load.name: load for load in loads(ring)} for ring in (old, new))
    return [
        Shift(
            name,
            before[name].share if name in before else 0.0,
            after[name].share if name in after else 0.0,
            _change(before.get(name), after.get(name)),
        )
        for name in before | after
    ]


def _weights(ring: Ring) -> dict[str, float]:
    """A name that is listed twice has both weights."""
    weights = defaultdict[str, float](int)
    for node in ring.nodes:
        weights[node.name] += node.weight
    return weights


def _change(old: Load | None, new: Load | None) -> str | None:
    if old is None or new is None:
        return "added" if new else "removed"
    if old.down != new.down:
        return "goes down" if new.down else "comes up"
    return None if old.weight == new.weight else f"weight {old.weight:.15g} to {new.weight:.15g}"
