"""The plain values that rings take and give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from ._anyring import hide_password

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
OptionValue: TypeAlias = bool | int | str


def shown(value: object) -> str:
    """The value's `repr`, with the password in any name hidden."""
    if isinstance(value, str):
        # Quoted first, since a name that will be refused may have no UTF-8.
        quoted = repr(value)
        return f"{quoted[0]}{hide_password(quoted[1:-1])}{quoted[-1]}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{shown(key)}: {shown(item)}' for key, item in value.items())}}}"
    return repr(value)


def represent_tuple(record: Any) -> str:
    """A named tuple's `repr`, with passwords hidden."""
    values = (f"{field}={shown(value)}" for field, value in record._asdict().items())
    return f"{type(record).__name__}({', '.join(values)})"


@dataclass(frozen=True, repr=False)
class Node:
    """A server. A scheme refuses the optional fields that it has no use for."""

    # Pickles name the class by its public home.
    __module__ = "anyring"

    name: str
    weight: float = 1
    _: KW_ONLY
    alias: str | None = None
    """What the program hashes in place of the name."""
    zone: str | None = None
    """The rack, zone or sub-cluster."""
    tokens: Sequence[int] | None = None
    """Explicit positions on the ring."""
    slots: Sequence[tuple[int, int]] | None = None
    """Ranges of slots or partitions, both ends included."""
    backup: bool = False
    """Whether it gets keys only while every other kind of node is down."""

    def __post_init__(self) -> None:
        for field in ("tokens", "slots"):
            items = getattr(self, field)
            if items is None:
                continue
            if isinstance(items, str | bytes) or not isinstance(items, Iterable):
                what = f"the {field} of node {shown(self.name)}"
                raise TypeError(f"{what} must be a list, not {items!r}")
            frozen = tuple(tuple(item) if isinstance(item, list) else item for item in items)
            object.__setattr__(self, field, frozen)

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self)[1:])
        given = [
            f"{field.name}={shown(value)}" for field, value in values if value != field.default
        ]
        return f"Node({', '.join([shown(self.name), *given])})"


Nodes: TypeAlias = Iterable[str | Node | Mapping[str, Any]] | Mapping[str, float]


class Preference(NamedTuple):
    """An entry of a key's preference list."""

    node: str | None
    """The live node to use, or None if none can stand in."""
    covers: str | None
    """The down node that it stands in for, or None if it is a replica in its own right."""

    def __repr__(self) -> str:
        return represent_tuple(self)


class Hop(NamedTuple):
    """A stop on the way from a leaf of a key's tree to its origin."""

    position: int
    """The place in the tree. One cache can hold several, so count by key and position."""
    node: str | None

    def __repr__(self) -> str:
        return represent_tuple(self)


class Move(NamedTuple):
    """A key that two rings place differently. None is no node."""

    key: Any
    old: str | None
    new: str | None

    def __repr__(self) -> str:
        return f"Move(key={self.key!r}, old={shown(self.old)}, new={shown(self.new)})"
