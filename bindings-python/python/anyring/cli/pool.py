"""A ring as a file or an argument describes it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from .. import Ring

_T = TypeVar("_T")


class Pool(NamedTuple):
    ring: Ring
    no_failover: str | None = None
    """The setting, if any, under which the program leaves a dead node's keys where they are."""

    def with_down(self, names: Collection[str]) -> Ring:
        """The ring with these down, as well as those that its file marks."""
        if not names:
            return self.ring
        if self.no_failover:
            raise ValueError(f"{self.no_failover}, so a dead node's keys fail and none moves")
        return self.ring.with_down([*self.ring.down, *names])


def choose(pools: Sequence[tuple[str, _T]], wanted: str | None, noun: str) -> _T:
    """The pool of that name in a configuration file, or its only one."""
    found = [pool for name, pool in pools if wanted in (None, name)]
    if len(found) == 1:
        return found[0]
    names = ", ".join(name for name, _ in pools)
    if not pools:
        raise ValueError(f"it has no {noun}")
    if wanted is None:
        raise ValueError(f"it has several {noun}s: choose with --pool from {names}")
    raise ValueError(f"it has {len(found) or 'no'} {noun}s named {wanted!r}, among {names}")


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turns a failed import into advice on what to install."""
    try:
        yield
    except ImportError as error:
        advice = f"reading {name} files needs the module {error.name}"
        raise ValueError(f"{advice}: pip install 'anyring[{name}]'") from None
