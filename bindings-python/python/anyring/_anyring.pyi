from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final, TypeVar, final

from typing_extensions import Self

from . import _native_dispatch, _native_engine, _native_router
from ._columns import Column
from ._diff import Diff
from ._records import Hop, Key, Move, Node, Nodes, OptionValue, Preference

_K = TypeVar("_K", bound=Key)

dispatch = _native_dispatch
engine = _native_engine
router = _native_router

VERSION: Final[str]
NO_NODE: Final[int]

@final
class Discovery:
    LIST_NODES: Final[int]
    @staticmethod
    def elasticache(endpoint: str, pool: str | None, interval: float | None) -> Discovery: ...
    @staticmethod
    def dns(name: str, port: int, interval: float | None) -> Discovery: ...
    def delay(self) -> float: ...
    def read(self, answer: bytes, client: _native_engine.Client | None) -> str | None: ...
    def end(self, failure: str | None) -> str | None: ...
    def failure(self) -> str | None: ...

def command(arguments: list[str]) -> int: ...
def schemes_json() -> str: ...
def hide_password(name: str) -> str: ...
def identify(
    observed: list[tuple[Key, str]], nodes: Nodes, other_names: list[tuple[str, Iterable[str]]]
) -> tuple[str, list[Ring]]: ...

@final
class Ring:
    """An immutable placement of keys on nodes, under a named scheme."""

    def __new__(cls, nodes: Nodes, scheme: str, **options: OptionValue | None) -> Self:
        """`scheme` has no default: see `schemes()`. Keyword arguments are its options."""
    @classmethod
    def parse(
        cls,
        text: str,
        scheme: str | None = None,
        pool: str | None = None,
        **options: OptionValue | None,
    ) -> Ring:
        """A ring from a server list, another program's configuration, or a ring's JSON document."""
    @classmethod
    def from_json(cls, text: str) -> Ring:
        """The ring that `to_json` wrote, in any language."""
    def to_json(self) -> str:
        """The whole ring as one versioned JSON document."""
    def get(self, key: Key, /) -> str | None:
        """The name of the key's node, or None if it has none."""
    def get_many(self, keys: Iterable[Key] | Column) -> list[str | None]:
        """What `get` gives for each key, many times faster."""
    def index_many(self, keys: Iterable[Key] | Column) -> array[int]:
        """Each key's index into `nodes`, or `NO_NODE`, as an array of uint32.

        Arrow, pandas and Polars columns and NumPy integer arrays are read directly. A null has
        no node.
        """
    def group(self, keys: Iterable[_K] | Column) -> dict[str, list[_K]]:
        """Each node's name with its keys, for multi-gets. Keys with no node are left out."""
    def replicas(self, key: Key, n: int) -> list[str]:
        """Up to `n` distinct names for the key, best first."""
    def preference_list(self, key: Key, n: int) -> list[Preference]:
        """The key's replicas as they are with every node up, with stand-ins for down ones."""
    def tree_path(self, key: Key, arity: int, leaf: int | None = None) -> list[Hop]:
        """The caches that a request for a hot key passes, from a random leaf to the origin."""
    def assign(self, keys: Iterable[Key] | Column, factor: float = 1.25) -> list[str | None]:
        """A name for each key, with no node above `factor` times its part of them."""
    def with_down(self, names: Iterable[str | Node]) -> Ring:
        """A ring in which exactly these are down. The scheme fails over as its program does."""
    def with_added(self, nodes: Nodes) -> Ring:
        """A ring with more nodes, at the end of the list."""
    def with_removed(self, names: Iterable[str | Node]) -> Ring:
        """A ring without these nodes."""
    def with_weight(self, name: str, weight: float) -> Ring:
        """A ring in which one node has another weight, and keeps its place in the list."""
    def shares(self) -> dict[str, float]:
        """Each node's fraction of all keys, by name."""
    def diff(self, new: Ring) -> Diff:
        """What moves from this ring to `new`, whatever their schemes."""
    def moves(self, new: Ring, keys: Iterable[Key] | Column) -> list[Move]:
        """(key, old name, new name) for each of these keys that `new` places differently."""
    def _moved_ranges_json(self, new: Ring) -> str: ...
    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes, in the order given."""
    @property
    def names(self) -> tuple[str, ...]:
        """The nodes' names, in the same order."""
    @property
    def scheme(self) -> str: ...
    @property
    def options(self) -> dict[str, OptionValue]:
        """Every option of the scheme, given or default."""
    @property
    def down(self) -> frozenset[str]: ...
    @property
    def takes_integers(self) -> bool:
        """Whether an integer key is taken as 64 bits, and not as its decimal text."""
    @property
    def fingerprint(self) -> str:
        """A short text that is equal for equal rings in every language, to log and compare."""
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[str]: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Balancer:
    """Consistent hashing with bounded loads, over any ring. Threads may share it."""

    ring: Ring
    """The ring in use. Assign another at any time: leases that are out keep counting."""
    def __new__(cls, ring: Ring, factor: float = 1.25) -> Self: ...
    def acquire(self, key: Key) -> Lease:
        """A lease on the key's node, or on the next with room."""
    def loads(self) -> dict[str, int]:
        """The leases out on each node, and on each former node that still has some."""

@final
class Lease:
    """One request's hold on a node. Leaving its `with` block, or dropping it, releases it."""

    @property
    def node(self) -> str | None:
        """The node's name, or None if no node was up."""
    def release(self) -> None:
        """Ends the request. Doing so again has no effect."""
    def __enter__(self) -> Self: ...
    def __exit__(self, *_exception: object) -> None: ...

@final
class FlowTable:
    """Keeps the most recent flows on their nodes across changes of ring, while those are up."""

    ring: Ring
    """The ring that places new flows. Assign another at any time."""
    def __new__(cls, ring: Ring, capacity: int) -> Self: ...
    def get(self, key: Key) -> str | None:
        """The name of the node that the flow has, or else of its key's node."""
    def forget(self, key: Key) -> None:
        """Forgets a flow that has ended."""
    def __len__(self) -> int: ...

@final
class Chord:
    """A Chord network: node ids on a circle of 2**bits positions."""

    def __new__(cls, ids: Iterable[int], bits: int) -> Self: ...
    def successor(self, key: int) -> int:
        """The node that holds `key`: the first at or after it."""
    def fingers(self, node: int) -> list[int]:
        """A node's finger table: the successors of the positions 1, 2, 4, ... after it."""
    def route(self, start: int, key: int) -> list[int]:
        """The nodes that a query for `key` passes, from `start` to the node that holds it."""

@final
class Codec:
    def __new__(cls, writer: str, options: list[tuple[str, str]], text: bool) -> Codec: ...
    def decode(self, data: bytes, flags: int, /) -> Any: ...
    def encode(self, value: object, /) -> tuple[bytes, int]: ...

def inflate(data: bytes) -> bytes: ...
def redis_values(words: Sequence[object], in_reply: bool) -> tuple[int, int, int]: ...
def value_obstacle(data: bytes, flags: int, unpickles: bool) -> str | None: ...
def sessions(
    save_handler: str,
    paths: tuple[str, str | None],
    ini: list[tuple[str, str]],
    text: bool,
    timeout: float | None,
    username: bytes,
    password: bytes,
) -> tuple[engine.Client, Codec]: ...
