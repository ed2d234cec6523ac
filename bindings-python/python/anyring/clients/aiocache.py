"""An aiocache backend for a pool of Redis servers."""

from collections.abc import Iterable
from typing import Any

from ._extras import needs_extra
from ._members import Members, Routed
from ._servers import Servers
from .asyncio import ShardedRedis

with needs_extra("aiocache"):
    from aiocache.backends import redis as stock

__all__ = ["RedisCache"]

_OF_CACHE = ("serializer", "plugins", "namespace", "key_builder", "timeout", "ttl")


class RedisCache(Routed, stock.RedisCache):
    """aiocache's `RedisCache`, with the arguments of `ShardedRedis` in place of an endpoint."""

    def __init__(self, servers: Servers, scheme: str | None = None, **arguments: Any) -> None:
        if arguments.get("decode_responses") or arguments.get("values"):
            raise ValueError("the cache needs the stored bytes: give a `serializer` instead")
        own = {name: arguments.pop(name) for name in _OF_CACHE if name in arguments}
        super().__init__(**own)
        self.client = ShardedRedis(servers, scheme, **arguments)

    @property
    def _members(self) -> Members:
        return self.client._members

    async def _multi_set(
        self, pairs: Iterable[tuple[str, Any]], ttl: float | None = None, _conn: object = None
    ) -> bool:
        """A hook of aiocache's backends. The stock one's transaction could not span nodes."""
        expiry: dict[str, Any] = {"px": int(ttl * 1000)} if ttl else {}
        pipeline = self.client.pipeline(transaction=False)
        for key, value in pairs:
            pipeline.set(key, value, **expiry)
        await pipeline.execute()
        return True

    def __repr__(self) -> str:
        return f"RedisCache({self.ring!r})"
