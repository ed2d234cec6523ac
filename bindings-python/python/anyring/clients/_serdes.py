"""pymemcache's serdes and error classes, as the engine takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._anyring import engine as native
from ._extras import needs_extra
from ._failures import Failure
from ._foreign import require_python_value, require_uncompressed
from ._format import Format, codec_of
from .values import PhpValues

with needs_extra("pymemcache"):
    from pymemcache import exceptions
    from pymemcache import serde as serdes

_REFUSALS = {
    "ERROR": exceptions.MemcacheUnknownCommandError,
    "CLIENT_ERROR": exceptions.MemcacheClientError,
    "SERVER_ERROR": exceptions.MemcacheServerError,
}


@dataclass(frozen=True)
class _CheckedSerde:
    serde: Any
    check: Callable[[object, bytes, int], None]

    def serialize(self, key: bytes, value: object) -> Any:
        return self.serde.serialize(key, value)

    def deserialize(self, key: object, data: bytes, flags: int) -> Any:
        # No program marks anything but plain bytes with 0.
        if flags:
            self.check(key, data, flags)
        return self.serde.deserialize(key, data, flags)


def one_serde(values: PhpValues | None, arguments: dict[str, Any]) -> Any:
    """The serde that the arguments come to."""
    given = {name: arguments[name] for name in ("serde", "serializer", "deserializer")}
    if values:
        if clash := next((name for name, value in given.items() if value), None):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        return values
    own, serializer, deserializer = given.values()
    serde = own or serdes.LegacyWrappingSerde(serializer, deserializer)
    unpickles = isinstance(own, serdes.PickleSerde | serdes.CompressedSerde)
    if unpickles or serde.deserialize is serdes.python_memcache_deserializer:
        return _CheckedSerde(serde, require_python_value)
    return serde if own or deserializer else _CheckedSerde(serde, require_uncompressed)


def format_of(
    serde: Any, arguments: dict[str, Any], stored_key: Callable[[str | bytes], bytes]
) -> Format:
    """`arguments` are those that the user gave, from which `serde` was made."""
    is_plain = not any(arguments[name] for name in ("serde", "serializer", "deserializer"))
    is_pickle = type(arguments["serde"]) is serdes.PickleSerde
    encoding = arguments["encoding"]

    def serialize(key: str | bytes, value: object) -> tuple[bytes, int]:
        # pymemcache shows a serde the stored key. Its own serdes do not look at it.
        shown = key if is_plain or is_pickle else stored_key(key)
        data, flags = serde.serialize(shown, value)
        try:
            return data if isinstance(data, bytes) else str(data).encode(encoding), flags
        except UnicodeEncodeError as error:
            message = f"Data values must be binary-safe: {error}"
            raise exceptions.MemcacheIllegalInputError(message) from None

    is_php = isinstance(serde, PhpValues)
    return Format(
        codec=codec_of(serde) if is_php else None,
        serialize=serialize,
        deserialize=serde.deserialize,
        keeps_bytes=is_pickle or (is_plain and not is_php),
        needs_ascii=not arguments["allow_unicode_keys"],
        refuse=lambda _, error: exceptions.MemcacheIllegalInputError(str(error)),
    )


def token_of(cas: object) -> int:
    digits = str(cas) if isinstance(cas, int) else cas
    if isinstance(digits, str | bytes) and digits.isascii() and digits.isdigit():
        return int(digits)
    raise exceptions.MemcacheIllegalInputError(f"cas must be a token's digits, not {cas!r}")


def error_of(failure: Failure) -> Exception:
    """What pymemcache raises for it, with our own marks if it is a failure on the way."""
    if not failure.is_refusal:
        is_closed = failure.cause == native.CAUSE_CLOSED
        return failure.error(
            exceptions.MemcacheUnexpectedCloseError if is_closed else exceptions.MemcacheError
        )
    first, _, words = failure.message.partition(" ")
    kind = _REFUSALS.get(first)
    error: Exception = (
        kind((words or first).encode()) if kind else exceptions.MemcacheServerError(failure.message)
    )
    return error
