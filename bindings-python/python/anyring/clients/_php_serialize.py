"""PHP's `serialize()` format, through phpserialize, for the values that both languages have."""

import io
import math
from collections.abc import Mapping
from typing import Any

from ._errors import UnreadableValueError
from ._extras import needs_extra

# Under this error handler every PHP string, binary ones too, becomes a str and comes back whole.
LOSSLESS = "surrogateescape"

_ONLY_IN_PHP = {
    b"O": "an object",
    b"C": "an object",
    b"E": "an enum",
    b"R": "a reference",
    b"r": "a reference",
}


class _PhpFloat(float):
    """phpserialize prints floats as Python does, and PHP rejects `inf` and `nan`."""

    def __str__(self) -> str:
        return repr(float(self)) if math.isfinite(self) else repr(float(self)).upper()


def php_integer(number: int) -> int:
    if not -(1 << 63) <= number < 1 << 63:
        raise ValueError("PHP's integers have 64 bits, and this one needs more")
    return int(number)


def php_string(text: str | bytes | bytearray | memoryview) -> bytes:
    return text.encode("utf-8", LOSSLESS) if isinstance(text, str) else bytes(text)


def _array_key(key: object) -> bytes:
    """PHP itself turns a key such as "7" into 7."""
    if isinstance(key, str | bytes):
        return php_string(key)
    if isinstance(key, int) and not isinstance(key, bool):
        return b"%d" % php_integer(key)
    raise TypeError(f"a PHP array's key must be an int or a str, not {key!r}")


def _checked(value: object) -> object:
    """The value in plain types, refusing all that PHP would read as something else."""
    match value:
        case None | bool():
            return value
        case int():
            return php_integer(value)
        case float():
            return _PhpFloat(value)
        case str() | bytes() | bytearray() | memoryview():
            return php_string(value)
        case list() | tuple():
            return [_checked(item) for item in value]
        case Mapping():
            if len(set(map(_array_key, value))) < len(value):
                raise ValueError('two keys of a dict, such as 7 and "7", are one key to PHP')
            return {_checked(key): _checked(item) for key, item in value.items()}
    raise TypeError(f"PHP has no value like a {type(value).__name__}: convert it before storing")


def dumps(value: object) -> bytes:
    with needs_extra("php"):
        import phpserialize
    data: bytes = phpserialize.dumps(_checked(value))
    return data


def _array(pairs: list[tuple[Any, Any]]) -> list[Any] | dict[Any, Any]:
    is_list = all(key == index for index, (key, _) in enumerate(pairs))
    return [item for _, item in pairs] if is_list else dict(pairs)


def loads(data: bytes, *, text: bool) -> Any:
    with needs_extra("php"):
        import phpserialize
    stream = io.BytesIO(data)
    try:
        value = phpserialize.load(stream, errors=LOSSLESS, decode_strings=text, array_hook=_array)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        # The library stops right after the letter of a type that it cannot build.
        stop = data[stream.tell() - 1 :]
        if stop[1:2] == b":" and (kind := _ONLY_IN_PHP.get(stop[:1])):
            raise UnreadableValueError(
                f"the value holds {kind} from PHP's serialize() ({stop[:60]!r}): "
                "have PHP store plain arrays"
            ) from None
        raise UnreadableValueError(f"the value is not from PHP's serialize(): {error}") from None
    if stream.read(1):
        raise UnreadableValueError("the value has bytes after what PHP's serialize() wrote")
    return value
