"""Stops a PHP value before a client that was given no `values` can misread or unpickle it.

PHP's flags overlap Python's: 1 marks a pickle, a php-memcached integer and a php-memcache array.
"""

import re

from ._errors import UnreadableValueError

_BYTES, _PICKLE, _INTEGER, _LONG, _COMPRESSED, _TEXT = 0, 1, 2, 4, 8, 16
_PYTHON_TYPES = (_BYTES, _PICKLE, _INTEGER, _LONG, _TEXT)
_DECIMAL = re.compile(rb"-?\d+ *")


def _refusal(key: object, flags: int) -> UnreadableValueError:
    return UnreadableValueError(
        f"cannot read {key!r}, with flags {flags}: no Python client wrote it. "
        'If PHP did, pass values="php-memcache" or values="php-memcached"'
    )


def require_python_value(key: object, data: bytes, flags: int) -> None:
    """For the format that python-memcached and pymemcache's pickle serde share."""
    if flags == _PICKLE:
        # Every pickle ends in this opcode. What PHP stores under flag 1 ends in a digit, ; or }.
        is_python = data.endswith(b".")
    elif flags in (_INTEGER, _LONG):
        is_python = bool(_DECIMAL.fullmatch(data))
    else:
        is_python = flags & ~_COMPRESSED in _PYTHON_TYPES
    if not is_python:
        raise _refusal(key, flags)


def require_uncompressed(key: object, data: bytes, flags: int) -> None:
    """For a client that returns the stored bytes, which are not the value if PHP compressed it."""
    by_php_memcache = flags & 0xFFFE == 2 and data.startswith(b"\x78\x9c")
    by_php_memcached = flags & 0x10 and flags & 0xE0
    if by_php_memcache or by_php_memcached:
        raise _refusal(key, flags)
