"""The arguments of ShardedRedis, and what its blocking and asyncio forms share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar

from .. import Ring
from .._anyring import router as native
from ._extras import needs_extra
from ._redis_commands import Batch, Command, Planner
from ._redis_pool import BaseLease
from ._redis_values import RedisValues
from ._router import Failure, Held, OnChange, Routed, Router
from ._servers import ServerList, Servers, scheme_options
from .values import PhpRedis

with needs_extra("redis"):
    import redis

_ENDPOINT_ARGUMENTS = {"path": "unix_socket_path", "tls": "ssl"}
_PER_NODE_ARGUMENTS = ("host", "port", "unix_socket_path", "connection_pool", "cache")


def _connect(client_class: Any, arguments: dict[str, Any], name: str) -> Any:
    """What a URL says comes before the arguments for all nodes, as in redis-py's `from_url`."""
    endpoint = json.loads(native.redis_endpoint_json(name))
    own = {_ENDPOINT_ARGUMENTS.get(field, field): value for field, value in endpoint.items()}
    return client_class(**arguments | own)


def _check(has_addresses: bool, ring: Ring) -> None:
    if not ring:
        raise ValueError("`servers` is empty")
    for name in ring if has_addresses else ():
        native.redis_endpoint_json(name)


def checked(reply: Any) -> Any:
    """Raises what a command gave in place of a reply."""
    if type(reply) is Failure:
        raise reply.error
    if isinstance(reply, Exception):
        raise reply
    return reply


def cause_of(error: redis.WatchError) -> BaseException:
    """redis-py reports a lost reply as a WatchError, upon which `transaction` runs all again."""
    return ("while watching" in str(error) and error.__context__) or error


class BaseShardedRedis(Routed):
    """redis-py's commands over several standalone servers.

    Keyword arguments are the scheme's options, and `Redis` arguments for every node. Where nodes
    need different arguments, `connect` makes the client for a node's name. `prefix` is put before
    every key, and is hashed if the scheme's program hashes it.

    A dead node is an error. `failover=True` says that the data is only a cache: the node's keys
    then go where the scheme sends them, for at least `dead_timeout` seconds. `on_change` is
    called with a node's name and whether it is up. `previous` is the ring or servers being left.
    With `values`, values are read and written as phpredis has them.
    """

    _client_class: ClassVar[Any]
    _server_class: ClassVar[type]
    _router_class: ClassVar[Callable[..., Router[Any]]]
    # redis-py's protocol asks for one, which only the nodes' own clients use.
    _event_dispatcher: Any = None

    def __init__(
        self,
        servers: Servers,
        scheme: str | None = None,
        *,
        prefix: str | None = None,
        hash_tag: str | None = None,
        values: PhpRedis | None = None,
        previous: Servers | None = None,
        failover: bool = False,
        dead_timeout: float = 0,
        connect: Callable[[str], Any] | None = None,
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
        check = partial(_check, not connect)
        open_client = connect or partial(_connect, self._client_class, arguments)
        server_class, is_timed = self._server_class, "socket_timeout" in arguments
        self._failover = failover
        self._router = type(self)._router_class(
            ServerList.of(servers, scheme, options, pairs_have_ports=True, check=check),
            previous,
            lambda name, *timeouts: server_class(open_client(name), is_timed, *timeouts),
            redis.ConnectionError,
            on_change,
            protocol=native.REDIS,
            failover=failover,
            prefix=prefix,
            hash_tag=hash_tag,
            dead_time=dead_timeout,
        )
        first = next(iter(self.clients.values()))
        prefix = str(self.ring.options.get("prefix", prefix or ""))
        self._planner = Planner(first.get_encoder(), failover, prefix)
        self._connection_kwargs: dict[str, Any] = first.get_connection_kwargs()
        self._values = None if values is None else RedisValues(values, self._connection_kwargs)

    @property
    def clients(self) -> Mapping[str, Any]:
        """Each node's own client, by name."""
        members = self._router.members().items()
        return MappingProxyType({name: self._router.server(each).client for name, each in members})

    def client_for(self, key: Any) -> Any:
        """The client of the node that has this key, or this channel."""
        return self._router.server(self._router.place(self._planner.stored(key))).client

    def lock(self, *args: Any, **kwargs: Any) -> Any:
        # Its scripts compare the token as it was given.
        plain = copy(self)
        plain._values = None
        return self._client_class.lock(plain, *args, **kwargs)

    def get_encoder(self) -> Any:
        return self._planner.encoder

    def get_connection_kwargs(self) -> dict[str, Any]:
        """Those of the first node. Some commands look there for `decode_responses`."""
        return self._connection_kwargs

    def _tries(self, command: Command) -> Iterable[Command]:
        """To send until one has a reply. With two rings, a list may be made on another server."""
        return self._planner.in_slices(command) if self._router.previous else (command,)

    def _batch(self, commands: Sequence[Command], atomic: bool, held: Held | None) -> Batch:
        return Batch(self._router, self._planner, self._values, commands, atomic, held)

    def _nearest_first(self, key: bytes) -> list[int]:
        """The nodes to ask about a command, so that another node's death delays nothing."""
        likely, _ = self._router.native.route(key) or (None, None)
        return sorted(self._router.native.members(), key=lambda server: server != likely)

    def _may_pass(self, server: int) -> bool:
        """Whether a scan may go on without a node that failed."""
        return self._failover and not self._router.native.health(server)[0]


class BaseShardedPipeline:
    """Mixed into redis-py's Pipeline. It has no pool: each node's share runs on a lease."""

    explicit_transaction: bool
    scripts: set[Any]
    watching: bool

    def __init__(self, sharded: Any, transaction: bool | None) -> None:
        self._sharded = sharded
        self._atomic = transaction
        self._watched: Held | None = None
        super().__init__(None, {}, transaction, None)  # type: ignore[call-arg]

    def get_encoder(self) -> Any:
        return self._sharded.get_encoder()

    def get_connection_kwargs(self) -> Any:
        return self._sharded.get_connection_kwargs()

    def _is_atomic(self) -> bool:
        return bool(self._atomic or self.explicit_transaction or self._watched)

    def _pipeline_on(self, lease: BaseLease) -> Any:
        return lease.pipeline or lease.start_pipeline(self._atomic is not False)

    def _prepared(self, lease: BaseLease) -> Any:
        """The node's own pipeline, ready for its share of the queue."""
        pipeline = self._pipeline_on(lease)
        if self.explicit_transaction:
            pipeline.multi()
        pipeline.scripts |= self.scripts
        return pipeline

    def _follow_watch(self, lease: BaseLease) -> None:
        self.watching = lease.pipeline.watching
        self._watched = (lease.server.id, lease) if self.watching else None
