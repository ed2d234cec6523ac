"""What moves from one ring to another."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ._anyring import Ring
from ._records import represent_tuple


class MovedRange(NamedTuple):
    """Hash values, tokens or slots whose keys move, both ends included."""

    first: int
    last: int
    old: str | None
    new: str | None

    def __repr__(self) -> str:
        return represent_tuple(self)


@dataclass(frozen=True)
class Diff:
    """What moves from one ring to another. All figures are fractions of all keys."""

    moved: float
    least: float
    """The least that any scheme could move to take the nodes from their old shares to their new."""
    needless: float
    """How much moves between nodes that are up and unchanged in both rings."""
    exact: bool
    """Whether the figures come from the rings themselves, and not from a sample of keys."""
    error: float
    """Three standard errors of `moved`; 0 if it is exact."""
    flows: dict[tuple[str | None, str | None], float] = field(repr=False)
    """From (old name, new name) to what moves that way, the largest first."""
    old: Ring = field(repr=False)
    new: Ring = field(repr=False)

    @cached_property
    def _positions(self) -> tuple[int | None, list[MovedRange] | None]:
        report = json.loads(self.old._moved_ranges_json(self.new))
        if report is None:
            return None, None
        rows = report["ranges"]
        return report["modulus"], [MovedRange(int(a), int(b), old, new) for a, b, old, new in rows]

    @property
    def ranges(self) -> list[MovedRange] | None:
        """The positions that move, in ascending order, or None if the diff is not exact."""
        return self._positions[1]

    @property
    def modulus(self) -> int | None:
        """If set, `ranges` are remainders of the key hash by this, as a table's slots are."""
        return self._positions[0]


def read_diff(text: str, old: Ring, new: Ring) -> Diff:
    report = json.loads(text)
    report["flows"] = {(flow["from"], flow["to"]): flow["share"] for flow in report["flows"]}
    return Diff(**report, old=old, new=new)
