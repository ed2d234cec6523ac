"""A Django cache backend that places keys by a named scheme, and can share them with PHP."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ._cluster import Cluster, Clustered
from ._extras import needs_extra
from ._servers import Servers

with needs_extra("django"):
    from django.core.cache.backends.base import DEFAULT_TIMEOUT, InvalidCacheKey, default_key_func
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

    def get_many(self, keys: Iterable[Any], version: int | None = None) -> dict[Any, Any]:
        given = self._by_made_key(keys, version)
        found = self._checking(given, self._cache.get_many)
        return dict(zip(map(given.get, found), found.values(), strict=True))

    def set_many(
        self, data: Mapping[Any, Any], timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> list[Any]:
        given = self._by_made_key(data, version)
        values = {made: data[key] for made, key in given.items()}
        store = partial(self._cache.set_many, expire=self.get_backend_timeout(timeout))
        return [given[made] for made in self._checking(values, store)]

    def delete_many(self, keys: Iterable[Any], version: int | None = None) -> None:
        self._checking(self._by_made_key(keys, version), self._cache.delete_many)

    def _by_made_key(self, keys: Iterable[Any], version: int | None) -> dict[str, Any]:
        """Django makes three calls for each key, which cost more than reading it does."""
        keys = list(keys)
        is_stock = type(self) is MemcachedCache and self.key_func in (default_key_func, plain_key)
        if is_stock and {*map(type, keys)} == {str}:
            start = self.make_key("", version)
            return {start + key: key for key in keys}
        return {self.make_and_validate_key(key, version): key for key in keys}

    def _checking(self, keys: dict[str, Any], call: Callable[[dict[str, Any]], Any]) -> Any:
        """The client checks every key before it sends any, but its error is not Django's."""
        try:
            return call(keys)
        except Exception:
            for key in keys:
                self.validate_key(key)
            raise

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
