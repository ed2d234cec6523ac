"""Which scheme is this cluster using?"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _anyring
from ._anyring import Ring
from ._records import Key, Nodes, shown

Verdict = Literal["identified", "indistinguishable", "likely", "partial", "too-few", "nothing-fits"]


@dataclass(frozen=True, repr=False)
class Candidate:
    """A ring that explains the observations."""

    ring: Ring
    agreement: float
    """The fraction of the observed keys that it puts where they were seen."""
    observed_names: dict[str, str]
    """For each node that the ring spells differently, the name that it was observed under."""
    unhashed_prefix: str = ""
    """A start of the stored keys that the client does not hash. Give `ring` keys without it."""

    def __repr__(self) -> str:
        values = ", ".join(f"{field}={shown(value)}" for field, value in vars(self).items())
        return f"Candidate({values})"


class Identification(list[Candidate]):
    """The candidates, best first, and how far to trust the first."""

    def __init__(self, candidates: Iterable[Candidate], verdict: Verdict, message: str) -> None:
        super().__init__(candidates)
        self.verdict = verdict
        self.message = message
        """The verdict in words, with what to do next."""

    def __repr__(self) -> str:
        return f"Identification({list(self)!r}, {self.verdict!r}, {self.message!r})"


def identify(
    observed: Mapping[Any, str] | Iterable[tuple[Key, str]],
    nodes: Nodes | None = None,
    *,
    other_names: Mapping[str, Iterable[str]] | None = None,
) -> Identification:
    """Find the rings that put keys where they were observed.

    `observed` maps keys to server names, or lists such pairs. `nodes` are the servers as far as
    they are known. `other_names` gives, for a node, further names by which its clients may know it.
    """
    pairs = observed.items() if isinstance(observed, Mapping) else observed
    seen = [(key, node) for key, node in pairs]
    others = list((other_names or {}).items())
    text, rings = _anyring.identify(seen, [] if nodes is None else nodes, others)
    report = json.loads(text)
    candidates = (
        Candidate(ring, each["agreement"], each["observed_names"], each["unhashed_prefix"])
        for ring, each in zip(rings, report["candidates"], strict=True)
    )
    return Identification(candidates, report["verdict"], report["message"])
