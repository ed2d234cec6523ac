"""uhashring's HashRing: the same interface and the same placement."""

import operator
import os
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, KeysView
from functools import cached_property
from hashlib import md5
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from .. import Ring
from .._records import shown
from ._continuum import Continuum

__all__ = ["HashRing"]

_Conf: TypeAlias = dict[str, Any]
_PLACING_FIELDS = ("nodename", "vnodes", "weight")

# Changes take turns, so that none is lost. A lock in each ring would keep it from being pickled.
_CHANGING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_CHANGING.acquire,
        after_in_parent=_CHANGING.release,
        after_in_child=_CHANGING.release,
    )


def _digest(key: object) -> bytes:
    return md5(str(key).encode(), usedforsecurity=False).digest()


def _md5_hash(key: object) -> int:
    return int.from_bytes(_digest(key), "big")


def _ketama_hash(key: object, replica: int = 0) -> int:
    return int.from_bytes(_digest(key)[4 * replica : 4 * replica + 4], "little")


class _Size(NamedTuple):
    vnodes: int
    weight: int


class _Layout:
    """One placement, never changed, so that a lookup in another thread sees all of it or none.

    A Ring answers lookups wherever a scheme covers them, and points are made only on demand.
    """

    def __init__(
        self,
        sizes: dict[Hashable, _Size],
        confs: dict[Hashable, _Conf],
        hash_key: Callable[..., int],
        replicas: int,
    ) -> None:
        self.confs = confs
        self.sizes = sizes
        self._hash_key = hash_key
        self._replicas = replicas
        self._names = {f"{name}": name for name in sizes}
        self.ring = self._ring()

    def _ring(self) -> Ring | None:
        sizes = self.sizes.items()
        if len(self._names) < len(sizes):
            raise ValueError("two nodes have names that print alike, and so the same points")
        if self._hash_key is _md5_hash:
            points = {f"{name}": vnodes * weight for name, (vnodes, weight) in sizes}
            return Ring(points, "uhashring", vnodes=1)
        all_vnodes = {size.vnodes for _, size in sizes}
        if self._hash_key is _ketama_hash and len(all_vnodes) <= 1:
            weights = {f"{name}": size.weight for name, size in sizes}
            vnodes = next(iter(all_vnodes), None)
            return Ring(
                weights, "uhashring-ketama", vnodes=vnodes, points_per_digest=self._replicas
            )
        return None

    def points_of(self, names: Iterable[Hashable]) -> dict[Hashable, list[int]]:
        """The points of these nodes. One that has been removed has none."""
        total_weight = sum(size.weight for size in self.sizes.values())

        def points(name: Hashable) -> list[int]:
            vnodes, weight = self.sizes.get(name, (0, 0))
            if self._hash_key is not _ketama_hash:
                return [self._hash_key(f"{name}-{index}") for index in range(vnodes * weight)]
            digests = range(vnodes * len(self.sizes) * weight // (total_weight or 1))
            words = range(self._replicas)
            return [_ketama_hash(f"{name}-{index}", word) for index in digests for word in words]

        return {name: points(name) for name in names}

    @cached_property
    def continuum(self) -> Continuum:
        empty = Continuum(self._hash_key, repeats_shared_points=self._hash_key is _ketama_hash)
        return empty.with_points(self.points_of(self.sizes))

    def get(self, key: object) -> Any:
        if self.ring is None:
            return next(self.continuum.walk(key), None)
        name = self.ring.get(str(key))
        return None if name is None else self._names[name]

    def distinct(self, key: object, count: int) -> list[Hashable]:
        if self.ring is None:
            return self.continuum.distinct(key, count)
        return [self._names[name] for name in self.ring.replicas(str(key), count)]


class HashRing:
    """A mutable ring of nodes, each with a configuration.

    `nodes` is a name, a list of names, or a dict from name to weight or configuration.
    `hash_fn` is None for MD5, "ketama", or a function from a key to an integer.
    `weight_fn` takes a node's configuration as keyword arguments and gives its weight.
    `replicas` is the number of points that "ketama" takes from a digest.
    Other keywords, such as the `compat` of old releases, have no effect, as in uhashring.
    """

    def __init__(
        self,
        nodes: str | list[Any] | dict[Any, Any] | None = None,
        *,
        hash_fn: str | Callable[[Any], int] | None = None,
        vnodes: int | None = None,
        weight_fn: Callable[..., int] | None = None,
        replicas: int = 4,
        **_ignored: object,
    ) -> None:
        self._is_ketama = hash_fn == "ketama"
        hash_key = _ketama_hash if self._is_ketama else hash_fn or _md5_hash
        if not callable(hash_key):
            raise TypeError(f'hash_fn must be a function or "ketama", not {hash_fn!r}')
        if weight_fn and not callable(weight_fn):
            raise TypeError(f"weight_fn must be a function, not {weight_fn!r}")
        self.hashi: Callable[..., int] = hash_key
        """The hash of a key."""
        self._default_vnodes = (40 if self._is_ketama else 160) if vnodes is None else vnodes
        self._weight_fn = weight_fn
        self._replicas = replicas
        self._confs: dict[Any, _Conf] = {}
        self._layout = _Layout({}, {}, hash_key, replicas)

        nodes = [nodes] if isinstance(nodes, str) else [] if nodes is None else nodes
        if not isinstance(nodes, list | dict):
            raise ValueError(f"nodes must be a list or a dict, not a {type(nodes).__name__}")
        self._configure(nodes if isinstance(nodes, dict) else {name: {} for name in nodes})

    def add_node(self, nodename: Hashable, conf: int | _Conf | None = None) -> None:
        """Adds a node with this weight or configuration, or replaces the one of that name."""
        conf = {"weight": 1} if conf is None else conf
        with _CHANGING:
            new, old = self._conf(nodename, conf), self._confs.get(nodename, {})
            # uhashring moves no points for a field that merely falls back to its default.
            given = conf if isinstance(conf, dict) else {}
            stated = [(field, given[field]) for field in _PLACING_FIELDS if field in given]
            if any(
                old.get(field) != value for field, value in [*stated, ("weight", new["weight"])]
            ):
                self._place({**self._confs, nodename: new}, [nodename])
            else:
                self._confs[nodename] = self._layout.confs[nodename] = new

    def remove_node(self, nodename: Hashable) -> None:
        with _CHANGING:
            if nodename not in self._confs:
                available = shown(list(self._confs))
                raise KeyError(f"node {shown(nodename)} not found, available nodes: {available}")
            remaining = {name: conf for name, conf in self._confs.items() if name != nodename}
            self._place(remaining, [nodename])

    def regenerate(self) -> None:
        """Places every node again from its configuration, asking `weight_fn` anew."""
        with _CHANGING:
            self._configure(self._confs)

    def get_node(self, key: object) -> Any:
        """The name of the key's node, or None if the ring has no points."""
        return self._layout.get(key)

    def get(self, key: object) -> _Conf | None:
        """The configuration of the key's node."""
        layout = self._layout
        return layout.confs.get(layout.get(key))

    def get_node_instance(self, key: object) -> Any:
        return self._field(key, "instance")

    def get_node_hostname(self, key: object) -> Any:
        return self._field(key, "hostname")

    def get_node_port(self, key: object) -> Any:
        return self._field(key, "port")

    def get_node_weight(self, key: object) -> Any:
        return self._field(key, "weight")

    def get_node_pos(self, key: object) -> int | None:
        """The index of the key's point in `get_points()`."""
        return self._layout.continuum.position(key)

    def get_server(self, key: object) -> tuple[int, Any] | None:
        """The key's point, and the name of its node."""
        continuum = self._layout.continuum
        position = continuum.position(key)
        if position is None:
            return None
        point = continuum.points[position]
        return point, continuum.owners[point]

    def get_key(self, key: object) -> int:
        return self.hashi(key)

    def get_nodes(self) -> KeysView[Any]:
        return self._confs.keys()

    def get_instances(self) -> list[Any]:
        return [conf["instance"] for conf in self._confs.values() if conf["instance"]]

    def get_points(self) -> list[tuple[int, Any]]:
        """Every point in order, with the name of its node."""
        continuum = self._layout.continuum
        return [(point, continuum.owners[point]) for point in continuum.points]

    def range(self, key: object, size: int | None = None, unique: bool = True) -> Iterator[_Conf]:
        """The configurations of up to `size` nodes, going round from the key's point."""
        layout = self._layout
        limit = size if size and size > 0 else None
        names: Iterable[Hashable]
        if unique:
            names = layout.distinct(key, min(limit or len(layout.sizes), len(layout.sizes)))
        else:
            names = islice(layout.continuum.walk(key), limit)
        return (layout.confs[name] for name in names)

    def iterate_nodes(self, key: object, distinct: bool = True) -> Iterator[Any]:
        """The names of the nodes that `range` gives, or a single None if there are no points."""
        if self.get_node(key) is None:
            yield None
        for conf in self.range(key, unique=distinct):
            yield conf["nodename"]

    def print_continuum(self) -> None:
        points = self.get_points()
        print(f"Numpoints in continuum: {len(points)}" if points else "Continuum empty")
        for point, name in points:
            print(f"{name} ({point})")

    @property
    def conf(self) -> dict[Any, _Conf]:
        """Each node's configuration, by name."""
        return self._confs

    @property
    def ring(self) -> dict[int, Any]:
        """Each point, with the name of its node."""
        return self._layout.continuum.owners

    @property
    def distribution(self) -> Counter[Any]:
        """Each node's number of points."""
        return self._layout.continuum.distribution

    @property
    def size(self) -> int:
        return len(self.ring)

    nodes = conf
    continuum = ring
    __getitem__ = get_node_instance
    __setitem__ = add_node
    __delitem__ = remove_node

    def _field(self, key: object, field: str) -> Any:
        conf = self.get(key)
        return conf and conf[field]

    def _conf(self, name: Hashable, given: int | _Conf) -> _Conf:
        if not isinstance(given, int | dict):
            raise ValueError(
                f"node {shown(name)} needs a whole weight or a dict, not {shown(given)}"
            )
        conf: _Conf = {"hostname": name, "instance": None, "nodename": name, "port": None}
        conf |= {"vnodes": self._default_vnodes, "weight": 1}
        fields = given if isinstance(given, dict) else {"weight": given}
        conf |= {field: value for field, value in fields.items() if field in conf}
        if self._weight_fn:
            conf["weight"] = self._weight_fn(**conf)
        return conf

    def _configure(self, nodes: dict[Any, Any]) -> None:
        self._place({name: self._conf(name, given) for name, given in nodes.items()}, list(nodes))

    def _place(self, confs: dict[Any, _Conf], changed: list[Any]) -> None:
        """Makes `confs` the nodes. Only ketama places again those that have not `changed`."""
        old = self._layout
        sizes = dict(old.sizes)
        for name in confs if self._is_ketama else confs.keys() & changed:
            sizes[name] = _Size(*(operator.index(confs[name][field]) for field in _Size._fields))
        layout = _Layout({name: sizes[name] for name in confs}, confs, self.hashi, self._replicas)
        if layout.ring is None and not self._is_ketama:
            # Under the user's own hash, who has a shared point depends on the order of changes.
            layout.continuum = old.continuum.with_points(layout.points_of(changed))
        # `conf` and `get_nodes()` are live views. No lookup may name a node that they lack.
        self._confs.update(confs)
        self._layout = layout
        for name in self._confs.keys() - confs.keys():
            del self._confs[name]
