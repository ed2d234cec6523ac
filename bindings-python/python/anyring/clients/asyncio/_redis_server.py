"""Connections to one Redis, for asyncio."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .._extras import needs_extra
from .._redis_pool import SIGNS_OF_LIFE, BaseLease, BaseRedisServer, as_text, was_cut
from .._router import Answer
from ._router import AsyncServer

with needs_extra("redis"):
    import redis.asyncio
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

_PLENTY = 100


class Lease(BaseLease):
    __slots__ = ()

    @staticmethod
    async def keep(_connection: Any) -> None:
        pass

    async def end(self) -> None:
        try:
            if self.pipeline is not None:
                await self.pipeline.reset()
        finally:
            await self.server.release(self)

    async def exchange(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """The replies as they come, with errors among them."""
        await self.connection.send_packed_command(self.connection.pack_commands(commands))
        return [await self._read() for _ in commands]

    async def _read(self) -> Any:
        try:
            return await self.connection.read_response(disable_decoding=True)
        except redis.ResponseError as error:
            return error


class AsyncRedisServer(BaseRedisServer, AsyncServer):
    def __init__(self, client: redis.asyncio.Redis, is_timed: bool, *timeouts: float) -> None:
        if not isinstance(client, redis.asyncio.Redis):
            raise TypeError(f"`connect` must give a redis.asyncio.Redis, not a {type(client)}")
        self.adopt(client, is_timed, *timeouts)
        client.set_retry(Retry(NoBackoff(), 0))
        super().__init__(self._pool.max_connections, self._pool.connection_kwargs["socket_timeout"])
        # The pool takes longer over a loan than routing does, so one connection is kept out of it.
        # Not so if the pool may have none to spare, or must renew or redirect those that it has.
        pool = self._pool
        is_plain = type(pool) is redis.asyncio.ConnectionPool and pool.max_connections >= _PLENTY
        self._may_keep = is_plain and not pool.connection_kwargs.get("credential_provider")
        self._kept: Any = None

    async def acquire(self) -> Lease:
        kept, self._kept = self._kept, None
        if kept:
            with suppress(redis.ConnectionError):
                if kept.is_connected and not (kept.should_reconnect() or await kept.can_read()):
                    return Lease(self, kept)
            await self._pool.release(kept)
        return Lease(self, await self._pool.get_connection())

    async def release(self, connection: Lease) -> None:
        returned = connection.give_back()
        if self._may_keep and not self._kept:
            self._kept = returned
        elif returned:
            await self._pool.release(returned)

    async def discard(self, connection: Lease, error: BaseException) -> None:
        if connection.is_out_of_step(error):
            await connection.connection.disconnect(nowait=True)
        await self.release(connection)
        if isinstance(error, Exception) and self.is_network_error(error):
            await self.close()

    async def probe(self) -> None:
        probe = self._new_probe()
        try:
            await probe.connect()
            await probe.send_command("PING")
            await probe.read_response()
        except SIGNS_OF_LIFE:
            pass
        except redis.ConnectionError as error:
            if not (was_cut(error) and await _says_anything(probe)):
                raise
        finally:
            await probe.disconnect(nowait=True)

    async def invalidate(self, connection: Lease, parts: object, keys: Sequence[bytes]) -> None:
        await connection.execute(("DEL", *keys), {})

    async def exchange(
        self, answer: Answer, connection: Lease, parts: object, commands: Sequence[list[bytes]]
    ) -> None:
        answer(as_text(await connection.exchange(commands)))

    async def close(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            await self._pool.release(kept)
        # The pool's own `disconnect` waits in between, and may close one that was just lent out.
        for idle in list(getattr(self._pool, "_available_connections", ())):
            await idle.disconnect(nowait=True)


async def _says_anything(connection: Any) -> bool:
    with suppress(OSError, asyncio.TimeoutError):
        await connection._connect()
        return bool(await asyncio.wait_for(connection._reader.read(1), connection.socket_timeout))
    return False
