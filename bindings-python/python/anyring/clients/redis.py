"""A redis-py client that shards keys over standalone servers by a named scheme."""

from typing import TYPE_CHECKING, Any

from .._anyring import dispatch
from ._redis.blocking import BlockingShards
from ._redis.client import BasePipeline, BaseShardedRedis
from ._redis.errors import CrossNodeError
from ._redis.job import Job

# isort: split
import redis
from redis.client import Pipeline

if TYPE_CHECKING:
    # redis-py's annotations choose between a reply and an awaitable by the client's class.
    from redis import Redis as Commands
else:
    from redis.commands import CoreCommands as Commands

__all__ = ["CrossNodeError", "ShardedPipeline", "ShardedRedis"]


class ShardedRedis(BaseShardedRedis, Commands):
    __doc__ = BaseShardedRedis.__doc__

    _shards: BlockingShards
    _shards_class = BlockingShards

    def execute_command(self, *args: Any, **options: Any) -> Any:
        job = Job([(args, options)], [self._words(args)])
        return self._reply(args, self._shards.run(job, dispatch.PLAIN)[0])

    def pipeline(
        self, transaction: bool | None = None, shard_hint: Any = None
    ) -> "ShardedPipeline":
        """By default each node's share is a transaction of its own.

        With `transaction=True` the whole is one, and must stay on one node.
        """
        return ShardedPipeline(self, transaction)

    # It uses nothing but the commands and the pipeline.
    transaction = redis.Redis.transaction

    def close(self) -> None:
        self._shards.close()

    def __enter__(self) -> "ShardedRedis":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class ShardedPipeline(BasePipeline, Pipeline):
    """Queues commands, and sends all nodes their shares at once."""

    def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] == "UNWATCH":
            return self._end_watch()
        return self._reply_now(args, self._run_now(args, options)[0])

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        try:
            return self._replies(self._run_queued(), raise_on_error)
        finally:
            self.reset()

    def reset(self) -> None:  # type: ignore[override]
        self._end_watch()
        super().reset()
