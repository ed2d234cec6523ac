"""The body of ShardedRedis and its pipeline, which the blocking and asyncio forms share."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar

from redis import ResponseError

from ... import Ring
from ..._anyring import dispatch
from .._members import Members, OnChange, Routed
from .._servers import ServerList, Servers, scheme_options
from ..values import PhpRedis
from .job import Command, Job, Watch, Words
from .modules import Modules
from .settings import arguments_for, check_arguments
from .shards import Shards
from .values import RedisValues


class BaseShardedRedis(Routed, Modules):
    """redis-py's commands over several standalone servers.

    Keyword arguments are the scheme's options, and `Redis` arguments for every node. Where nodes
    need different arguments, `connect` makes the client for a node's name. `prefix` is put before
    every key, and is hashed if the scheme's program hashes it.

    A dead node is an error. `failover=True` says that the data is only a cache: the node's keys
    then go where the scheme sends them, for at least `dead_timeout` seconds. `on_change` is
    called with a node's name and whether it is up. `previous` is the ring or servers being left.
    With `values`, values are read and written as phpredis has them.
    """

    _shards_class: ClassVar[Any]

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
        common = {name: value for name, value in keywords.items() if name not in known}
        check_arguments(common, connect is not None)
        stock = self._stock_class = self._shards_class.node_class.client_class
        arguments = partial(arguments_for, client_class=stock, common=common)
        self._callbacks: dict[str, Any] = {}
        self._shards: Shards[Any] = self._shards_class(
            ServerList.of(
                servers,
                scheme,
                options,
                pairs_have_ports=True,
                check=partial(_check, None if connect else arguments),
            ),
            previous,
            partial(_open, connect, stock, arguments, self._callbacks),
            on_change,
            failover=failover,
            prefix=prefix,
            hash_tag=hash_tag,
            dead_time=dead_timeout,
            timeout=common.get("socket_timeout"),
        )
        settings = self._shards.first_settings
        self._settings: dict[str, Any] = settings[0]
        self._values = None if values is None else RedisValues(values, settings)
        self._is_utf8 = codecs.lookup(self.get_encoder().encoding).name == "utf-8"

    @property
    def _members(self) -> Members:
        return self._shards

    @property
    def clients(self) -> Mapping[str, Any]:
        """Each node's own client, by name."""
        members = self._shards.members().items()
        return MappingProxyType({name: self._shards.node(each).client for name, each in members})

    def client_for(self, key: Any) -> Any:
        """The client of the node that has this key, or this channel."""
        return self._shards.node(self._shards.place(key)).client

    def lock(self, *args: Any, **kwargs: Any) -> Any:
        # Its scripts compare the token as it was given.
        plain = copy(self)
        plain._values = None
        return self._stock_class.lock(plain, *args, **kwargs)

    def set_response_callback(self, command: str, callback: Any) -> None:
        """For every node. A command that is split gets it for each node's share."""
        self._callbacks[command] = callback
        for client in self._shards.open_clients():
            client.set_response_callback(command, callback)

    def get_encoder(self) -> Any:
        return self._shards.encoder

    def get_connection_kwargs(self) -> dict[str, Any]:
        """Those of the first node. Some commands look there for `decode_responses`."""
        return self._settings

    def _words(self, args: Words) -> Words:
        if self._values:
            args = self._values.pack(args)
        # redis-py gives a subcommand as part of the name.
        if type(name := args[0]) is not str or " " in name:
            args = *name.split(), *args[1:]
        return args if self._is_utf8 else self._shards.encoded_words(args)

    def _reply(self, args: Words, reply: Any) -> Any:
        if isinstance(reply, Exception):
            raise reply
        return self._values.unpack(args, reply) if self._values else reply


def _check(arguments: Callable[[str], object] | None, ring: Ring) -> None:
    if not ring:
        raise ValueError("`servers` is empty")
    if arguments:
        for name in ring:
            arguments(name)


def _open(
    connect: Callable[[str], Any] | None,
    stock: Any,
    arguments: Callable[[str], dict[str, Any]],
    callbacks: Mapping[str, Any],
    name: str,
) -> tuple[Any, Mapping[str, Any]]:
    given = {} if connect else arguments(name)
    client = connect(name) if connect else stock(**given)
    for command, callback in callbacks.items():
        client.set_response_callback(command, callback)
    return client, given


class BasePipeline:
    """Mixed into redis-py's Pipeline, which queues the commands. It has no pool."""

    command_stack: list[Any]
    explicit_transaction: bool
    scripts: set[Any]
    watching: bool
    raise_first_error: Callable[..., None]

    def __init__(self, sharded: BaseShardedRedis, transaction: bool | None) -> None:
        self._sharded, self._is_atomic = sharded, transaction
        self._watch: Watch | None = None
        super().__init__(None, {}, transaction, None)  # type: ignore[call-arg]

    def get_encoder(self) -> Any:
        return self._sharded.get_encoder()

    def get_connection_kwargs(self) -> Any:
        return self._sharded.get_connection_kwargs()

    def _run_now(self, args: Words, options: dict[str, Any]) -> Any:
        """Runs WATCH, or what follows it before MULTI, on the watched keys' connection."""
        watch = self._watch = self._watch or Watch()
        watch.needs_unwatch = True
        job = Job([(args, options)], [self._sharded._words(args)], watch)
        return self._sharded._shards.run(job, dispatch.WATCHING)

    def _reply_now(self, args: Words, reply: Any) -> Any:
        reply = self._sharded._reply(args, reply)
        if self._watch and not self.watching:
            self._watch.key, self.watching = self._sharded._shards.encoded(args[1]), True
        return reply

    def _run_queued(self) -> Any:
        if not self.watching:
            self._end_watch()
        if self._is_atomic or self.explicit_transaction or self.watching:
            manner = dispatch.TRANSACTION
        else:
            manner = dispatch.PLAIN if self._is_atomic is False else dispatch.TRANSACTIONS
        words = [self._sharded._words(args) for args, _ in self.command_stack]
        scripts = [self._sharded._shards.encoded(each.script) for each in self.scripts]
        job = Job(self.command_stack, words, self._watch, scripts)
        return self._sharded._shards.run(job, manner)

    def _replies(self, replies: list[Any], raise_on_error: bool) -> list[Any]:
        commands: Sequence[Command] = self.command_stack
        for reply in replies:
            # redis-py hands back only the server's errors.
            if isinstance(reply, Exception) and not isinstance(reply, ResponseError):
                raise reply
        if values := self._sharded._values:
            replies = list(map(values.unpack, (args for args, _ in commands), replies))
        if raise_on_error:
            self.raise_first_error(commands, replies)
        return replies

    def _end_watch(self) -> bool:
        watch, self._watch, self.watching = self._watch, None, False
        if watch:
            watch.is_over = True
            if watch.connection:
                watch.node.end_watch(watch)
        return True
