"""Pools that list their own servers. Give one to a client in place of its servers."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from .._anyring import Discovery as Rules

__all__ = ["Dns", "ElastiCache"]


@dataclass(frozen=True)
class ElastiCache:
    """The memcached nodes that an ElastiCache configuration endpoint lists.

    `pool` says which of a node's two names is hashed. `interval` is the seconds between two
    questions, by default 60.
    """

    endpoint: str
    _: KW_ONLY
    pool: Literal["host", "address"] | None = None
    interval: float | None = None

    def __post_init__(self) -> None:
        self._rules()

    def _rules(self) -> Rules:
        return Rules.elasticache(self.endpoint, self.pool, self.interval)


@dataclass(frozen=True)
class Dns:
    """A server at `port` on each of a name's addresses, as a headless service has them.

    `interval` is the seconds between two lookups, by default 10.
    """

    name: str
    port: int
    _: KW_ONLY
    interval: float | None = None

    def __post_init__(self) -> None:
        self._rules()

    def _rules(self) -> Rules:
        return Rules.dns(self.name, self.port, self.interval)


Source: TypeAlias = ElastiCache | Dns
