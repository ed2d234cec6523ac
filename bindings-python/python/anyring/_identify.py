"""Which scheme is this cluster using?"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._anyring import Ring, identify_json
from ._arguments import name_list
from ._records import Key, Nodes

Verdict = Literal["identified", "indistinguishable", "likely", "partial", "too-few", "nothing-fits"]


@dataclass(frozen=True)
class Candidate:
    """A ring that explains the observations."""

    ring: Ring
    agreement: float
    """The fraction of the observed keys that it puts where they were seen."""
    observed_names: dict[str, str]
    """For each node that the ring spells differently, the name that it was observed under."""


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

    `observed` maps keys to server names, or lists such pairs. `nodes` is the pool as far as it
    is known. `other_names` gives, for a node, further names by which its clients may know it.
    """
    pairs = observed.items() if isinstance(observed, Mapping) else observed
    others = [
        (node, name) for node, names in (other_names or {}).items() for name in name_list(names)
    ]
    seen = [(key, node) for key, node in pairs]
    report = json.loads(identify_json(seen, [] if nodes is None else nodes, others))
    candidates = (
        Candidate(**{**each, "ring": Ring.from_json(json.dumps(each["ring"]))})
        for each in report["candidates"]
    )
    return Identification(candidates, report["verdict"], report["message"])
