"""pymemcache's HashClient, placing keys by a named scheme."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from .._anyring import router as native
from ._extras import needs_extra
from ._foreign import require_python_value, require_uncompressed
from ._memcached import Connection, Memcached
from ._router import Failure, OnChange, Result, Routed, Router
from ._servers import Address, Server, ServerList, Servers, address, node, split_arguments
from .values import Fragment, PhpValues, php_values

with needs_extra("pymemcache"):
    import pymemcache
    from pymemcache import serde as serdes
    from pymemcache.exceptions import (
        MemcacheError,
        MemcacheIllegalInputError,
        MemcacheUnexpectedCloseError,
    )

_Key = str | bytes
_POOL_ARGUMENTS = ("max_pool_size", "pool_idle_timeout", "lock_generator")


@dataclass(frozen=True)
class _CheckedSerde:
    serde: Any
    check: Callable[[object, bytes, int], None]

    def serialize(self, key: bytes, value: object) -> Any:
        return self.serde.serialize(key, value)

    def deserialize(self, key: _Key, data: bytes, flags: int) -> Any:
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


class _Connection(Connection):
    """The stock client is given the caller's keys, which its serde sees, and sends `stored`."""

    stored: dict[_Key, bytes]

    def check_key(self, key: _Key, key_prefix: bytes) -> bytes:
        return self.stored[key]

    def _raise_errors(self, line: bytes, name: bytes) -> None:
        if self.is_refusal(line, name):
            super()._raise_errors(line, name)  # type: ignore[misc]


@cache
def _connection_class(client_class: type) -> Any:
    return type(client_class.__name__, (_Connection, client_class), {})


def _open_server(
    client_class: type, arguments: dict[str, Any], name: str, timeout: float, probe_timeout: float
) -> Memcached:
    own = {each: value for each, value in arguments.items() if each not in _POOL_ARGUMENTS}

    def connect(where: Address, limit: float | None) -> Any:
        timeouts = {
            "timeout": limit or timeout,
            "connect_timeout": own["connect_timeout"] or limit or timeout,
        }
        connection = _connection_class(client_class)(where, **(own | timeouts))
        connection._connect()
        connection.opened(connection.sock)
        return connection

    limits = arguments.get("max_pool_size"), arguments.get("pool_idle_timeout", 0)
    return Memcached(name, probe_timeout, connect, (MemcacheUnexpectedCloseError,), *limits)


class HashClient(Routed, pymemcache.HashClient):
    """Takes pymemcache's arguments, except `hasher`, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. `failover` says whether a dead
    server's keys go to others: by default, as under the scheme's program. `on_change` is called
    with a server's name and whether it is up. Threads may share a client.
    """

    _clients: dict[str, Any]

    def __init__(
        self,
        servers: Servers,
        *args: Any,
        scheme: str | None = None,
        values: str | PhpValues | None = None,
        failover: bool | None = None,
        on_change: OnChange | None = None,
        **keywords: Any,
    ) -> None:
        arguments, options = split_arguments(pymemcache.HashClient.__init__, args, keywords)
        if "hasher" in arguments:
            raise TypeError("`hasher` cannot be used: the keyword argument `scheme` places keys")
        self._values = php_values(values)
        serde = _serde(self._values, arguments)
        # With no reply, a write to a frozen server would look like a success.
        defaults = {"default_noreply": False, "retry_attempts": 0, "dead_timeout": 0}
        super().__init__([], serde=serde, **(defaults | arguments))
        self._router = Router(
            ServerList.of(servers, scheme, options, pairs_have_ports=True),
            partial(_open_server, self.client_class, self.default_kwargs),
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

    @property
    def clients(self) -> dict[str, Any]:
        """A stock client for each server, by name, for commands such as `stats`."""
        kind = pymemcache.PooledClient if self.use_pooling else self.client_class
        timeout = self._router.native.timeout(False)
        arguments = self.default_kwargs | {"timeout": timeout, "connect_timeout": timeout}
        self._clients = {
            name: self._clients.get(name) or kind(address(name), **arguments) for name in self.ring
        }
        return self._clients

    @clients.setter
    def clients(self, clients: dict[str, Any]) -> None:
        self._clients = clients

    def add_server(self, server: Server, port: int | None = None, weight: float = 1) -> None:
        """Adds a server at the end of the list."""
        added = node(server if port is None else (server, port), pairs_have_ports=True)
        added = added if weight == 1 else replace(added, weight=weight)
        self._router.set_servers(lambda ring: ring.with_added([added]))

    def remove_server(self, server: Server, port: int | None = None) -> None:
        """Takes a server out of the pool for good."""
        given = node(server if port is None else (server, port), pairs_have_ports=True).name
        names = [name for name in self.ring if address(name) == address(given)] or [given]
        self._router.set_servers(lambda ring: ring.with_removed(names))

    def get(self, key: _Key, default: Any = None) -> Any:
        def send(connection: Any, _parts: Sequence[int], stored: Sequence[bytes]) -> Any:
            connection.stored, connection.asked = {key: stored[0]}, stored
            return connection.get(key, default)

        if not (key.isascii() or self.allow_unicode_keys):
            self._check_keys([key])
        try:
            reply = self._router.read(key, send)
        except ValueError as error:
            raise MemcacheIllegalInputError(str(error)) from None
        if type(reply) is not Failure:
            return reply
        self._raise([reply], but=native.REASON_DOWN)
        return default

    def get_many(
        self, keys: Iterable[_Key], gets: bool = False, *args: Any, **kwargs: Any
    ) -> dict[_Key, Any]:
        def fetch(connection: Any, group: list[_Key]) -> dict[_Key, Any]:
            found = (connection.gets_many if gets else connection.get_many)(group, *args, **kwargs)
            if len(connection.asked) < len(group):
                # Several keys are stored as one, and only the last has been given the value.
                values = {connection.stored[key]: value for key, value in found.items()}
                return {key: values[at] for key, at in connection.stored.items() if at in values}
            return dict(found)

        replies, failures = self._run("get", list(keys), fetch)
        self._raise(failures, but=native.REASON_DOWN)
        return {key: value for reply in replies for key, value in reply.items()}

    def set_many(self, values: Mapping[_Key, Any], *args: Any, **kwargs: Any) -> list[_Key]:
        def store(connection: Any, group: list[_Key]) -> Any:
            return connection.set_many({key: values[key] for key in group}, *args, **kwargs)

        keys = list(values)
        replies, failures = self._run("set", keys, store)
        self._raise(failures, but=native.REASON_DOWN)
        failed = {keys[failure.part] for failure in failures}.union(*replies)
        return [key for key in keys if key in failed]

    def delete_many(self, keys: Iterable[_Key], *args: Any, **kwargs: Any) -> bool:
        _, failures = self._run(
            "delete", list(keys), lambda each, group: each.delete_many(group, *args, **kwargs)
        )
        self._raise(failures)
        return not failures

    get_multi = get_many
    set_multi = set_many
    delete_multi = delete_many

    def append(self, key: _Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().append(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def prepend(self, key: _Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().prepend(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def flush_all(self, *args: Any, **kwargs: Any) -> bool:
        """Empties every server that answers, and then raises the error of one that did not."""
        router = self._router
        call = router.call(native.memcached_effect("flush_all"), servers=router.native.members())
        _, failures = router.run(call, lambda each, *_: each.flush_all(*args, **kwargs))
        self._raise(failures)
        return not failures

    def close(self) -> None:
        self._router.close()
        for client in self._clients.values():
            client.close()

    # memcached does nothing on `quit` but close the connection.
    quit = disconnect_all = close

    def _run_cmd(self, cmd: str, key: _Key, default_val: Any, /, *args: Any, **kwargs: Any) -> Any:
        replies, failures = self._run(
            cmd, [key], lambda connection, _: getattr(connection, cmd)(key, *args, **kwargs)
        )
        is_read = native.memcached_effect(cmd) == native.READ
        self._raise(failures, but=native.REASON_DOWN if is_read else None)
        return default_val if failures else replies[0]

    def _run(self, command: str, keys: list[_Key], act: Callable[[Any, list[_Key]], Any]) -> Result:
        """Gives `act` each server's connection and keys."""

        def send(connection: Any, parts: Sequence[int], stored: Sequence[bytes]) -> Any:
            group = [keys[part] for part in parts]
            connection.stored, connection.asked = dict(zip(group, stored, strict=True)), set(stored)
            return act(connection, group)

        self._check_keys(keys)
        try:
            call = self._router.call(native.memcached_effect(command), keys)
        except ValueError as error:
            raise MemcacheIllegalInputError(str(error)) from None
        return self._router.run(call, send)

    def _check_keys(self, keys: list[_Key]) -> None:
        for key in () if self.allow_unicode_keys else keys:
            if isinstance(key, str) and not key.isascii():
                raise MemcacheIllegalInputError(f"Non-ASCII key: {key!r}")

    def _raise(self, failures: Sequence[Failure], but: int | None = None) -> None:
        for failure in failures:
            if failure.reason != but and not self.ignore_exc:
                raise failure.error
