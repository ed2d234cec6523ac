"""Which key a scheme's program stores in memcached, and which part of it the ring is given."""

from .. import Ring
from ._servers import PHP_MEMCACHE_SCHEMES

_LONGEST_KEY = 250
_BLANKS_TO_UNDERSCORES = bytes.maketrans(bytes(range(0x21)), b"_" * 0x21)

# These run as pymemcache's hasher, which is never shown the prefix.
_BLIND_TO_PREFIX = ("pymemcache", "uhashring", "uhashring-ketama")


class KeyRules:
    def __init__(self, ring: Ring, key_prefix: bytes = b"") -> None:
        self._is_php_memcache = ring.scheme in PHP_MEMCACHE_SCHEMES
        self._prefix = key_prefix or str(ring.options.get("prefix", "")).encode()
        # A scheme with a `prefix` option hashes it, or not, by itself.
        is_left_out = "prefix" in ring.options or ring.scheme in _BLIND_TO_PREFIX
        self._hashed_from = len(self._prefix) if is_left_out else 0

    def stored(self, key: bytes) -> bytes:
        """The key as the server has it."""
        key = self._prefix + key
        if self._is_php_memcache:
            return key[:_LONGEST_KEY].translate(_BLANKS_TO_UNDERSCORES)
        return key

    def hashed(self, stored: bytes) -> bytes:
        return stored[self._hashed_from :]
