"""Splits a Redis command into parts that each go to one node, and merges their replies."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from .._anyring import router as native
from ._extras import needs_extra

with needs_extra("redis"):
    import redis
    from redis._parsers import CommandsParser
    from redis.utils import str_if_bytes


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
    effect: int
    parts: list[list[bytes]] | None
    """Each part's keys, or None for one part on every node."""
    merge: Callable[[list[Any]], Any] | None
    """Makes one reply of the nodes' replies. None puts their items in the order of the parts."""
    width: int = 0
    """If the command is split, the number of arguments in each part."""
    block_time: float = 0

    def share(self, command: Command, parts: list[int]) -> Command:
        """What to send to the node that has these parts."""
        if not self.width:
            return command
        verb, *rest = command.args
        args = [arg for at in parts for arg in rest[at * self.width : (at + 1) * self.width]]
        # redis-py's client-side cache files a reply under the option `keys`.
        keys = {"keys": args[:: self.width]} if "keys" in command.options else {}
        return Command((verb, *args), command.options | keys)

    def merged(self, shares: list[tuple[list[int], Any]]) -> Any:
        replies = [reply for _, reply in shares]
        if errors := [reply for reply in replies if isinstance(reply, Exception)]:
            return errors[0]
        if self.merge:
            return self.merge(replies)
        items = dict(zip(chain(*(parts for parts, _ in shares)), chain(*replies), strict=True))
        return [items[at] for at in range(len(items))]


def _first(replies: list[Any]) -> Any:
    return replies[0]


# For commands whose keys are independent: the merge, and the number of arguments to a key.
_SPLIT: dict[str, tuple[Callable[[list[Any]], Any] | None, int]] = {
    "MGET": (None, 1),
    "MSET": (all, 2),
    "DEL": (sum, 1),
    "UNLINK": (sum, 1),
    "EXISTS": (sum, 1),
    "TOUCH": (sum, 1),
}
_EVERY_NODE = {
    "PING": Plan(native.READ, None, all),
    "DBSIZE": Plan(native.READ, None, sum),
    "KEYS": Plan(native.READ, None, lambda replies: list(chain(*replies))),
    "FLUSHDB": Plan(native.UPDATE, None, all),
    "FLUSHALL": Plan(native.UPDATE, None, all),
    "SCRIPT LOAD": Plan(native.READ, None, _first),
    "SCRIPT FLUSH": Plan(native.UPDATE, None, all),
    "SCRIPT EXISTS": Plan(native.READ, None, lambda got: list(map(all, zip(*got, strict=True)))),
}


class Planner:
    """Goes by the servers' own table of commands. `ask` gives a client of any node that is up,
    and takes the key whose node to prefer."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder
        self.plain_reads: set[Any] = set()
        """The commands met so far that read their first argument, and never block."""
        self._parser: Any = None
        self._effects: dict[str, int] = {"watch": native.READ}

    def encoded(self, arg: Any) -> bytes:
        return bytes(self.encoder.encode(arg))

    def plan(self, command: Command, ask: Callable[[bytes], Any]) -> Plan:
        name = command.name
        if name in _EVERY_NODE:
            return _EVERY_NODE[name]
        verb, *rest = name.split() + list(command.args[1:])
        if not rest:
            # redis-py answers an MGET of no keys by itself.
            return Plan(native.READ, [], None) if name == "MGET" else _keyless(name)
        # The first argument is nearly always the key, so another node's death delays nothing.
        node = ask(self.encoded(rest[0]))
        self._parser = self._parser or CommandsParser(node)
        if name in _SPLIT:
            merge, width = _SPLIT[name]
            parts = [[self.encoded(key)] for key in rest[::width]]
            return Plan(self._effect(verb), parts, merge, width)
        keys = [self.encoded(key) for key in self._keys(node, verb, rest)] or _keyless(name)
        info = self._parser.commands[verb.lower()]
        if (info["first_key_pos"], info["last_key_pos"]) != (1, 1):
            block_time = native.redis_block_time([verb, *map(self.encoded, rest)])
            return Plan(self._effect(verb), [keys], _first, 0, block_time)
        if self._effect(verb) == native.READ and "movablekeys" not in info["flags"]:
            self.plain_reads.add(command.args[0])
        return Plan(self._effect(verb), [keys], _first)

    def _effect(self, verb: str) -> int:
        verb = verb.lower()
        if verb not in self._effects:
            info = self._parser.commands.get(verb)
            self._effects[verb] = native.redis_effect(list(info["flags"]) if info else [])
        return self._effects[verb]

    def _keys(self, node: Any, verb: str, rest: list[Any]) -> Sequence[Any]:
        """Only a few commands make this reach the server."""
        # The library reads the first argument as text, in case it is a subcommand.
        first = rest[0] if isinstance(rest[0], str) else self.encoded(rest[0])
        if verb in ("SORT", "SORT_RO"):
            self._refuse_sort_patterns(rest[1:])
        try:
            return self._parser.get_keys(node, verb, first, *rest[1:]) or []
        except IndexError:
            raise redis.DataError(f"{verb} has too few arguments") from None

    def _refuse_sort_patterns(self, args: list[Any]) -> None:
        for word, pattern in pairwise(map(self.encoded, args)):
            if word.upper() in (b"BY", b"GET") and b"*" in pattern:
                raise CrossNodeError(f"SORT's pattern {pattern!r} may name keys on other nodes")


def _keyless(name: str) -> Any:
    raise CrossNodeError(f"{name} has no key to choose a node by: send it to one of `clients`")
