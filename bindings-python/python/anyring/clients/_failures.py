"""The errors of a call that did not reach its server, or lost its reply."""

import errno
import os
from functools import cache
from typing import Any, NamedTuple


class _Marked(Exception):
    def __reduce__(self) -> tuple[Any, ...]:
        # A class that was made at run time cannot be pickled by name.
        return _build, (type(self).__bases__, str(self))


class ServerUnavailableError(_Marked):
    """A call could not be done on its server. It is also of the class of its cause."""

    __module__ = "anyring.clients"


class OutcomeUnknownError(_Marked):
    """A command that must run once may have run. It is also of the class of its cause."""

    __module__ = "anyring.clients"


class GarbledReplyError(ConnectionError):
    """The reply is one that no server would send, so the connection is of no more use."""


class Cause(NamedTuple):
    """What is kept of an error. The error itself would keep its callers' frames alive."""

    kind: type[Exception]
    text: str
    errno: int | None

    @classmethod
    def of(cls, error: Exception) -> "Cause":
        text = str(error) or type(error).__name__
        # asyncio words every failure to connect alike, and redis-py wraps it.
        number = getattr(error, "errno", None) or getattr(error.__context__, "errno", None)
        if number and number in errno.errorcode and os.strerror(number) not in text:
            text = f"{os.strerror(number)}: {text}"
        return cls(type(error), text, number)


def marked(
    mark: type[_Marked], stock: type[Exception], message: str, cause: Cause | None
) -> Exception:
    """An error that handlers of the cause, and of the stock client's errors, catch too."""
    if cause is None:
        return _build((stock, mark), message)
    kinds = (cause.kind,) if issubclass(cause.kind, stock) else (cause.kind, stock)
    if issubclass(stock, cause.kind):
        kinds = (stock,)
    error = _build((*kinds, mark), f"{message} ({cause.text})")
    if isinstance(error, OSError):
        error.errno = cause.errno
    return error


def _build(kinds: tuple[Any, ...], message: str) -> Exception:
    return _joined(kinds)(message)


@cache
def _joined(kinds: tuple[type[Exception], ...]) -> type[Exception]:
    members = {"__module__": "anyring.clients", "__reduce__": _Marked.__reduce__}
    return type(kinds[-1].__name__, kinds, members)
