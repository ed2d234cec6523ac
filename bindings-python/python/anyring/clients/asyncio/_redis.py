"""ShardedRedis for asyncio."""

from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

from ..._anyring import router as native
from .._extras import needs_extra
from .._failures import ServerUnavailableError
from .._redis_commands import Command, UnknownCommandError
from .._router import Failure, Held, Send
from .._sharded_redis import BaseShardedPipeline, BaseShardedRedis, cause_of, checked
from ._redis_server import AsyncRedisServer, Lease
from ._router import AsyncRouter

with needs_extra("redis"):
    import redis.asyncio
    from redis.asyncio.client import Pipeline
    from redis.commands import AsyncCoreCommands

_SendAll: TypeAlias = Callable[[Lease, list[Command]], Awaitable[list[Any]]]


class ShardedRedis(BaseShardedRedis, AsyncCoreCommands):  # type: ignore[misc]
    """`anyring.clients.redis.ShardedRedis` on `redis.asyncio`, with every command awaited."""

    __module__ = "anyring.clients.asyncio"

    # redis-py's annotations choose between a reply and an awaitable by this.
    _is_async_client: Literal[True] = True
    _router: AsyncRouter
    _client_class, _server_class, _router_class = redis.asyncio.Redis, AsyncRedisServer, AsyncRouter

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] in self._planner.plain_reads and len(args) > 1:
            values = self._values
            key, args = self._planner.plain_read(values.pack(args) if values else args)
            reply = checked(await self._router.read(key, partial(_read, args, options)))
            return values.unpack(args, reply) if values else reply
        for command in self._tries(Command(args, options)):
            if (reply := (await self._run([command], _send_each))[0]) is not None:
                break
        return checked(reply)

    def pipeline(
        self, transaction: bool | None = None, shard_hint: Any = None
    ) -> "ShardedPipeline":
        """By default each node's share is a transaction of its own.

        With `transaction=True` the whole is one, and must stay on one node.
        """
        return ShardedPipeline(self, transaction)

    async def scan_iter(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:  # type: ignore[override]
        for server in self._router.native.members():
            try:
                async for key in AsyncCoreCommands.scan_iter(_Node(self, server), *args, **kwargs):
                    yield key
            except ServerUnavailableError:
                if not self._may_pass(server):
                    raise

    # It uses nothing but the commands and the pipeline.
    transaction = redis.asyncio.Redis.transaction

    async def close(self) -> None:
        await self._router.close()

    aclose = close

    def __await__(self) -> Generator[Any, None, "ShardedRedis"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "ShardedRedis":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def _ask(self, server: int, send: Send) -> Any:
        """One node's reply to a read, or a Failure."""
        call = self._router.call(native.READ, servers=[server])
        return (await self._router.run(call, send)).only()

    async def _learn(self, name: str, key: bytes) -> None:
        for server in self._nearest_first(key):
            reply = await self._ask(server, lambda at, *_: at.exchange([["COMMAND", "INFO", name]]))
            if type(reply) is not Failure or reply.reason == native.REASON_REFUSED:
                break
        self._planner.learn(name, checked(checked(reply)[0]))

    async def _run(
        self,
        commands: Sequence[Command],
        send: _SendAll,
        atomic: bool = False,
        held: Held | None = None,
    ) -> list[Any]:
        try:
            batch = self._batch(commands, atomic, held)
        except UnknownCommandError as unknown:
            await self._learn(*unknown.args)
            return await self._run(commands, send, atomic, held)

        async def send_share(lease: Lease, parts: Sequence[int], keys: Sequence[bytes]) -> None:
            commands, block_time, take = batch.share(parts)
            with lease.blocking(block_time):
                replies = await send(lease, lease.with_checks(commands, keys))
            take(lease.without_checks(replies, keys))

        return batch.replies((await self._router.run(batch.call, send_share, held)).failures)


class _Node(AsyncCoreCommands):
    """Sends reads to one node."""

    _is_async_client: Literal[True] = True
    _event_dispatcher: Any = None

    def __init__(self, sharded: ShardedRedis, server: int) -> None:
        self._ask, self._sharded = partial(sharded._ask, server), sharded

    def get_encoder(self) -> Any:
        return self._sharded.get_encoder()

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        return checked(await self._ask(lambda lease, *_: lease.execute(args, options)))


async def _read(
    args: tuple[Any, ...],
    options: dict[str, Any],
    lease: Lease,
    _parts: object,
    keys: Sequence[bytes],
) -> Any:
    if lease.found is None:
        return await lease.execute(args, options)
    replies = await _send_each(lease, lease.with_checks([Command(args, dict(options))], keys))
    return lease.without_checks(replies, keys)[0]


async def _send_each(lease: Lease, commands: list[Command]) -> list[Any]:
    if len(commands) == 1:
        return [await lease.execute(commands[0].args, dict(commands[0].options))]
    return await _send_all(lease.start_pipeline(False), commands)


async def _send_all(pipeline: Any, commands: list[Command]) -> list[Any]:
    try:
        for command in commands:
            pipeline.pipeline_execute_command(*command.args, **command.options)
        replies: list[Any] = await pipeline.execute(raise_on_error=False)
        return replies
    except redis.WatchError as error:
        raise cause_of(error) from None
    finally:
        await pipeline.reset()


class ShardedPipeline(BaseShardedPipeline, Pipeline):  # type: ignore[misc]
    """Queues commands, and sends all nodes their shares at once."""

    _sharded: ShardedRedis

    async def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        """Runs WATCH, and what follows it before MULTI, on the watched keys' connection."""
        command = Command(args, options)
        if self._watched and command.name in self.UNWATCH_COMMANDS:
            lease = self._watched[1]
            try:
                return (await self._send_now(lease, [command]))[0]
            finally:
                await lease.server.release(lease)
        return (await self._sharded._run([command], self._send_now, True, self._watched))[0]

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = [Command(args, dict(options)) for args, options in self.command_stack]
        atomic = self._is_atomic()
        try:
            replies = await self._sharded._run(commands, self._send, atomic, self._watched)
            if raise_on_error:
                self.raise_first_error(self.command_stack, replies)
            return replies
        finally:
            await self.reset()

    async def reset(self) -> None:  # type: ignore[override]
        watched, self._watched = self._watched, None
        if watched:
            await watched[1].end()
        await super().reset()

    async def _send_now(self, lease: Lease, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(lease)
        try:
            return [await pipeline.execute_command(*each.args, **each.options) for each in commands]
        except redis.WatchError as error:
            raise cause_of(error) from None
        finally:
            self._follow_watch(lease)

    async def _send(self, lease: Lease, commands: list[Command]) -> list[Any]:
        return await _send_all(self._prepared(lease), commands)
