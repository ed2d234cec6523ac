"""Connections to one Redis, lent out so that the stock client never sends a command again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ._extras import needs_extra
from ._router import Server, is_shortage

with needs_extra("redis"):
    import redis
    from redis import exceptions
    from redis._defaults import DEFAULT_SOCKET_TIMEOUT
    from redis.backoff import NoBackoff
    from redis.retry import Retry

_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")
# The server answered, though redis-py calls these errors of the connection.
_ANSWERS = (
    exceptions.AuthenticationError,
    exceptions.AuthorizationError,
    exceptions.BusyLoadingError,
    exceptions.MaxClientsReachedError,
)
_NETWORK_ERRORS = (redis.ConnectionError, redis.TimeoutError, exceptions.InvalidResponse)


class _Unreleasing:
    """A pool for a pipeline whose connection belongs to a lease."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)

    def release(self, _connection: Any) -> None:
        pass


class Lease:
    """One connection, on loan."""

    __slots__ = ("connection", "pipeline", "server")

    def __init__(self, server: "RedisServer", connection: Any) -> None:
        self.server, self.connection = server, connection
        self.pipeline: Any = None

    def end(self) -> None:
        if self.pipeline is not None:
            self.pipeline.reset()
        self.server.release(self)

    def execute(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        client = self.server.client
        return client._send_command_parse_response(self.connection, args[0], *args, **options)

    def start_pipeline(self, transaction: bool) -> Any:
        """The lease lasts for as long as the pipeline watches keys."""
        self.pipeline = self.server.client.pipeline(transaction)
        self.pipeline.connection_pool = _Unreleasing(self.pipeline.connection_pool)
        self.pipeline.connection = self.connection
        return self.pipeline

    @contextmanager
    def blocking(self, seconds: float) -> Iterator[None]:
        """Waits so much longer for a reply. The user's own timeout still ends an endless wait."""
        connection = self.connection
        if not seconds or (math.isinf(seconds) and self.server.has_own_timeout):
            yield
            return
        limit = connection.socket_timeout + seconds
        connection.update_current_socket_timeout(None if math.isinf(limit) else limit)
        try:
            yield
        finally:
            connection.update_current_socket_timeout(connection.socket_timeout)


class RedisServer(Server):
    def __init__(
        self, client: redis.Redis, is_timed: bool, timeout: float, probe_timeout: float
    ) -> None:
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
        client.set_retry(Retry(NoBackoff(), 0))

    def acquire(self) -> Lease:
        return Lease(self, self._pool.get_connection())

    def release(self, connection: Lease) -> None:
        if connection.pipeline is not None and connection.pipeline.watching:
            return
        returned, connection.connection = connection.connection, None
        if returned:
            self._pool.release(returned)

    def discard(self, connection: Lease, error: BaseException) -> None:
        # Only after an error reply is it certain that no other reply is on its way.
        is_in_step = isinstance(error, redis.ResponseError | redis.WatchError)
        if connection.connection and not is_in_step:
            connection.connection.disconnect()
        self.release(connection)
        if isinstance(error, Exception) and self.is_network_error(error):
            self._pool.disconnect(inuse_connections=False)

    def is_network_error(self, error: Exception) -> bool:
        is_local = is_shortage(error.__context__) or isinstance(error, _ANSWERS)
        return isinstance(error, _NETWORK_ERRORS) and not is_local

    def probe(self) -> None:
        # Outside the pool, which may have no connection to spare.
        probe = self._pool.connection_class(**(self._pool.connection_kwargs | self._probe_timeouts))
        try:
            # Only this call asks a Sentinel for the address.
            probe.connect()
            probe.send_command("PING")
            probe.read_response()
        except (redis.ResponseError, exceptions.InvalidResponse, *_ANSWERS):
            pass
        except redis.ConnectionError as error:
            was_cut = isinstance(error.__context__, BrokenPipeError | ConnectionResetError)
            if not (was_cut and _says_anything(probe)):
                raise
        finally:
            probe.disconnect()

    def invalidate(self, connection: Lease, parts: Sequence[int], keys: Sequence[bytes]) -> None:
        connection.execute(("DEL", *keys), {})

    def close(self) -> None:
        self.client.close()

    def forked(self) -> None:
        """redis-py's pool sees to that."""


def _says_anything(connection: Any) -> bool:
    """A full server sends its refusal and hangs up, which may break the handshake unread."""
    with suppress(OSError), connection._connect() as bare:
        with suppress(OSError):
            bare.sendall(b"PING\r\n")
        return bool(bare.recv(1))
    return False
