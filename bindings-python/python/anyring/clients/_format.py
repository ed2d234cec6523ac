"""How a memcached client's values become bytes, and bytes values."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._anyring import Codec
from .values import PhpMemcache, PhpMemcached, PhpValues


class Format(NamedTuple):
    """The native module reads these fields by position."""

    codec: Codec | None
    """It takes the place of the two functions, and needs no Python."""
    serialize: Callable[[Any, Any], tuple[bytes, int]] | None
    """From a key and a value to bytes and flags. None if each value is those already."""
    deserialize: Callable[[Any, bytes, int], Any]
    keeps_bytes: bool
    """Whether `bytes` are stored as they are, with no flags, and read back so."""
    needs_ascii: bool
    """Whether a key that is text must be ASCII."""
    refuse: Callable[[Any, Exception], Exception]
    """From a call's keys and the error of a bad argument to the error to raise."""


def codec_of(values: PhpValues | None) -> Codec | None:
    """None for a subclass too, whose own methods must be called."""
    return values._codec if values and type(values) in (PhpMemcache, PhpMemcached) else None


def encoded(text: str | bytes | None) -> bytes:
    return text.encode() if isinstance(text, str) else text or b""
