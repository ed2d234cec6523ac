"""Stops a PHP value before a client that was given no `values` can misread or unpickle it."""

from .._anyring import value_obstacle
from .._php_types import UnreadableValueError


def _refusal(key: object, flags: int, obstacle: str) -> UnreadableValueError:
    return UnreadableValueError(
        f"cannot read {key!r}, with flags {flags}: {obstacle}. "
        'If PHP wrote it, pass values="php-memcache" or values="php-memcached"'
    )


def require_python_value(key: object, data: bytes, flags: int) -> None:
    """For the format that python-memcached and pymemcache's pickle serde share."""
    if obstacle := value_obstacle(data, flags, True):
        raise _refusal(key, flags, obstacle)


def require_uncompressed(key: object, data: bytes, flags: int) -> None:
    """For a client that returns the stored bytes, which are not the value if PHP compressed it."""
    if obstacle := value_obstacle(data, flags, False):
        raise _refusal(key, flags, obstacle)
