"""A redis-py client that shards keys over standalone servers by a named scheme."""

from collections.abc import Callable, Iterator, Sequence
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

from .. import Ring
from ._extras import needs_extra
from ._pool import Pool
from ._redis_health import is_dead
from ._redis_routing import EVERY_NODE, NETWORK_ERRORS, Command, CrossNodeError, Plan, Router
from ._servers import Servers, address, ring_of, scheme_options

with needs_extra("redis"):
    import redis
    from redis.backoff import NoBackoff
    from redis.client import Pipeline
    from redis.commands import CoreCommands
    from redis.retry import Retry

__all__ = ["CrossNodeError", "ShardedPipeline", "ShardedRedis"]

_Send: TypeAlias = Callable[[str, list[Command]], list[Any]]

_PORT = 6379
_PER_NODE_ARGUMENTS = ("host", "port", "unix_socket_path", "connection_pool", "cache")
# These have no program to match, so hash tags can be on unless the user turns them off.
_OWN_SCHEMES = ("balanced", "rendezvous", "ring", "dynamo", "rush")


def _hash_tag(ring: Ring, given: str | None) -> bytes:
    """The brackets that the client must look for, because the scheme does not."""
    if ring.scheme == "redis-cluster" and given not in (None, "{}"):
        raise ValueError('`hash_tag` can only be "{}" under redis-cluster')
    if "hash_tag" in ring.options or ring.scheme == "redis-cluster":
        return b""
    if given is None:
        return b""
    if not isinstance(given, str) or len(given.encode()) not in (0, 2):
        raise ValueError(f'`hash_tag` cannot be {given!r}: it takes two bytes, such as "{{}}"')
    return given.encode()


def _connect(name: str, arguments: dict[str, Any]) -> redis.Redis:
    where = address(name, _PORT)
    if isinstance(where, str):
        return redis.Redis(unix_socket_path=where, **arguments)
    return redis.Redis(*where, **arguments)


class ShardedRedis(CoreCommands):
    """redis-py's commands over several standalone servers. Threads may share it.

    Keyword arguments are the scheme's options, and `redis.Redis` arguments for every node.
    Where nodes need different arguments, `connect` makes the client for a node's name.

    A dead node is an error. `failover=True` says that the data is only a cache: the node's
    keys then go where the scheme sends them, until `dead_timeout` seconds have passed.
    """

    # redis-py's annotations choose between a reply and an awaitable by this.
    _is_async_client: Literal[False] = False
    # Its protocol asks for one, which only the nodes' own clients use.
    _event_dispatcher: Any = None

    def __init__(
        self,
        servers: Servers,
        scheme: str | None = None,
        *,
        hash_tag: str | None = None,
        failover: bool = False,
        dead_timeout: float = 30,
        connect: Callable[[str], redis.Redis] | None = None,
        **keywords: Any,
    ) -> None:
        known = scheme_options(getattr(servers, "scheme", scheme))
        options = {name: value for name, value in keywords.items() if name in known}
        arguments = {name: value for name, value in keywords.items() if name not in known}
        if hash_tag is None and scheme in _OWN_SCHEMES and not isinstance(servers, Ring):
            hash_tag = "{}"
        if "hash_tag" in known and hash_tag is not None:
            options["hash_tag"] = hash_tag
        ring = ring_of(servers, scheme, options, pairs_have_ports=True)
        if not ring:
            raise ValueError("`servers` is empty")
        if arguments.get("cache") is True:
            raise TypeError(
                "`cache` is redis-py's own: for servers that are a cache, use `failover`"
            )
        for name in arguments:
            if connect or name in _PER_NODE_ARGUMENTS:
                raise TypeError(f"`{name}` cannot be given for all nodes: set it in `connect`")
        if failover:
            # redis-py would keep trying a dead node for seconds.
            arguments.setdefault("retry", Retry(NoBackoff(), 1))

        self.clients = MappingProxyType(
            {name: connect(name) if connect else _connect(name, arguments) for name in ring}
        )
        """Each node's own client, by name."""
        self._pool = Pool(ring)
        self._router = Router(self._pool, self.clients, _hash_tag(ring, hash_tag))
        self._failover = failover
        self._dead_timeout = dead_timeout

    @property
    def ring(self) -> Ring:
        """The ring in use. With `failover`, the dead nodes are down in it."""
        self._pool.revive()
        return self._pool.ring

    def client_for(self, key: Any) -> redis.Redis:
        """The client of the node that has this key, or this channel."""
        self._pool.revive()
        return self.clients[self._router.node(key)]

    def execute_command(self, *args: Any, **options: Any) -> Any:
        def send(name: str, commands: list[Command]) -> list[Any]:
            client: Any = self.clients[name]
            return [client.execute_command(*each.args, **each.options) for each in commands]

        return self._run([Command(args, options)], send)[0]

    def pipeline(
        self, transaction: bool | None = None, shard_hint: Any = None
    ) -> "ShardedPipeline":
        """By default each node's share is a transaction of its own.

        With `transaction=True` the whole is one, and must stay on one node.
        """
        return ShardedPipeline(self, transaction)

    def scan_iter(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        if self._failover:
            # Finds the dead nodes, so that the scan passes them by.
            self.ping()
        for name in self._router.live_nodes():
            yield from self.clients[name].scan_iter(*args, **kwargs)

    # These two use nothing but the commands and the pipeline.
    lock = redis.Redis.lock
    transaction = redis.Redis.transaction

    def get_encoder(self) -> Any:
        return self._router.encoder

    def get_connection_kwargs(self) -> dict[str, Any]:
        """Those of the first node. Some commands look there for `decode_responses`."""
        return next(iter(self.clients.values())).get_connection_kwargs()

    def close(self) -> None:
        for client in self.clients.values():
            client.close()

    def __enter__(self) -> "ShardedRedis":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _run(
        self, commands: Sequence[Command], send: _Send, *, one_node: bool = False, failures: int = 0
    ) -> list[Any]:
        """The replies in order. Nothing is sent unless every command has its nodes."""
        if not failures:
            self._pool.revive()
        plans = [self._router.plan(command) for command in commands]
        batches: dict[str, dict[int, Command]] = {}
        for index, plan in enumerate(plans):
            for name, part in plan.parts.items():
                batches.setdefault(name, {})[index] = part
        if one_node and len(batches) > 1:
            raise self._router.spans("the transaction", list(batches))

        replies: list[dict[str, Any]] = [{} for _ in plans]
        for name, batch in batches.items():
            try:
                answers = send(name, list(batch.values()))
            except NETWORK_ERRORS:
                may_fail_over = self._failover and failures < len(self.clients)
                if not (may_fail_over and is_dead(self.clients[name])):
                    raise
                self._pool.mark_down(name, self._dead_timeout, failover=True)
                if not any(map(self._pool.is_up, self.clients)):
                    raise
                batch = {
                    index: part for index, part in batch.items() if part.name not in EVERY_NODE
                }
                answers = self._run(
                    list(batch.values()), send, one_node=one_node, failures=failures + 1
                )
            for index, answer in zip(batch, answers, strict=True):
                replies[index][name] = answer
        return [_merged(plan, answers) for plan, answers in zip(plans, replies, strict=True)]


def _merged(plan: Plan, answers: dict[str, Any]) -> Any:
    replies = [answers[name] for name in plan.parts if name in answers]
    errors = [reply for reply in replies if isinstance(reply, Exception)]
    return errors[0] if errors else plan.merge(replies)


class ShardedPipeline(Pipeline):
    """Queues commands, and sends each node its share in one round trip."""

    def __init__(self, sharded: ShardedRedis, transaction: bool | None) -> None:
        self._sharded = sharded
        self._atomic = transaction
        self._watched: tuple[str, Any] | None = None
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
            return self._send_now(self._watched[0], [command])[0]
        return self._sharded._run([command], self._send_now, one_node=True)[0]

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = [Command(*queued) for queued in self.command_stack]
        one_node = bool(self._atomic or self.explicit_transaction or self._watched)
        try:
            if self._watched and not commands:
                return self._send(self._watched[0], [])
            replies = self._sharded._run(commands, self._send, one_node=one_node)
            if raise_on_error:
                self.raise_first_error(commands, replies)
            return replies
        finally:
            self.reset()

    def reset(self) -> None:  # type: ignore[override]
        self._release()
        super().reset()

    def _release(self) -> None:
        if self._watched:
            self._watched[1].reset()
            self._watched = None

    def _pipeline_on(self, name: str) -> Any:
        if not self._watched:
            return self._sharded.clients[name].pipeline(self._atomic is not False)
        watched_name, pipeline = self._watched
        if name != watched_name:
            raise self._sharded._router.spans("the transaction", [watched_name, name])
        return pipeline

    def _send_now(self, name: str, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(name)
        self._watched = name, pipeline
        try:
            return [pipeline.execute_command(*each.args, **each.options) for each in commands]
        finally:
            self.watching = pipeline.watching
            if not self.watching:
                self._release()

    def _send(self, name: str, commands: list[Command]) -> list[Any]:
        pipeline = self._pipeline_on(name)
        if self.explicit_transaction:
            pipeline.multi()
        pipeline.scripts |= self.scripts
        for command in commands:
            pipeline.pipeline_execute_command(*command.args, **command.options)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
        return replies
