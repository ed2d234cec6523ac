"""dogpile.cache's backends `anyring.memcached` and `anyring.redis`."""

from collections.abc import Mapping
from typing import Any

from ._extras import needs_extra

with needs_extra("dogpile"):
    from dogpile.cache.backends import memcached as stock_memcached
    from dogpile.cache.backends import redis as stock_redis

__all__ = ["MemcachedBackend", "RedisBackend"]

_OF_MEMCACHED_BACKEND = ("url", "distributed_lock", "lock_timeout", "memcached_expire_time")
_OF_REDIS_BACKEND = (
    "url",
    "distributed_lock",
    "lock_blocking",
    "lock_blocking_timeout",
    "lock_prefix",
    "lock_sleep",
    "lock_timeout",
    "redis_expiration_time",
    "thread_local_lock",
)


def _split(
    arguments: Mapping[str, Any], of_backend: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The backend's own arguments, and the client's, which refuses any that it does not know."""
    if "url" not in arguments:
        raise TypeError("the argument `url` is missing: it gives the servers")
    own = {name: value for name, value in arguments.items() if name in of_backend}
    return own, {name: value for name, value in arguments.items() if name not in own}


class MemcachedBackend(stock_memcached.PyMemcacheBackend):
    """`dogpile.cache.pymemcache`, with `url` as the servers of our `HashClient`.

    Any argument that is not about locks or expiry is that client's, `scheme` among them.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        # Each backend needs a stock client, so neither is imported before it is asked for.
        from .pymemcache import HashClient

        own, others = _split(arguments, _OF_MEMCACHED_BACKEND)
        super().__init__(own)
        options = {name.removeprefix("hashclient_"): value for name, value in others.items()}
        if not options.get("values"):
            options.setdefault("serde", self.serde)
        self._hash_client = HashClient(own["url"], **options)

    @property
    def client(self) -> Any:
        """One for all threads, which must share health and hints."""
        return self._hash_client


class RedisBackend(stock_redis.RedisBackend):
    """`dogpile.cache.redis`, with `url` as the servers of a `ShardedRedis`.

    Any argument that is not about locks or expiry is that client's, `scheme` among them.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        from .redis import ShardedRedis

        own, others = _split(arguments, _OF_REDIS_BACKEND)
        options = {**others.pop("connection_kwargs", {}), **others}
        self._sharded = ShardedRedis(own["url"], **options)
        super().__init__(own)

    def _create_client(self) -> None:
        """dogpile's hook for a subclass."""
        self.writer_client = self.reader_client = self._sharded
