"""The arguments and methods of pymemcache's HashClient, for the blocking and asyncio clients."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias

from .._anyring import router as native
from ._extras import needs_extra
from ._foreign import require_python_value, require_uncompressed
from ._memcached import Connection
from ._router import Failure, OnChange, Result, Routed, Router, Send
from ._servers import Server, ServerList, Servers, address, node, pop_prefix, split_arguments
from .values import Fragment, PhpValues, php_values

with needs_extra("pymemcache"):
    import pymemcache
    from pymemcache import serde as serdes
    from pymemcache.client.base import _readvalue
    from pymemcache.exceptions import MemcacheError, MemcacheIllegalInputError

Key: TypeAlias = str | bytes
_Act: TypeAlias = Callable[[Any, list[Key]], Any]
"""Sends a command for some keys, with a stock client that is on their server."""
POOL_ARGUMENTS = ("max_pool_size", "pool_idle_timeout", "lock_generator")


@dataclass(frozen=True)
class _CheckedSerde:
    serde: Any
    check: Callable[[object, bytes, int], None]

    def serialize(self, key: bytes, value: object) -> Any:
        return self.serde.serialize(key, value)

    def deserialize(self, key: Key, data: bytes, flags: int) -> Any:
        # No program marks anything but plain bytes with 0.
        if flags:
            self.check(key, data, flags)
        return self.serde.deserialize(key, data, flags)


def _serde(values: PhpValues | None, arguments: dict[str, Any]) -> Any:
    """Takes the arguments about values out of `arguments`, and gives the one serde to use."""
    given = {name: arguments.pop(name, None) for name in ("serde", "serializer", "deserializer")}
    if values:
        if clash := next((name for name, value in given.items() if value), None):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        return values
    own, serializer, deserializer = given.values()
    serde = own or serdes.LegacyWrappingSerde(serializer, deserializer)
    unpickles = isinstance(own, serdes.PickleSerde | serdes.CompressedSerde)
    if unpickles or serde.deserialize is serdes.python_memcache_deserializer:
        return _CheckedSerde(serde, require_python_value)
    return serde if own or deserializer else _CheckedSerde(serde, require_uncompressed)


class StockConnection(Connection):
    """The stock client is given the caller's keys, which its serde sees, and sends `stored`."""

    stored: dict[Key, bytes]

    def check_key(self, key: Key, key_prefix: bytes) -> bytes:
        return self.stored[key]

    def _raise_errors(self, line: bytes, name: bytes) -> None:
        if self.is_refusal(line, name):
            super()._raise_errors(line, name)  # type: ignore[misc]

    def refuse(self, line: bytes) -> None:
        self._raise_errors(line, b"get")

    def _extract_value(self, expect_cas: bool, line: bytes, buf: bytes, *keys: Any) -> Any:
        if not self.is_placeholder:
            return super()._extract_value(expect_cas, line, buf, *keys)  # type: ignore[misc]
        # Its empty line is read, with no serde to take offence, and filed under no key.
        return None, None, _readvalue(self.sock, buf, 0)[0]  # type: ignore[attr-defined]


class BaseHashClient(Routed, pymemcache.HashClient, ABC):
    """Takes pymemcache's arguments, except `hasher`, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. `failover` says whether a dead
    server's keys go to others: by default, as under the scheme's program. `on_change` is called
    with a server's name and whether it is up. `previous` is the ring or servers being left.
    """

    _router_class: ClassVar[Callable[..., Router[Any]]]
    _open_server: ClassVar[Callable[..., Any]]
    """Takes the stock client's class and arguments, and then what the router gives."""

    def __init__(
        self,
        servers: Servers,
        *args: Any,
        scheme: str | None = None,
        values: str | PhpValues | None = None,
        previous: Servers | None = None,
        failover: bool | None = None,
        on_change: OnChange | None = None,
        **keywords: Any,
    ) -> None:
        arguments, options = split_arguments(pymemcache.HashClient.__init__, args, keywords)
        if "hasher" in arguments:
            raise TypeError("`hasher` cannot be used: the keyword argument `scheme` places keys")
        prefix = pop_prefix(options, servers, scheme)
        if prefix and arguments.setdefault("key_prefix", prefix) != prefix:
            raise ValueError("`prefix` and `key_prefix` differ: give only one")
        self._values = php_values(values)
        self._serde = serde = _serde(self._values, arguments)
        # With no reply, a write to a frozen server would look like a success.
        defaults = {"default_noreply": False, "retry_attempts": 0, "dead_timeout": 0}
        super().__init__([], serde=serde, **(defaults | arguments))
        self._router = type(self)._router_class(
            ServerList.of(servers, scheme, options, pairs_have_ports=True),
            previous,
            partial(type(self)._open_server, self.client_class, self.default_kwargs),
            MemcacheError,
            on_change,
            protocol=native.MEMCACHED,
            failover=failover,
            prefix=self.key_prefix,
            timeout=arguments.get("timeout"),
            dead_time=self.dead_timeout,
            retry_attempts=self.retry_attempts,
            retry_time=self.retry_timeout,
        )

    def add_server(self, server: Server, port: int | None = None, weight: float = 1) -> None:
        """Adds a server at the end of the list."""
        added = node(server if port is None else (server, port), pairs_have_ports=True)
        added = added if weight == 1 else replace(added, weight=weight)
        self._router.change(lambda ring: ring.with_added([added]))

    def remove_server(self, server: Server, port: int | None = None) -> None:
        """Takes a server out of the pool for good."""
        given = node(server if port is None else (server, port), pairs_have_ports=True).name
        names = [name for name in self.ring if address(name) == address(given)] or [given]
        self._router.change(lambda ring: ring.with_removed(names))

    def get_many(self, keys: Iterable[Key], gets: bool = False, *args: Any, **kwargs: Any) -> Any:
        def fetch(connection: Any, group: list[Key]) -> dict[Key, Any]:
            found = (connection.gets_many if gets else connection.get_many)(group, *args, **kwargs)
            found.pop(None, None)
            if len(connection.asked) < len(group):
                # Several keys are stored as one, and only the last has been given the value.
                values = {connection.stored[key]: value for key, value in found.items()}
                return {key: values[at] for key, at in connection.stored.items() if at in values}
            return dict(found)

        def finish(result: Result) -> dict[Key, Any]:
            self._raise(result.failures, but=native.REASON_DOWN)
            return {key: value for reply in result.replies for key, value in reply.items()}

        return self._run("get", list(keys), fetch, finish)

    def set_many(self, values: Mapping[Key, Any], *args: Any, **kwargs: Any) -> Any:
        def store(connection: Any, group: list[Key]) -> Any:
            return connection.set_many({key: values[key] for key in group}, *args, **kwargs)

        def finish(result: Result) -> list[Key]:
            self._raise(result.failures, but=native.REASON_DOWN)
            failed = {keys[failure.part] for failure in result.failures}.union(*result.replies)
            return [key for key in keys if key in failed]

        keys = list(values)
        return self._run("set", keys, store, finish)

    def delete_many(self, keys: Iterable[Key], *args: Any, **kwargs: Any) -> Any:
        def delete(connection: Any, group: list[Key]) -> Any:
            return connection.delete_many(group, *args, **kwargs)

        return self._run("delete", list(keys), delete, self._is_done)

    get_multi = get_many
    set_multi = set_many
    delete_multi = delete_many

    def append(self, key: Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().append(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def prepend(self, key: Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().prepend(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def flush_all(self, *args: Any, **kwargs: Any) -> Any:
        """Empties every server that answers, and then raises the error of one that did not."""
        router = self._router
        call = router.call(native.memcached_effect("flush_all"), servers=router.native.members())
        return self._perform(call, lambda each, *_: each.flush_all(*args, **kwargs), self._is_done)

    @abstractmethod
    def _perform(self, call: native.Call, send: Send, finish: Callable[[Result], Any]) -> Any:
        """Runs the call, and gives what `finish` makes of it."""

    def _run_cmd(self, cmd: str, key: Key, default_val: Any, /, *args: Any, **kwargs: Any) -> Any:
        def finish(result: Result) -> Any:
            is_read = native.memcached_effect(cmd) == native.READ
            self._raise(result.failures, but=native.REASON_DOWN if is_read else None)
            return default_val if result.failures else result.replies[-1]

        return self._run(cmd, [key], lambda at, _: getattr(at, cmd)(key, *args, **kwargs), finish)

    def _run(
        self, command: str, keys: list[Key], act: _Act, finish: Callable[[Result], Any]
    ) -> Any:
        def send(connection: Any, parts: Sequence[int], stored: Sequence[bytes]) -> Any:
            group = [keys[part] for part in parts]
            connection.stored, connection.asked = dict(zip(group, stored, strict=True)), set(stored)
            return act(connection, group)

        return self._perform(self._call(command, keys), send, finish)

    def _call(self, command: str, keys: list[Key]) -> native.Call:
        self._check_keys(keys)
        try:
            return self._router.call(native.memcached_effect(command), keys)
        except ValueError as error:
            raise MemcacheIllegalInputError(str(error)) from None

    def _check_keys(self, keys: list[Key]) -> None:
        for key in () if self.allow_unicode_keys else keys:
            if isinstance(key, str) and not key.isascii():
                raise MemcacheIllegalInputError(f"Non-ASCII key: {key!r}")

    def _is_done(self, result: Result) -> bool:
        self._raise(result.failures)
        return not result.failures

    def _raise(self, failures: Sequence[Failure], but: int | None = None) -> None:
        for failure in failures:
            if failure.reason != but and not self.ignore_exc:
                raise failure.error
