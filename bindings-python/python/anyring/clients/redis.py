"""A redis-py client that shards keys over standalone servers by a named scheme."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

from .._anyring import router as native
from ._blocking import BlockingRouter
from ._extras import needs_extra
from ._failures import ServerUnavailableError
from ._redis_commands import Command, CrossNodeError, UnknownCommandError
from ._redis_server import Lease, RedisServer
from ._router import Failure, Held, Send
from ._sharded_redis import BaseShardedPipeline, BaseShardedRedis, cause_of, checked

with needs_extra("redis"):
    import redis
    from redis.client import Pipeline
    from redis.commands import CoreCommands

__all__ = ["CrossNodeError", "ShardedPipeline", "ShardedRedis"]

_SendAll: TypeAlias = Callable[[Lease, list[Command]], list[Any]]


class ShardedRedis(BaseShardedRedis, CoreCommands):
    __doc__ = BaseShardedRedis.__doc__

    # redis-py's annotations choose between a reply and an awaitable by this.
    _is_async_client: Literal[False] = False
    _router: BlockingRouter
    _client_class, _server_class, _router_class = redis.Redis, RedisServer, BlockingRouter

    def execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] in self._planner.plain_reads and len(args) > 1:
            values = self._values
            key, args = self._planner.plain_read(values.pack(args) if values else args)
            reply = checked(self._router.read(key, partial(_read, args, options)))
            return values.unpack(args, reply) if values else reply
        for command in self._tries(Command(args, options)):
            if (reply := self._run([command], _send_each)[0]) is not None:
                break
        return checked(reply)

    def pipeline(
        self, transaction: bool | None = None, shard_hint: Any = None
    ) -> "ShardedPipeline":
        """By default each node's share is a transaction of its own.

        With `transaction=True` the whole is one, and must stay on one node.
        """
        return ShardedPipeline(self, transaction)

    def scan_iter(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        for server in self._router.native.members():
            try:
                yield from CoreCommands.scan_iter(_Node(self, server), *args, **kwargs)
            except ServerUnavailableError:
                if not self._may_pass(server):
                    raise

    # It uses nothing but the commands and the pipeline.
    transaction = redis.Redis.transaction

    def close(self) -> None:
        self._router.close()

    def __enter__(self) -> "ShardedRedis":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _ask(self, server: int, send: Send) -> Any:
        """One node's reply to a read, or a Failure."""
        return self._router.run(self._router.call(native.READ, servers=[server]), send).only()

    def _learn(self, name: str, key: bytes) -> None:
        for server in self._nearest_first(key):
            reply = self._ask(server, lambda at, *_: at.exchange([["COMMAND", "INFO", name]]))
            if type(reply) is not Failure or reply.reason == native.REASON_REFUSED:
                break
        self._planner.learn(name, checked(checked(reply)[0]))

    def _run(
        self,
        commands: Sequence[Command],
        send: _SendAll,
        atomic: bool = False,
        held: Held | None = None,
    ) -> list[Any]:
        try:
            batch = self._batch(commands, atomic, held)
        except UnknownCommandError as unknown:
            self._learn(*unknown.args)
            return self._run(commands, send, atomic, held)

        def send_share(lease: Lease, parts: Sequence[int], keys: Sequence[bytes]) -> None:
            commands, block_time, take = batch.share(parts)
            with lease.blocking(block_time):
                replies = send(lease, lease.with_checks(commands, keys))
            take(lease.without_checks(replies, keys))

        return batch.replies(self._router.run(batch.call, send_share, held).failures)


class _Node(CoreCommands):
    """Sends reads to one node."""

    _is_async_client: Literal[False] = False
    _event_dispatcher: Any = None

    def __init__(self, sharded: ShardedRedis, server: int) -> None:
        self._ask, self._sharded = partial(sharded._ask, server), sharded

    def get_encoder(self) -> Any:
        return self._sharded.get_encoder()

    def execute_command(self, *args: Any, **options: Any) -> Any:
        return checked(self._ask(lambda lease, *_: lease.execute(args, options)))


def _read(
    args: tuple[Any, ...],
    options: dict[str, Any],
    lease: Lease,
    _parts: object,
    keys: Sequence[bytes],
) -> Any:
    if lease.found is None:
        return lease.execute(args, options)
    replies = _send_each(lease, lease.with_checks([Command(args, dict(options))], keys))
    return lease.without_checks(replies, keys)[0]


def _send_each(lease: Lease, commands: list[Command]) -> list[Any]:
    if len(commands) == 1:
        return [lease.execute(commands[0].args, dict(commands[0].options))]
    return _send_all(lease.start_pipeline(False), commands)


def _send_all(pipeline: Any, commands: list[Command]) -> list[Any]:
    try:
        for command in commands:
            pipeline.pipeline_execute_command(*command.args, **command.options)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
        return replies
    except redis.WatchError as error:
        raise cause_of(error) from None
    finally:
        pipeline.reset()


class ShardedPipeline(BaseShardedPipeline, Pipeline):
    """Queues commands, and sends each node its share in one round trip."""

    _sharded: ShardedRedis

    def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        """Runs WATCH, and what follows it before MULTI, on the watched keys' connection."""
        command = Command(args, options)
        if self._watched and command.name in self.UNWATCH_COMMANDS:
            lease = self._watched[1]
            try:
                return self._send_now(lease, [command])[0]
            finally:
                lease.server.release(lease)
        return self._sharded._run([command], self._send_now, True, self._watched)[0]

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = [Command(*queued) for queued in self.command_stack]
        atomic = self._is_atomic()
        try:
            replies = self._sharded._run(commands, self._send, atomic, self._watched)
            if raise_on_error:
                self.raise_first_error(commands, replies)
            return replies
        finally:
            self.reset()

    def reset(self) -> None:  # type: ignore[override]
        watched, self._watched = self._watched, None
        if watched:
            watched[1].end()
        super().reset()

    def _send_now(self, lease: Lease, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(lease)
        try:
            return [pipeline.execute_command(*each.args, **each.options) for each in commands]
        except redis.WatchError as error:
            raise cause_of(error) from None
        finally:
            self._follow_watch(lease)

    def _send(self, lease: Lease, commands: list[Command]) -> list[Any]:
        return _send_all(self._prepared(lease), commands)
