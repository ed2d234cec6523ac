"""What redis-py's errors say of a server."""

import errno

import redis
from redis import exceptions

from ..._anyring import dispatch
from .._failures import GarbledReplyError

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_NETWORK_ERRORS = (
    redis.ConnectionError,
    redis.TimeoutError,
    exceptions.InvalidResponse,
    GarbledReplyError,
)


class CrossNodeError(redis.RedisError):
    """A command or transaction needs more than one node, or has no key to choose one by."""

    __module__ = "anyring.clients.redis"


def outcome_of(error: BaseException, is_sent: bool) -> int:
    is_shortage = getattr(error.__context__, "errno", None) in _SHORTAGES
    if is_shortage or _is_refusal(error) or not isinstance(error, _NETWORK_ERRORS):
        return dispatch.REFUSED
    return dispatch.LOST if is_sent else dispatch.UNSENT


def is_sign_of_life(error: BaseException) -> bool:
    """Whether a probe that got this error was answered."""
    return isinstance(error, redis.ResponseError | exceptions.InvalidResponse) or _is_refusal(error)


def was_cut(error: BaseException) -> bool:
    """A full server sends its refusal and hangs up, which may break the handshake unread."""
    return isinstance(error.__context__, BrokenPipeError | ConnectionResetError)


def _is_refusal(error: BaseException) -> bool:
    """The server answered, though redis-py calls these errors of the connection."""
    is_login = isinstance(error, exceptions.AuthenticationError | exceptions.AuthorizationError)
    return is_login or str(error).startswith("max number of clients")
