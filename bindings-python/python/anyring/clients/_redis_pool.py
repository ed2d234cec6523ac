"""What the blocking and the asyncio connections to one Redis share.

They are lent out, so that the stock client never sends a command again.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ._extras import needs_extra
from ._failures import GarbledReplyError
from ._redis_commands import Command
from ._router import Server, is_shortage

with needs_extra("redis"):
    import redis
    from redis import exceptions
    from redis._defaults import DEFAULT_SOCKET_TIMEOUT

_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")
# The server answered, though redis-py calls these errors of the connection.
_ANSWERS = (
    exceptions.AuthenticationError,
    exceptions.AuthorizationError,
    exceptions.BusyLoadingError,
    exceptions.MaxClientsReachedError,
)
_NETWORK_ERRORS = (
    redis.ConnectionError,
    redis.TimeoutError,
    exceptions.InvalidResponse,
    GarbledReplyError,
)
SIGNS_OF_LIFE = (redis.ResponseError, exceptions.InvalidResponse, *_ANSWERS)


class Unreleasing:
    """A pool for a pipeline whose connection belongs to a lease."""

    def __init__(self, pool: Any, release: Any) -> None:
        self._pool, self.release = pool, release

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)


class BaseLease:
    """One connection, on loan."""

    __slots__ = ("connection", "found", "pipeline", "server")

    def __init__(self, server: Any, connection: Any) -> None:
        self.server, self.connection = server, connection
        self.pipeline: Any = None
        self.found: set[bytes] | None = None

    @staticmethod
    def keep(_connection: Any) -> Any:
        """Stands in for the pool's `release`."""

    def execute(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        client = self.server.client
        return client._send_command_parse_response(self.connection, args[0], *args, **options)

    def start_pipeline(self, transaction: bool) -> Any:
        """The lease lasts for as long as the pipeline watches keys."""
        self.pipeline = self.server.client.pipeline(transaction)
        self.pipeline.connection_pool = Unreleasing(self.pipeline.connection_pool, self.keep)
        self.pipeline.connection = self.connection
        return self.pipeline

    def with_checks(self, commands: list[Command], keys: Sequence[bytes]) -> list[Command]:
        """No reply tells a missing key from an empty value. If the router must know, this asks."""
        checks = [] if self.found is None else [Command(("EXISTS", key), {}) for key in keys]
        return checks + commands + checks

    def without_checks(self, replies: list[Any], keys: Sequence[bytes]) -> list[Any]:
        if self.found is None:
            return replies
        counts = zip(keys, replies[: len(keys)], replies[-len(keys) :], strict=True)
        self.found.update(key for key, before, after in counts if before and after)
        return replies[len(keys) : -len(keys)]

    def give_back(self) -> Any:
        """The connection, unless it is still watching keys or was given back before."""
        if self.pipeline is not None and self.pipeline.watching:
            return None
        connection, self.connection = self.connection, None
        return connection

    def is_out_of_step(self, error: BaseException) -> bool:
        """Only after an error reply is it certain that no other reply is on its way."""
        is_reply = isinstance(error, redis.ResponseError | redis.WatchError)
        return self.connection is not None and not is_reply

    @contextmanager
    def blocking(self, seconds: float) -> Iterator[None]:
        """Waits so much longer for a reply. The user's own timeout still ends an endless wait."""
        connection = self.connection
        if not seconds or (math.isinf(seconds) and self.server.has_own_timeout):
            yield
            return
        usual = connection.socket_timeout
        self.set_timeout(connection, None if math.isinf(seconds) else usual + seconds)
        try:
            yield
        finally:
            self.set_timeout(connection, usual)

    @staticmethod
    def set_timeout(connection: Any, seconds: float | None) -> None:
        connection.socket_timeout = seconds


def as_text(replies: Sequence[Any]) -> list[bytes]:
    """An exchange's replies, as the router takes them. It raises the first error among them."""
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return [
        each if isinstance(each, bytes) else b"" if each is None else b"%a" % each
        for each in replies
    ]


class BaseRedisServer(Server):
    def adopt(self, client: Any, is_timed: bool, timeout: float, probe_timeout: float) -> None:
        """With `is_timed`, the client's timeout is the user's own, even if it is the stock one."""
        self.client: Any = client
        self._pool: Any = client.connection_pool
        settings = self._pool.connection_kwargs
        unset = (None,) if is_timed else (None, DEFAULT_SOCKET_TIMEOUT)
        self.has_own_timeout = settings.get("socket_timeout") not in unset
        missing = [name for name in _TIMEOUTS if settings.get(name) in unset]
        if self.has_own_timeout:
            timeout = probe_timeout = settings["socket_timeout"]
        self._probe_timeouts = dict.fromkeys(missing, probe_timeout)
        settings.update(dict.fromkeys(missing, timeout))

    def is_network_error(self, error: Exception) -> bool:
        is_local = is_shortage(error.__context__) or isinstance(error, _ANSWERS)
        return isinstance(error, _NETWORK_ERRORS) and not is_local

    def _new_probe(self) -> Any:
        """A connection outside the pool, which may have none to spare."""
        return self._pool.connection_class(**(self._pool.connection_kwargs | self._probe_timeouts))


def was_cut(error: Exception) -> bool:
    """A full server sends its refusal and hangs up, which may break the handshake unread."""
    return isinstance(error.__context__, BrokenPipeError | ConnectionResetError)
