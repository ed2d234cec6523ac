"""Puts a PhpRedis between the values that users hold and the words of Redis's commands."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from ..._anyring import redis_values
from ..values import PhpRedis


class RedisValues:
    def __init__(self, values: object, settings: Sequence[dict[str, Any]]) -> None:
        if not isinstance(values, PhpRedis):
            raise TypeError(
                f"`values` cannot be {values!r}: Redis has no flags, so it takes a PhpRedis with "
                "the site's serializer and compression"
            )
        if any(node.get("decode_responses") for node in settings):
            raise ValueError("`values` needs the stored bytes, so leave out `decode_responses`")
        self._format = values

    def pack(self, args: Sequence[Any]) -> tuple[Any, ...]:
        """The command, with its values as PHP stores them."""
        places, packed = range(*redis_values(args, False)), list(args)
        for at in range(places.start, min(places.stop, len(args)), places.step):
            packed[at], _ = self._format.serialize(args[1], args[at])
        return tuple(packed)

    def unpack(self, args: Sequence[Any], reply: Any) -> Any:
        """The command's reply, with its values read."""
        if not (places := range(*redis_values(args, True))):
            return reply
        positions = count()
        # Each of MGET's values has a key of its own.
        keys = args[1:] if args[0] == "MGET" else None

        def read(item: Any) -> Any:
            at = next(positions)
            if at not in places or type(item) is not bytes:
                return item
            return self._format.deserialize(keys[at] if keys else args[1], item)

        return _mapped(reply, read)


def _mapped(reply: Any, change: Callable[[Any], Any]) -> Any:
    """The reply in its own shape, with each item changed."""
    if isinstance(reply, dict):
        return {change(key): _mapped(item, change) for key, item in reply.items()}
    if not isinstance(reply, list | tuple | set):
        return change(reply)
    items = [_mapped(item, change) for item in reply]
    if not isinstance(reply, set):
        return type(reply)(items)
    # A set can hold no array, and takes 1, 1.0 and True for one member.
    with suppress(TypeError):
        if len(members := set(items)) == len(items):
            return members
    return items
