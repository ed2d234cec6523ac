"""Decompression that stops at a size limit."""

import zlib

from ._errors import UnreadableValueError
from ._extras import needs_extra

MAX_SIZE = 64 << 20


def check_size(size: int, max_size: int) -> None:
    if size > max_size:
        raise UnreadableValueError(f"the value expands past max_size, {max_size} bytes")


def inflate(data: bytes, max_size: int = MAX_SIZE) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(data, max_size + 1)
    except zlib.error as error:
        raise UnreadableValueError(f"the value is not valid zlib data: {error}") from None
    check_size(len(plain), max_size)
    if not inflater.eof or inflater.unused_data:
        raise UnreadableValueError("the value's zlib data is cut short, or was appended to")
    return plain


def expand_fastlz(data: bytes, size: int) -> bytes:
    """The library writes no more than `size` bytes, and fails unless it fills them."""
    try:
        with needs_extra("php"):
            import fastlz
    except ImportError as error:
        error.msg += ", or set memcached.compression_type=zlib in PHP"
        raise
    try:
        plain: bytes = fastlz.decompress(data, size)
    except fastlz.FastlzError:
        raise UnreadableValueError("the value is not valid FastLZ data") from None
    return plain
