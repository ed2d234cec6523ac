"""ShardedRedis for asyncio."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from ..._anyring import dispatch
from .._redis.awaiting import AsyncShards
from .._redis.client import BasePipeline, BaseShardedRedis
from .._redis.job import Job

# isort: split
import redis.asyncio
from redis.asyncio.client import Pipeline

if TYPE_CHECKING:
    # redis-py's annotations choose between a reply and an awaitable by the client's class.
    from redis.asyncio import Redis as Commands
else:
    from redis.commands import AsyncCoreCommands as Commands


class ShardedRedis(BaseShardedRedis, Commands):  # type: ignore[misc]
    """`anyring.clients.redis.ShardedRedis` on `redis.asyncio`, with every command awaited."""

    __module__ = "anyring.clients.asyncio"

    _shards: AsyncShards
    _shards_class = AsyncShards

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        job = Job([(args, options)], [self._words(args)])
        return self._reply(args, (await self._shards.run(job, dispatch.PLAIN))[0])

    def pipeline(
        self, transaction: bool | None = None, shard_hint: Any = None
    ) -> "ShardedPipeline":
        """By default each node's share is a transaction of its own.

        With `transaction=True` the whole is one, and must stay on one node.
        """
        return ShardedPipeline(self, transaction)

    # It uses nothing but the commands and the pipeline.
    transaction = redis.asyncio.Redis.transaction

    async def close(self) -> None:
        await self._shards.close()

    aclose = close  # type: ignore[assignment]

    def __await__(self) -> Generator[Any, None, "ShardedRedis"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "ShardedRedis":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()


class ShardedPipeline(BasePipeline, Pipeline):  # type: ignore[misc]
    """Queues commands, and sends all nodes their shares at once."""

    async def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] == "UNWATCH":
            return self._end_watch()
        return self._reply_now(args, (await self._run_now(args, options))[0])

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        try:
            return self._replies(await self._run_queued(), raise_on_error)
        finally:
            await self.reset()

    async def reset(self) -> None:  # type: ignore[override]
        self._end_watch()
        await super().reset()
