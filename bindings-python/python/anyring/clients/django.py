"""A Django cache backend that places keys by a named scheme, and can share them with PHP."""

from functools import cache, cached_property
from typing import Any

from .. import Ring
from ._extras import needs_extra
from ._pool import Pool
from ._servers import PHP_MEMCACHE_SCHEMES, Servers

with needs_extra("django"):
    from django.core.cache.backends.memcached import PyMemcacheCache
    from django.core.exceptions import ImproperlyConfigured

from .pymemcache import HashClient


@cache
def _shared_pool(ring: Ring, _failover: bool) -> Pool:
    """Django makes a backend for each thread and async context. All must hear of a death."""
    return Pool(ring)


def plain_key(key: object, key_prefix: str, version: int) -> str:
    """A KEY_FUNCTION for keys that other programs use too: the prefix and the key, and no more."""
    if version != 1:
        raise ValueError(f"a key that is shared with PHP cannot have the version {version}")
    return f"{key_prefix}{key}"


class MemcachedCache(PyMemcacheCache):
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
    def _cache(self) -> HashClient:
        try:
            client = HashClient(self._servers, **self._options)
        except (TypeError, ValueError) as error:
            raise ImproperlyConfigured(f"in CACHES: {error}") from error
        client.hasher = _shared_pool(client.ring, client._failover)
        return client

    def validate_key(self, key: str) -> None:
        # That extension takes any key, and so does the client.
        if self._cache.ring.scheme not in PHP_MEMCACHE_SCHEMES:
            super().validate_key(key)
