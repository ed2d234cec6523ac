"""Values as python-memcached stores them, under its arguments."""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import Any

from ._foreign import require_python_value
from .values import PhpValues

_PICKLE, _INTEGER, _LONG, _COMPRESSED, _TEXT = 1, 2, 4, 8, 16


def serialized(
    client: Any, values: PhpValues | None, value: object, min_compress_len: int
) -> tuple[bytes, int] | None:
    """The bytes and flags to store, or None if they are more than the client allows."""
    if values:
        if min_compress_len:
            values = replace(values, compress_threshold=min_compress_len + 1)  # type: ignore[call-arg]
        data, flags = values.serialize(None, value)
    else:
        data, flags = _plain(client, value)
        if flags != _INTEGER and 0 < min_compress_len < len(data):
            packed = client.compressor(data)
            data, flags = (
                (packed, flags | _COMPRESSED) if len(packed) < len(data) else (data, flags)
            )
    return None if 0 < client.server_max_value_length < len(data) else (data, flags)


def _plain(client: Any, value: object) -> tuple[bytes, int]:
    # A subclass is pickled, so that it comes back as itself.
    if type(value) is bytes:
        return value, 0
    if type(value) is str:
        return value.encode(), _TEXT
    if type(value) is int:
        return b"%d" % value, _INTEGER
    file = BytesIO()
    pickler = _pickler(client.pickler, file, client.pickleProtocol)
    if client.persistent_id:
        pickler.persistent_id = client.persistent_id
    pickler.dump(value)
    return file.getvalue(), _PICKLE


def _pickler(kind: Callable[..., Any], file: BytesIO, protocol: int) -> Any:
    try:
        return kind(file, protocol=protocol)
    except TypeError:
        return kind(file, protocol)


def deserialized(client: Any, key: object, data: bytes, flags: int) -> Any:
    require_python_value(key, data, flags)
    if flags & _COMPRESSED:
        data, flags = client.decompressor(data), flags & ~_COMPRESSED
    if not flags:
        return data
    if flags & _TEXT:
        return data.decode()
    if flags & (_INTEGER | _LONG):
        return int(data)
    if not flags & _PICKLE:
        raise ValueError(f"cannot read {key!r}: python-memcached has no flags {flags:#x}")
    try:
        unpickler = client.unpickler(BytesIO(data))
        if client.persistent_load:
            unpickler.persistent_load = client.persistent_load
        return unpickler.load()
    except Exception as error:
        # As under the stock client, an object whose class has gone reads as None.
        client.debuglog(f"cannot unpickle {key!r}: {error}")
        return None
