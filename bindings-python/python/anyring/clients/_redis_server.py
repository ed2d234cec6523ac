"""Blocking connections to one Redis."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ._blocking import BlockingServer
from ._extras import needs_extra
from ._redis_pool import SIGNS_OF_LIFE, BaseLease, BaseRedisServer, as_text, was_cut
from ._router import Answer

with needs_extra("redis"):
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry


class Lease(BaseLease):
    __slots__ = ()

    def end(self) -> None:
        if self.pipeline is not None:
            self.pipeline.reset()
        self.server.release(self)

    def exchange(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """The replies as they come, with errors among them."""
        self.connection.send_packed_command(self.connection.pack_commands(commands))
        return [self._read() for _ in commands]

    def _read(self) -> Any:
        try:
            return self.connection.read_response(disable_decoding=True)
        except redis.ResponseError as error:
            return error

    @staticmethod
    def set_timeout(connection: Any, seconds: float | None) -> None:
        connection.socket_timeout = seconds
        connection.update_current_socket_timeout(seconds)


class RedisServer(BaseRedisServer, BlockingServer):
    def __init__(self, client: redis.Redis, is_timed: bool, *timeouts: float) -> None:
        self.adopt(client, is_timed, *timeouts)
        client.set_retry(Retry(NoBackoff(), 0))

    def acquire(self) -> Lease:
        return Lease(self, self._pool.get_connection())

    def release(self, connection: Lease) -> None:
        if returned := connection.give_back():
            self._pool.release(returned)

    def discard(self, connection: Lease, error: BaseException) -> None:
        if connection.is_out_of_step(error):
            connection.connection.disconnect()
        self.release(connection)
        if isinstance(error, Exception) and self.is_network_error(error):
            self._pool.disconnect(inuse_connections=False)

    def probe(self) -> None:
        probe = self._new_probe()
        try:
            # Only this call asks a Sentinel for the address.
            probe.connect()
            probe.send_command("PING")
            probe.read_response()
        except SIGNS_OF_LIFE:
            pass
        except redis.ConnectionError as error:
            if not (was_cut(error) and _says_anything(probe)):
                raise
        finally:
            probe.disconnect()

    def invalidate(self, connection: Lease, parts: object, keys: Sequence[bytes]) -> None:
        connection.execute(("DEL", *keys), {})

    def exchange(
        self, answer: Answer, connection: Lease, parts: object, commands: Sequence[list[bytes]]
    ) -> None:
        answer(as_text(connection.exchange(commands)))

    def close(self) -> None:
        self.client.close()

    def forked(self) -> None:
        """redis-py's pool sees to that."""


def _says_anything(connection: Any) -> bool:
    with suppress(OSError), connection._connect() as bare:
        with suppress(OSError):
            bare.sendall(b"PING\r\n")
        return bool(bare.recv(1))
    return False
