"""A Django cache backend for a pool of Redis servers, which may be one that django-redis filled."""

from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from typing import Any

from ._extras import needs_extra
from ._members import Members, Routed
from ._servers import Servers
from .redis import ShardedRedis

with needs_extra("django"):
    from django.core.cache.backends import redis as stock
    from django.core.exceptions import ImproperlyConfigured
    from django.utils.module_loading import import_string

# django-redis's options that are redis-py's under another name.
_RENAMED = {
    "PASSWORD": "password",
    "SOCKET_TIMEOUT": "socket_timeout",
    "SOCKET_CONNECT_TIMEOUT": "socket_connect_timeout",
    "USERNAME": "username",
}
_SPREAD = ("CONNECTION_POOL_KWARGS", "REDIS_CLIENT_KWARGS")
_OF_VALUES = ("SERIALIZER", "COMPRESSOR", "PICKLE_VERSION")
# In one step, so that a key which expires meanwhile is not made again with no expiry.
_INCREMENT = """
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
redis.call('INCRBY', KEYS[1], ARGV[1])
return redis.call('GET', KEYS[1])"""

_clients: list[tuple[tuple[Servers, dict[str, Any]], "_Client"]] = []


class _DjangoRedisValues:
    """Values under django-redis's `SERIALIZER` and `COMPRESSOR`, which are its own classes."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        def made(name: str, default: str) -> Any:
            return import_string(options.get(name, f"django_redis.{default}"))(options=options)

        self._serializer = made("SERIALIZER", "serializers.pickle.PickleSerializer")
        self._compressor = made("COMPRESSOR", "compressors.identity.IdentityCompressor")
        self._not_compressed = import_string("django_redis.exceptions.CompressorError")

    def dumps(self, value: Any) -> Any:
        if isinstance(value, int) and not isinstance(value, bool | Enum):
            return int(value)
        return self._compressor.compress(self._serializer.dumps(value))

    def loads(self, data: bytes) -> Any:
        with suppress(ValueError):
            return int(data)
        # A short value is stored as it is.
        with suppress(self._not_compressed):
            data = self._compressor.decompress(data)
        return self._serializer.loads(data)


def _serializer(options: Mapping[str, Any]) -> Any:
    if "SERIALIZER" in options or "COMPRESSOR" in options:
        if "serializer" in options:
            raise ValueError("`serializer` cannot be given with SERIALIZER or COMPRESSOR")
        return _DjangoRedisValues(options)
    given = options.get("serializer") or stock.RedisSerializer(options.get("PICKLE_VERSION"))
    given = import_string(given) if isinstance(given, str) else given
    return given() if callable(given) else given


def _arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, value in options.items():
        if name in _SPREAD:
            arguments |= value
        elif name in _RENAMED:
            arguments[_RENAMED[name]] = value
        elif name == "CLIENT_CLASS" and value.endswith(".ShardClient"):
            continue
        elif name.isupper() and name not in _OF_VALUES:
            raise ValueError(f"django-redis's option {name} cannot be honoured")
        elif name not in (*_OF_VALUES, "serializer"):
            arguments[name] = value
    if arguments.get("decode_responses") or arguments.get("values"):
        raise ValueError("the cache needs the stored bytes: give a `serializer` instead")
    return arguments


class _Client:
    """What Django's backend asks of its client."""

    def __init__(self, servers: Servers, options: Mapping[str, Any]) -> None:
        self.redis = ShardedRedis(servers, **_arguments(options))
        serializer = _serializer(options)
        self._dumps, self._loads = serializer.dumps, serializer.loads

    def get_client(self, key: Any = None, *, write: bool = False) -> ShardedRedis:
        return self.redis

    def add(self, key: str, value: Any, timeout: int | None) -> bool:
        if timeout == 0:
            return not self.has_key(key)
        return bool(self.redis.set(key, self._dumps(value), ex=timeout, nx=True))

    def get(self, key: str, default: Any) -> Any:
        data = self.redis.get(key)
        return default if data is None else self._loads(data)

    def set(self, key: str, value: Any, timeout: int | None) -> None:
        if timeout == 0:
            self.redis.delete(key)
        else:
            self.redis.set(key, self._dumps(value), ex=timeout)

    def touch(self, key: str, timeout: int | None) -> bool:
        if timeout is None:
            # PERSIST also gives 0 for a key that has no expiry.
            return bool(self.redis.persist(key)) or self.has_key(key)
        return bool(self.redis.expire(key, timeout))

    def delete(self, key: str) -> bool:
        return bool(self.redis.delete(key))

    def get_many(self, keys: Any) -> dict[str, Any]:
        keys = list(keys)
        found = zip(keys, self.redis.mget(keys), strict=True)
        return {key: self._loads(data) for key, data in found if data is not None}

    def has_key(self, key: str) -> bool:
        return bool(self.redis.exists(key))

    def incr(self, key: str, delta: int) -> int:
        # As text, since Lua would round a large number.
        if (total := self.redis.eval(_INCREMENT, 1, key, delta)) is None:
            raise ValueError(f"Key '{key}' not found.")
        return int(total)

    def set_many(self, data: Mapping[str, Any], timeout: int | None) -> None:
        if timeout == 0:
            return self.delete_many(data)
        pipeline = self.redis.pipeline(transaction=False)
        for key, value in data.items():
            pipeline.set(key, self._dumps(value), ex=timeout)
        pipeline.execute()

    def delete_many(self, keys: Any) -> None:
        if keys := list(keys):
            self.redis.delete(*keys)

    def clear(self) -> bool:
        return bool(self.redis.flushdb())


class RedisCache(Routed, stock.RedisCache):
    """`LOCATION` and `OPTIONS` are the arguments of `anyring.clients.redis.ShardedRedis`.

    `OPTIONS` may also have Django's `serializer`, and django-redis's options for values and
    connections.
    """

    __module__ = "anyring.clients.django"

    def __init__(self, server: Servers, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        servers = server
        if isinstance(server, str) and "://" in server:
            # As in django-redis. A URL's `=` is no weight.
            servers = server.split(",")
        self._settings = servers, dict(params.get("OPTIONS") or {})

    @cached_property
    def _cache(self) -> _Client:
        """Django makes a backend for each thread and async context. All share health and hints."""
        # Not a dictionary, since settings need not be hashable. In a race, the first wins.
        while True:
            for settings, client in _clients:
                if settings == self._settings:
                    return client
            try:
                _clients.append((self._settings, _Client(*self._settings)))
            except (TypeError, ValueError) as error:
                raise ImproperlyConfigured(f"in CACHES: {error}") from error

    @property
    def client(self) -> ShardedRedis:
        """For Redis's own commands. It takes whole keys, as from `make_key`."""
        return self._cache.redis

    @property
    def _members(self) -> Members:
        return self.client._members
