"""A redis-py client that shards keys over standalone servers by a named scheme."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import groupby
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

from .. import Ring
from .._anyring import router as native
from ._extras import needs_extra
from ._failures import ServerUnavailableError
from ._redis_commands import Command, CrossNodeError, Planner
from ._redis_server import Lease, RedisServer
from ._redis_values import RedisValues
from ._router import Failure, OnChange, Routed, Router
from ._servers import ServerList, Servers, address, scheme_options
from .values import PhpRedis

with needs_extra("redis"):
    import redis
    from redis.client import Pipeline
    from redis.commands import CoreCommands

__all__ = ["CrossNodeError", "ShardedPipeline", "ShardedRedis"]

_Send: TypeAlias = Callable[[Lease, list[Command]], list[Any]]

_PORT = 6379
_PER_NODE_ARGUMENTS = ("host", "port", "unix_socket_path", "connection_pool", "cache")


def _connect(arguments: dict[str, Any], name: str) -> redis.Redis:
    where = address(name, _PORT)
    if isinstance(where, str):
        return redis.Redis(unix_socket_path=where, **arguments)
    return redis.Redis(*where, **arguments)


def _check(has_addresses: bool, ring: Ring) -> None:
    if not ring:
        raise ValueError("`servers` is empty")
    for name in ring if has_addresses else ():
        address(name, _PORT)


class _Commands(CoreCommands):
    # redis-py's annotations choose between a reply and an awaitable by this.
    _is_async_client: Literal[False] = False
    # Its protocol asks for one, which only the nodes' own clients use.
    _event_dispatcher: Any = None
    _planner: Planner

    def get_encoder(self) -> Any:
        return self._planner.encoder


class _FirstToAnswer(_Commands):
    """Sends a read to each of some nodes in turn, until one answers."""

    def __init__(self, sharded: "ShardedRedis", servers: Callable[[], list[int]]) -> None:
        self._router, self._planner, self._servers = sharded._router, sharded._planner, servers

    def execute_command(self, *args: Any, **options: Any) -> Any:
        errors = []
        for server in self._servers():
            call = self._router.call(native.READ, servers=[server])
            replies, failures = self._router.run(call, lambda at, *_: at.execute(args, options))
            if not failures:
                return replies[0]
            errors.append(failures[0].error)
            if failures[0].reason == native.REASON_REFUSED:
                raise errors[-1]
        raise errors[0] if errors else redis.ConnectionError("every node is down")


class ShardedRedis(Routed, _Commands):
    """redis-py's commands over several standalone servers. Threads may share it.

    Keyword arguments are the scheme's options, and `redis.Redis` arguments for every node.
    Where nodes need different arguments, `connect` makes the client for a node's name.

    A dead node is an error. `failover=True` says that the data is only a cache: the node's keys
    then go where the scheme sends them, for at least `dead_timeout` seconds. `on_change` is
    called with a node's name and whether it is up. With `values`, values are read and written as
    phpredis has them.
    """

    def __init__(
        self,
        servers: Servers,
        scheme: str | None = None,
        *,
        hash_tag: str | None = None,
        values: PhpRedis | None = None,
        failover: bool = False,
        dead_timeout: float = 0,
        connect: Callable[[str], redis.Redis] | None = None,
        on_change: OnChange | None = None,
        **keywords: Any,
    ) -> None:
        known = scheme_options(getattr(servers, "scheme", scheme))
        options = {name: value for name, value in keywords.items() if name in known}
        arguments = {name: value for name, value in keywords.items() if name not in known}
        if arguments.get("cache") is True:
            raise TypeError(
                "`cache` is redis-py's own: for servers that are a cache, use `failover`"
            )
        for name in arguments:
            if connect or name in _PER_NODE_ARGUMENTS:
                raise TypeError(f"`{name}` cannot be given for all nodes: set it in `connect`")
        if isinstance(servers, Ring) and hash_tag is None and "hash_tag" in known:
            hash_tag = str(servers.options["hash_tag"])
        check = partial(_check, not connect)
        open_client, is_timed = (
            connect or partial(_connect, arguments),
            "socket_timeout" in arguments,
        )
        self._failover = failover
        self._router = Router(
            ServerList.of(servers, scheme, options, pairs_have_ports=True, check=check),
            lambda name, *timeouts: RedisServer(open_client(name), is_timed, *timeouts),
            redis.ConnectionError,
            on_change,
            protocol=native.REDIS,
            failover=failover,
            hash_tag=hash_tag,
            dead_time=dead_timeout,
        )
        first = next(iter(self.clients.values()))
        self._planner = Planner(first.get_encoder())
        self._connection_kwargs = first.get_connection_kwargs()
        self._values = None if values is None else RedisValues(values, self._connection_kwargs)

    @property
    def clients(self) -> Mapping[str, redis.Redis]:
        """Each node's own client, by name."""
        members = self._router.members().items()
        return MappingProxyType({name: self._client(server) for name, server in members})

    def client_for(self, key: Any) -> redis.Redis:
        """The client of the node that has this key, or this channel."""
        key = self._planner.encoded(key)
        if routed := self._router.native.route(key):
            return self._client(routed[0])
        client: redis.Redis = _checked(self._router.read(key, lambda at, *_: at.server.client))
        return client

    def execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] in self._planner.plain_reads and len(args) > 1:
            key = self._planner.encoded(args[1])
            if self._values:
                args = self._values.pack(args)
            reply = _checked(self._router.read(key, lambda lease, *_: lease.execute(args, options)))
            return self._values.unpack(args, reply) if self._values else reply
        return self._run([Command(args, options)], _send_each)[0]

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
                yield from _FirstToAnswer(self, [server].copy).scan_iter(*args, **kwargs)
            except ServerUnavailableError:
                if not self._failover or self._router.native.health(server)[0]:
                    raise

    def lock(self, *args: Any, **kwargs: Any) -> Any:
        # Its scripts compare the token as it was given.
        plain: Any = copy(self)
        plain._values = None
        return redis.Redis.lock(plain, *args, **kwargs)

    # It uses nothing but the commands and the pipeline.
    transaction = redis.Redis.transaction

    def get_connection_kwargs(self) -> dict[str, Any]:
        """Those of the first node. Some commands look there for `decode_responses`."""
        return self._connection_kwargs

    def close(self) -> None:
        self._router.close()

    def __enter__(self) -> "ShardedRedis":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _client(self, server: int) -> redis.Redis:
        client: redis.Redis = self._router.server(server).client  # type: ignore[attr-defined]
        return client

    def _near(self, key: bytes) -> _FirstToAnswer:
        def servers() -> list[int]:
            likely, _ = self._router.native.route(key) or (None, None)
            return sorted(self._router.native.members(), key=lambda server: server != likely)

        return _FirstToAnswer(self, servers)

    def _run(
        self,
        commands: Sequence[Command],
        send: _Send,
        *,
        atomic: bool = False,
        held: tuple[int, Lease] | None = None,
    ) -> list[Any]:
        """The replies in order. Nothing is sent if some command's keys span nodes."""
        if values := self._values:
            commands = [Command(values.pack(args), options) for args, options in commands]
        plans = [self._planner.plan(command, self._near) for command in commands]
        call = self._router.native.call(atomic)
        # For each part of the call, its command and its place among that command's parts.
        owners: list[tuple[int, int]] = []
        for index, plan in enumerate(plans):
            servers = self._router.native.members() if plan.parts is None else []
            for server in servers:
                call.add_for_server(plan.effect, server)
            for keys in plan.parts or ():
                call.add(plan.effect, keys)
            owners += ((index, at) for at in range(len(plan.parts or servers)))
        if held:
            # What was watched on one connection cannot be tried again on another.
            call.add_for_server(native.SIGNAL, held[0])
        shares: list[list[tuple[list[int], Any]]] = [[] for _ in plans]

        def send_share(lease: Lease, parts: Sequence[int], _keys: object) -> None:
            own = groupby((owners[n] for n in parts if n < len(owners)), lambda owner: owner[0])
            places = {index: [at for _, at in group] for index, group in own}
            with lease.blocking(sum(plans[index].block_time for index in places)):
                replies = send(lease, [plans[n].share(commands[n], at) for n, at in places.items()])
            for (index, at), reply in zip(places.items(), replies, strict=True):
                shares[index].append((at, reply))

        for part, reason, error in self._router.run(call, send_share, held=held).failures:
            if reason == native.REASON_SPANS:
                what = commands[0].name if len(commands) == 1 else "the pipeline"
                raise CrossNodeError(f"{'the transaction' if atomic else what} {error}")
            if part >= len(owners) or reason != native.REASON_DOWN:
                raise error
            index, _ = owners[part]
            # A node that lacks a script is given it when it is next asked to run it.
            may_skip = self._failover or commands[index].name == "SCRIPT LOAD"
            is_survey = plans[index].parts is None and plans[index].effect == native.READ
            if not (may_skip and is_survey and shares[index]):
                raise error
        replies = [plan.merged(share) for plan, share in zip(plans, shares, strict=True)]
        return list(map(values.unpack, (c.args for c in commands), replies)) if values else replies


def _checked(reply: Any) -> Any:
    if type(reply) is Failure:
        raise reply.error
    return reply


def _send_each(lease: Lease, commands: list[Command]) -> list[Any]:
    return [lease.execute(command.args, dict(command.options)) for command in commands]


class ShardedPipeline(Pipeline):
    """Queues commands, and sends each node its share in one round trip."""

    def __init__(self, sharded: ShardedRedis, transaction: bool | None) -> None:
        self._sharded = sharded
        self._atomic = transaction
        self._watched: tuple[int, Lease] | None = None
        no_pool: Any = None
        super().__init__(no_pool, {}, transaction, None)

    def get_encoder(self) -> Any:
        return self._sharded.get_encoder()

    def get_connection_kwargs(self) -> dict[str, Any]:
        return self._sharded.get_connection_kwargs()

    def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        """Runs WATCH, and what follows it before MULTI, on the watched keys' connection."""
        command = Command(args, options)
        if self._watched and command.name in self.UNWATCH_COMMANDS:
            lease = self._watched[1]
            try:
                return self._send_now(lease, [command])[0]
            finally:
                lease.server.release(lease)
        return self._sharded._run([command], self._send_now, atomic=True, held=self._watched)[0]

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = [Command(*queued) for queued in self.command_stack]
        atomic = bool(self._atomic or self.explicit_transaction or self._watched)
        try:
            replies = self._sharded._run(commands, self._send, atomic=atomic, held=self._watched)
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

    def _pipeline_on(self, lease: Lease) -> Any:
        return lease.pipeline or lease.start_pipeline(self._atomic is not False)

    def _send_now(self, lease: Lease, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(lease)
        try:
            return [
                _told(partial(pipeline.execute_command, *c.args, **c.options)) for c in commands
            ]
        finally:
            self.watching = pipeline.watching
            self._watched = (lease.server.id, lease) if self.watching else None

    def _send(self, lease: Lease, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(lease)
        try:
            if self.explicit_transaction:
                pipeline.multi()
            pipeline.scripts |= self.scripts
            for command in commands:
                pipeline.pipeline_execute_command(*command.args, **command.options)
            replies: list[Any] = _told(partial(pipeline.execute, raise_on_error=False))
            return replies
        finally:
            pipeline.reset()


def _told(send: Callable[[], Any]) -> Any:
    """redis-py reports a lost reply as a WatchError, upon which `transaction` runs all again."""
    try:
        return send()
    except redis.WatchError as error:
        was_lost = "while watching" in str(error)
        raise (was_lost and error.__context__) or error from None
