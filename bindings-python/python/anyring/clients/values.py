"""Values as PHP's two extensions store them, for the clients' `values` argument."""

import json
import re
import zlib
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Any, ClassVar

from . import _php_serialize
from ._compression import MAX_SIZE, check_size, expand_fastlz, inflate
from ._errors import UnreadableValueError
from ._php_serialize import LOSSLESS, php_integer, php_string

__all__ = ["PhpMemcache", "PhpMemcached", "PhpValues", "UnreadableValueError"]

# Both extensions leave the flags above these to the application.
_EXTENSION_FLAGS = 0xFFFF
# memcached pads a number with spaces when `decr` shortens it.
INTEGER = re.compile(rb"-?\d{1,20} *")


class _Kind(Enum):
    STRING = auto()
    INTEGER = auto()
    FLOAT = auto()
    BOOLEAN = auto()
    SERIALIZED = auto()
    JSON = auto()


class Fragment(bytes):
    """Bytes for `append` or `prepend`, which must never be compressed."""

    @classmethod
    def of(cls, value: object) -> "Fragment":
        if not isinstance(value, str | bytes):
            raise TypeError(f"only a str or bytes can be joined to a PHP string, not {value!r}")
        return cls(php_string(value))


@dataclass(frozen=True)
class PhpValues(ABC):
    """One extension's format. It is also a pymemcache serde."""

    _: KW_ONLY
    text: bool = True
    """Whether PHP's strings are read as `str`, or as `bytes`."""
    max_size: int = MAX_SIZE
    """The most bytes that a compressed value may expand to."""
    compress_threshold: int = 0
    """The size from which values are written compressed. 0 is never."""

    name: ClassVar[str]
    _flags: ClassVar[dict[_Kind, int]]
    _false: ClassVar[bytes]

    def __post_init__(self) -> None:
        for name in ("max_size", "compress_threshold"):
            size = getattr(self, name)
            if not isinstance(size, int) or not 0 <= size < 1 << 31:
                raise ValueError(f"{name} must be a number of bytes below 2 GiB, not {size!r}")

    def serialize(self, key: object, value: object) -> tuple[bytes, int]:
        """The bytes and flags to store."""
        kind, data = self._encode(value)
        flags = self._flags[kind]
        may_compress = kind in (_Kind.STRING, _Kind.SERIALIZED) and not isinstance(value, Fragment)
        if may_compress and 0 < self.compress_threshold <= len(data) <= self.max_size:
            packed, packed_flags = self._compress(data)
            if len(packed) < len(data):
                return packed, flags | packed_flags
        return data, flags

    def deserialize(self, key: object, data: bytes, flags: int) -> Any:
        """The value that was stored with these bytes and flags."""
        try:
            data, type_flags = self._expand(data, flags & _EXTENSION_FLAGS)
            return self._decode(self._kind(type_flags), data)
        except (ValueError, RecursionError) as error:
            raise UnreadableValueError(
                f'cannot read {key!r}, with flags {flags}, as values="{self.name}": {error}'
            ) from None

    def _encode(self, value: object) -> tuple[_Kind, bytes]:
        match value:
            case str() | bytes() | bytearray() | memoryview():
                return _Kind.STRING, php_string(value)
            case bool():
                return _Kind.BOOLEAN, b"1" if value else self._false
            case int():
                return _Kind.INTEGER, b"%d" % php_integer(value)
            case float():
                # JSON's Infinity and NaN are the spellings that both extensions read.
                return _Kind.FLOAT, json.dumps(value).encode()
        return _Kind.SERIALIZED, _php_serialize.dumps(value)

    def _decode(self, kind: _Kind, data: bytes) -> Any:
        match kind:
            case _Kind.STRING:
                return data.decode("utf-8", LOSSLESS) if self.text else data
            case _Kind.INTEGER if INTEGER.fullmatch(data):
                return int(data)
            case _Kind.FLOAT:
                return float(data)
            case _Kind.BOOLEAN if data in (b"1", b"0", b""):
                return data == b"1"
            case _Kind.SERIALIZED:
                return _php_serialize.loads(data, text=self.text)
            case _Kind.JSON:
                return json.loads(data)
        raise UnreadableValueError(f"the value is not the {kind.name.lower()} that its flags say")

    def _kind(self, type_flags: int) -> _Kind:
        for kind, flags in self._flags.items():
            if flags == type_flags:
                return kind
        raise UnreadableValueError("that extension sets no such flags, so another client wrote it")

    @abstractmethod
    def _compress(self, data: bytes) -> tuple[bytes, int]:
        """The compressed bytes, and the flags that say so."""

    @abstractmethod
    def _expand(self, data: bytes, flags: int) -> tuple[bytes, int]:
        """The plain bytes, and the flags without those for compression."""


@dataclass(frozen=True, kw_only=True)
class PhpMemcache(PhpValues):
    """The format of PHP's `Memcache` class, with no "d"."""

    compress_threshold: int = 20_000

    name = "php-memcache"
    _flags: ClassVar = {
        _Kind.STRING: 0,
        _Kind.SERIALIZED: 1,
        _Kind.BOOLEAN: 0x100,
        _Kind.INTEGER: 0x300,
        _Kind.FLOAT: 0x700,
    }
    _false = b"0"
    _ZLIB = 2

    def _compress(self, data: bytes) -> tuple[bytes, int]:
        return zlib.compress(data), self._ZLIB

    def _expand(self, data: bytes, flags: int) -> tuple[bytes, int]:
        return inflate(data, self.max_size) if flags & self._ZLIB else data, flags & ~self._ZLIB


@dataclass(frozen=True, kw_only=True)
class PhpMemcached(PhpValues):
    """The format of PHP's `Memcached` class. It writes zlib, which PHP reads under any setting."""

    compress_threshold: int = 2_000

    name = "php-memcached"
    _flags: ClassVar = {
        _Kind.STRING: 0,
        _Kind.INTEGER: 1,
        _Kind.FLOAT: 2,
        _Kind.BOOLEAN: 3,
        _Kind.SERIALIZED: 4,
        _Kind.JSON: 6,
    }
    _false = b""
    _TYPE_FLAGS = 0xF
    _COMPRESSED, _ZLIB, _FASTLZ = 0x10, 0x30, 0x50
    _OTHER_SERIALIZERS: ClassVar = {5: "igbinary", 7: "msgpack"}

    def _compress(self, data: bytes) -> tuple[bytes, int]:
        return len(data).to_bytes(4, "little") + zlib.compress(data), self._ZLIB

    def _expand(self, data: bytes, flags: int) -> tuple[bytes, int]:
        compression = flags & ~self._TYPE_FLAGS
        # With no method beside it, that flag is a Python client's mark for text.
        if not compression & self._COMPRESSED or compression == self._COMPRESSED:
            return data, flags
        if compression not in (self._ZLIB, self._FASTLZ):
            raise UnreadableValueError(
                "it is compressed with zstd or a newer method: "
                "set memcached.compression_type to zlib or fastlz in PHP"
            )
        size, packed = int.from_bytes(data[:4], "little"), data[4:]
        check_size(size, self.max_size)
        if compression == self._ZLIB:
            plain = inflate(packed, self.max_size)
        else:
            plain = expand_fastlz(packed, size)
        if not plain or len(plain) != size:
            raise UnreadableValueError("the compressed value is not of the size that it states")
        return plain, flags & self._TYPE_FLAGS

    def _kind(self, type_flags: int) -> _Kind:
        if serializer := self._OTHER_SERIALIZERS.get(type_flags):
            raise UnreadableValueError(
                f"it is serialized with {serializer}: "
                "set memcached.serializer=php, or Memcached::OPT_SERIALIZER, in PHP"
            )
        return super()._kind(type_flags)


def php_values(values: str | PhpValues | None) -> PhpValues | None:
    """The format that a client's `values` argument names."""
    if values is None or isinstance(values, PhpValues):
        return values
    for extension in (PhpMemcache, PhpMemcached):
        if values == extension.name:
            return extension()
    raise ValueError(
        f'`values` cannot be {values!r}: it takes "php-memcache" for PHP\'s Memcache class, '
        '"php-memcached" for its Memcached class, or None for the client\'s own format'
    )
