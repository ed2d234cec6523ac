"""Splits a Redis command into one part for each node that it concerns."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ._extras import needs_extra
from ._pool import Pool

with needs_extra("redis"):
    import redis
    from redis._parsers import CommandsParser
    from redis.utils import str_if_bytes

NETWORK_ERRORS = (redis.ConnectionError, redis.TimeoutError)


class CrossNodeError(redis.RedisError):
    """A command or transaction needs more than one node, or has no key to choose one by."""

    __module__ = "anyring.clients.redis"


class Command(NamedTuple):
    args: tuple[Any, ...]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return str_if_bytes(self.args[0]).upper()


class Plan(NamedTuple):
    parts: dict[str, Command]
    """What to send to each node."""
    merge: Callable[[list[Any]], Any]
    """Makes one reply of the parts' replies, in the same order."""


# For commands whose keys are independent: the number of arguments to a key, and the merge.
_SPLIT: dict[str, tuple[int, Callable[[list[Any]], Any]]] = {
    "MSET": (2, all),
    "DEL": (1, sum),
    "UNLINK": (1, sum),
    "EXISTS": (1, sum),
    "TOUCH": (1, sum),
}
EVERY_NODE: dict[str, Callable[[list[Any]], Any]] = {
    "PING": all,
    "FLUSHDB": all,
    "FLUSHALL": all,
    "DBSIZE": sum,
    "KEYS": lambda replies: list(chain(*replies)),
    "SCRIPT LOAD": lambda replies: replies[0],
    "SCRIPT FLUSH": all,
    "SCRIPT EXISTS": lambda replies: [all(each) for each in zip(*replies, strict=True)],
}


class Router:
    def __init__(self, pool: Pool, clients: Mapping[str, redis.Redis], hash_tag: bytes) -> None:
        self._pool = pool
        self._clients = clients
        self._hash_tag = hash_tag
        self._parser: Any = None
        self.encoder = next(iter(clients.values())).get_encoder()

    def node(self, key: Any) -> str:
        (name,) = self._positions([key])
        return name

    def live_nodes(self) -> list[str]:
        names = list(filter(self._pool.is_up, self._clients))
        if not names:
            raise redis.ConnectionError("every node is down")
        return names

    def plan(self, command: Command) -> Plan:
        name = command.name
        if name in EVERY_NODE:
            return Plan(dict.fromkeys(self.live_nodes(), command), EVERY_NODE[name])
        if name == "MGET":
            positions = self._positions(command.args[1:])
            order = list(chain(*positions.values()))
            return Plan(self._parts(command, positions, 1), lambda got: _in_order(order, got))
        if name in _SPLIT and len(command.args) > 1:
            width, merge = _SPLIT[name]
            return Plan(self._parts(command, self._positions(command.args[1::width]), width), merge)
        return Plan({self.only_node(command): command}, lambda replies: replies[0])

    def only_node(self, command: Command) -> str:
        """The node of a command that cannot be split."""
        names = list(self._positions(self._keys(command)))
        if not names:
            raise CrossNodeError(
                f"{command.name} has no key to choose a node by: send it to one of `clients`"
            )
        if len(names) > 1:
            raise self.spans(command.name, names)
        return names[0]

    def spans(self, what: str, names: Sequence[str]) -> CrossNodeError:
        ring = self._pool.ring
        has_tags = self._hash_tag or ring.options.get("hash_tag") or ring.scheme == "redis-cluster"
        return CrossNodeError(
            f"{what} spans the nodes {', '.join(names)}: give its keys the same hash tag"
            + ("" if has_tags else ', and pass hash_tag="{}"')
        )

    def _encoded(self, arg: Any) -> bytes:
        return bytes(self.encoder.encode(arg))

    def _hashed(self, key: Any) -> bytes:
        whole = self._encoded(key)
        if not self._hash_tag:
            return whole
        _, _, after_opening = whole.partition(self._hash_tag[:1])
        tag, closing, _ = after_opening.partition(self._hash_tag[1:])
        return tag if tag and closing else whole

    def _positions(self, keys: Sequence[Any]) -> dict[str, list[int]]:
        """Each node with the positions of its keys."""
        groups, unplaced = self._pool.group(map(self._hashed, keys), range(len(keys)))
        if unplaced:
            raise redis.ConnectionError(f"no node is up for the key {keys[unplaced[0]]!r}")
        return groups

    @staticmethod
    def _parts(command: Command, positions: dict[str, list[int]], width: int) -> dict[str, Command]:
        verb, *rest = command.args
        parts = {}
        for name, indices in positions.items():
            args = [arg for index in indices for arg in rest[index * width : (index + 1) * width]]
            # redis-py's client-side cache files a reply under the option `keys`.
            keys = {"keys": args[::width]} if "keys" in command.options else {}
            parts[name] = Command((verb, *args), command.options | keys)
        return parts

    def _keys(self, command: Command) -> Sequence[Any]:
        """The command's keys, by the servers' own table of commands."""
        verb, *rest = command.name.split() + list(command.args[1:])
        if not rest:
            return []
        # The library reads the first argument as text, in case it is a subcommand.
        if not isinstance(rest[0], str):
            rest[0] = self._encoded(rest[0])
        if verb in ("SORT", "SORT_RO"):
            self._refuse_sort_patterns(rest[1:])
        # The first argument is nearly always the key, so another node's death delays nothing.
        likely = self._pool.get_node(self._hashed(rest[0]))
        *others, last = sorted(self.live_nodes(), key=lambda name: name != likely)
        for name in others:
            try:
                return self._ask_for_keys(self._clients[name], verb, rest)
            except NETWORK_ERRORS:
                continue
        return self._ask_for_keys(self._clients[last], verb, rest)

    def _ask_for_keys(self, client: redis.Redis, verb: str, rest: list[Any]) -> Sequence[Any]:
        """Only the first call, and a few commands such as XREAD, reach the server."""
        if self._parser is None:
            self._parser = CommandsParser(client)
        try:
            return self._parser.get_keys(client, verb, *rest) or []
        except IndexError:
            raise redis.DataError(f"{verb} has too few arguments") from None

    def _refuse_sort_patterns(self, args: list[Any]) -> None:
        for word, pattern in pairwise(map(self._encoded, args)):
            if word.upper() in (b"BY", b"GET") and b"*" in pattern:
                raise CrossNodeError(f"SORT's pattern {pattern!r} may name keys on other nodes")


def _in_order(positions: list[int], replies: list[Any]) -> list[Any]:
    values = dict(zip(positions, chain(*replies), strict=True))
    return [values[position] for position in range(len(values))]
