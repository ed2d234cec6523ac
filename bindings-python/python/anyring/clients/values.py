"""Values as PHP's extensions store them, for the clients' `values` argument."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

from .._anyring import Codec
from .._php_types import PhpCustom, PhpEnum, PhpObject, UnreadableValueError

__all__ = [
    "PhpCustom",
    "PhpEnum",
    "PhpMemcache",
    "PhpMemcached",
    "PhpObject",
    "PhpRedis",
    "PhpSessionData",
    "PhpValues",
    "UnreadableValueError",
]


class Fragment(bytes):
    """Bytes for `append` or `prepend`, which are sent as they are."""

    @classmethod
    def of(cls, value: object) -> "Fragment":
        if not isinstance(value, str | bytes):
            raise TypeError(f"only a str or bytes can be joined to a PHP string, not {value!r}")
        return cls(value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value)


@dataclass(frozen=True)
class PhpValues:
    """One extension's format. It is also a pymemcache serde.

    A setting that is left as None has the extension's default.
    """

    _: KW_ONLY
    text: bool = True
    """Whether PHP's strings are read as `str`, or as `bytes`."""
    max_size: int | None = None
    """The most bytes that a compressed value may expand to."""
    max_entries: int | None = None
    """The most entries that a value which is read may have, in all its arrays and objects."""

    name: ClassVar[str]
    _codec: ClassVar[Codec]

    def __post_init__(self) -> None:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        text = bool(given.pop("text"))
        options = [(name, str(value)) for name, value in given.items() if value is not None]
        object.__setattr__(self, "_codec", Codec(self.name, options, text))

    def serialize(self, key: object, value: object) -> tuple[bytes, int]:
        """The bytes and flags to store."""
        return (bytes(value), 0) if type(value) is Fragment else self._codec.encode(value)

    def deserialize(self, key: object, data: bytes, flags: int | None = 0) -> Any:
        """The value that was stored with these bytes and flags."""
        try:
            return self._codec.decode(data, flags or 0)
        except UnreadableValueError as error:
            with_flags = f", with flags {flags}," if flags else ""
            raise UnreadableValueError(
                f'cannot read {key!r}{with_flags} as values="{self.name}": {error}'
            ) from None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, kw_only=True)
class PhpMemcache(PhpValues):
    """The format of PHP's `Memcache` class, with no "d"."""

    compress_threshold: int | None = None
    """The size from which values are written compressed. 0 is never."""

    name = "php-memcache"


@dataclass(frozen=True, kw_only=True)
class PhpMemcached(PhpValues):
    """The format of PHP's `Memcached` class. It reads every serializer and compression."""

    compress_threshold: int | None = None
    """The size from which values are written compressed. 0 is never."""
    serializer: str | None = None
    """What to write arrays and objects with, as `memcached.serializer` names it."""

    name = "php-memcached"


@dataclass(frozen=True)
class PhpRedis(PhpValues):
    """The format of PHP's `Redis` class. Redis has no flags, so the settings must be PHP's."""

    serializer: str | None = None
    """`OPT_SERIALIZER`: none, php, igbinary, msgpack or json."""
    compression: str | None = None
    """`OPT_COMPRESSION`: none, lzf, zstd or lz4."""

    name = "phpredis"


@dataclass(frozen=True)
class PhpSessionData(PhpValues):
    """A session's variables, as PHP hands them to a framework's own handler."""

    serializer: str | None = None
    """`session.serialize_handler`: php, php_binary, php_serialize, igbinary or msgpack."""

    name = "session"


def php_values(values: str | PhpValues | None) -> PhpMemcache | PhpMemcached | None:
    """The format that a memcached client's `values` argument names."""
    if values is None or isinstance(values, PhpMemcache | PhpMemcached):
        return values
    for extension in (PhpMemcache, PhpMemcached):
        if values == extension.name:
            return extension()
    raise ValueError(
        f'`values` cannot be {values!r}: it takes "php-memcache" for PHP\'s Memcache class, '
        '"php-memcached" for its Memcached class, or None for the client\'s own format'
    )
