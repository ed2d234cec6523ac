"""A Django cache backend that places keys by a named scheme, and can share them with PHP."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._cluster import Cluster, Clustered
from ._extras import needs_extra
from ._servers import Servers

with needs_extra("django"):
    from django.core.cache.backends.base import InvalidCacheKey
    from django.core.cache.backends.memcached import PyMemcacheCache
    from django.core.exceptions import ImproperlyConfigured

# Each backend needs a stock client, so neither is imported before it is asked for.
if TYPE_CHECKING:
    from ._django_redis import RedisCache as RedisCache
    from .pymemcache import HashClient

_clients: list[tuple[tuple[Servers, dict[str, Any]], "HashClient"]] = []


def __getattr__(name: str) -> Any:
    if name != "RedisCache":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._django_redis import RedisCache

    return RedisCache


def _shared_client(servers: Servers, options: dict[str, Any]) -> "HashClient":
    """Django makes a backend for each thread and async context. All must share health and hints."""
    from .pymemcache import HashClient

    # Not a dictionary, since settings need not be hashable. If two threads race, the first wins.
    while True:
        for settings, client in _clients:
            if settings == (servers, options):
                return client
        _clients.append(((servers, options), HashClient(servers, **options)))


def plain_key(key: object, key_prefix: str, version: int) -> str:
    """A KEY_FUNCTION for keys that other programs use too: the prefix and the key, and no more."""
    if version != 1:
        raise ValueError(f"a key that is shared with PHP cannot have the version {version}")
    return f"{key_prefix}{key}"


class MemcachedCache(Clustered, PyMemcacheCache):
    """`LOCATION` and `OPTIONS` are the arguments of `anyring.clients.pymemcache.HashClient`.

    With the option `values`, the default `KEY_FUNCTION` is `plain_key`.
    """

    def __init__(self, server: Servers, params: dict[str, Any]) -> None:
        options = params.get("OPTIONS") or {}
        if options.get("values") and not params.get("KEY_FUNCTION"):
            if params.get("VERSION", 1) != 1:
                raise ImproperlyConfigured("VERSION cannot be used with keys shared with PHP")
            params = {**params, "KEY_FUNCTION": plain_key}
        super().__init__(server, params)
        self._servers = server
        if options.get("values") and "serde" not in options:
            del self._options["serde"]

    @cached_property
    def _cache(self) -> "HashClient":
        try:
            return _shared_client(self._servers, self._options)
        except (TypeError, ValueError) as error:
            raise ImproperlyConfigured(f"in CACHES: {error}") from error

    @cached_property
    def _cluster(self) -> Cluster:  # type: ignore[override]
        return self._cache._cluster

    def close(self, **_signal: Any) -> None:
        """Django calls this after every request, but other threads share the connections."""

    def validate_key(self, key: str) -> None:
        stored_key = self._cluster.router.stored_key
        try:
            stored_key(key)
        except ValueError as error:
            # Django has its own words for most such keys.
            super().validate_key(key)
            raise InvalidCacheKey(str(error)) from None
