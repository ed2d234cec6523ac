"""The errors of a call that did not reach its server, or lost its reply."""

import errno
import os
import socket
from functools import cache
from typing import Any, NamedTuple

from .._anyring import engine as native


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
    return _caused(mark, stock, f"{message} ({cause.text})", cause.kind, cause.errno)


class Failure(NamedTuple):
    """The result of a key that the engine has no answer for, as anyring_fault describes it."""

    reason: int
    message: str
    cause: int
    code: int
    own_error: Exception | None = None
    """What the user's serde raised."""

    @property
    def is_refusal(self) -> bool:
        """Whether the server answered with an error."""
        return (self.reason, self.cause) == (native.REASON_REFUSED, native.CAUSE_REFUSAL)

    def error(self, stock: type[Exception]) -> Exception:
        if self.own_error:
            return self.own_error
        mark = (
            OutcomeUnknownError if self.reason == native.REASON_UNKNOWN else ServerUnavailableError
        )
        if self.cause == native.CAUSE_NONE:
            return _build((stock, mark), self.message)
        kind: type[Exception] = _CAUSES.get(self.cause, GarbledReplyError)
        if self.code:
            kind = _classes[~self.code] if self.code < 0 else type(OSError(self.code, ""))
        return _caused(mark, stock, self.message, kind, self.code if self.code > 0 else None)


_CAUSES: dict[int, type[Exception]] = {
    native.CAUSE_TIMEOUT: TimeoutError,
    native.CAUSE_CLOSED: ConnectionResetError,
    # Only the resolver's errors have no number.
    native.CAUSE_SYSTEM: socket.gaierror,
}
_classes: list[type[Exception]] = []


def described(error: Exception) -> tuple[int, str]:
    """A socket's error as the engine takes it: a code from which `Failure` finds its class."""
    # The numbers in the errors of TLS and of the resolver are not the system's.
    if isinstance(error, OSError) and error.errno and type(error).__module__ == "builtins":
        return error.errno, os.strerror(error.errno)
    if type(error) not in _classes:
        _classes.append(type(error))
    return ~_classes.index(type(error)), str(error) or type(error).__name__


def _caused(
    mark: type[_Marked],
    stock: type[Exception],
    message: str,
    kind: type[Exception],
    number: int | None,
) -> Exception:
    kinds = (kind,) if issubclass(kind, stock) else (kind, stock)
    error = _build((stock, mark) if issubclass(stock, kind) else (*kinds, mark), message)
    if isinstance(error, OSError):
        error.errno = number
    return error


def _build(kinds: tuple[Any, ...], message: str) -> Exception:
    return _joined(kinds)(message)


@cache
def _joined(kinds: tuple[type[Exception], ...]) -> type[Exception]:
    members = {
        "__module__": "anyring.clients",
        "__reduce__": _Marked.__reduce__,
        # ssl's errors would show the message in a tuple.
        "__str__": Exception.__str__,
    }
    return type(kinds[-1].__name__, kinds, members)
