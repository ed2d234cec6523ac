"""The arguments and methods of pymemcache's HashClient, for the blocking and asyncio clients."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from .._anyring import engine as native
from ._cluster import Cluster, Clustered, SocketOptions
from ._extras import needs_extra
from ._failures import Failure
from ._format import Format
from ._members import OnChange
from ._serdes import error_of, format_of, one_serde, token_of
from ._servers import Server, ServerList, Servers, address, node, pop_prefix, split_arguments
from .values import Fragment, PhpValues, php_values

with needs_extra("pymemcache"):
    import pymemcache

if TYPE_CHECKING:
    from .._native_engine import Request

Key: TypeAlias = str | bytes

_STOCK_PARAMETERS = inspect.signature(pymemcache.HashClient.__init__).parameters.values()
_DEFAULTS: dict[str, Any] = {each.name: each.default for each in _STOCK_PARAMETERS} | {
    # With no reply, a write to a frozen server would look like a success.
    "default_noreply": False,
    "retry_attempts": 0,
    "dead_timeout": 0,
}
_CLIENT_ARGUMENTS = (
    "no_delay",
    "socket_module",
    "socket_keepalive",
    "key_prefix",
    "default_noreply",
    "allow_unicode_keys",
    "encoding",
    "tls_context",
)
_ATTRIBUTES = (
    "retry_attempts",
    "retry_timeout",
    "dead_timeout",
    "use_pooling",
    "key_prefix",
    "ignore_exc",
    "allow_unicode_keys",
    "encoding",
    "tls_context",
)


def _storing(verb: int) -> Callable[..., Any]:
    def store(
        self: "BaseHashClient",
        key: Key,
        value: object,
        expire: int = 0,
        noreply: bool | None = None,
        flags: int | None = None,
    ) -> Any:
        format = self._format
        if verb in (native.APPEND, native.PREPEND) and self._values:
            value, format = Fragment.of(value), format._replace(codec=None)
        return self._write(verb, key, value, expire, 0, flags, noreply, format)

    return store


class BaseHashClient(Clustered, pymemcache.HashClient, ABC):
    """Takes pymemcache's arguments, except `hasher`, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. `failover` says whether a dead
    server's keys go to others: by default, as under the scheme's program. `on_change` is called
    with a server's name and whether it is up. `previous` is the ring or servers being left.
    `username` and `password` are for SASL or memcached's text login, whichever a server has.
    """

    _cluster_class: ClassVar[type[Cluster]]
    ignore_exc: bool

    def __init__(
        self,
        servers: Servers,
        *args: Any,
        scheme: str | None = None,
        values: str | PhpValues | None = None,
        previous: Servers | None = None,
        failover: bool | None = None,
        on_change: OnChange | None = None,
        username: str | bytes | None = None,
        password: str | bytes | None = None,
        **keywords: Any,
    ) -> None:
        given, options = split_arguments(pymemcache.HashClient.__init__, args, keywords)
        if "hasher" in given:
            raise TypeError("`hasher` cannot be used: the keyword argument `scheme` places keys")
        if self.client_class is not pymemcache.Client:
            raise TypeError("`client_class` cannot be used: no stock client carries the commands")
        prefix = pop_prefix(options, servers, scheme)
        if prefix and given.setdefault("key_prefix", prefix) != prefix:
            raise ValueError("`prefix` and `key_prefix` differ: give only one")
        arguments = _DEFAULTS | given
        for name in _ATTRIBUTES:
            setattr(self, name, arguments[name])
        self._values, self._noreply = php_values(values), arguments["default_noreply"]
        serde, alive = one_serde(self._values, arguments), arguments["socket_keepalive"]
        self._cluster = self._cluster_class.of(
            ServerList.of(servers, scheme, options, pairs_have_ports=True),
            previous,
            on_change,
            SocketOptions(
                arguments["tls_context"],
                (alive.idle, alive.intvl, alive.cnt) if alive else None,
                arguments["socket_module"],
            ),
            failover=failover,
            prefix=arguments["key_prefix"],
            timeout=arguments["timeout"],
            dead_time=arguments["dead_timeout"],
            retry_attempts=arguments["retry_attempts"],
            retry_time=arguments["retry_timeout"],
            username=username,
            password=password,
            connect_timeout=arguments["connect_timeout"],
            idle_timeout=arguments["pool_idle_timeout"],
            max_idle=arguments["max_pool_size"],
        )
        self._format = format_of(serde, arguments, self._cluster.router.stored_key)
        self.default_kwargs = {name: arguments[name] for name in _CLIENT_ARGUMENTS}
        self.default_kwargs["serde"] = serde

    def add_server(self, server: Server, port: int | None = None, weight: float = 1) -> None:
        """Adds a server at the end of the list."""
        added = node(server if port is None else (server, port), pairs_have_ports=True)
        added = added if weight == 1 else replace(added, weight=weight)
        self._cluster.change(lambda ring: ring.with_added([added]))

    def remove_server(self, server: Server, port: int | None = None) -> None:
        """Takes a server out of the pool for good."""
        given = node(server if port is None else (server, port), pairs_have_ports=True).name
        names = [name for name in self.ring if address(name) == address(given)] or [given]
        self._cluster.change(lambda ring: ring.with_removed(names))

    def gets(self, key: Key, default: Any = None, cas_default: Any = None) -> Any:
        return self._read((native.GETS, key), (default, cas_default))

    def gat(self, key: Key, expire: int = 0, default: Any = None) -> Any:
        """`get`, which also gives the key another expiry."""
        return self._read((native.GAT, key, None, expire, 0, None, False), default)

    def gats(self, key: Key, expire: int = 0, default: Any = None, cas_default: Any = None) -> Any:
        """`gets`, which also gives the key another expiry."""
        return self._read((native.GATS, key, None, expire, 0, None, False), (default, cas_default))

    def get_many(self, keys: Iterable[Key], gets: bool = False) -> Any:
        request = (native.GETS if gets else native.GET) | native.SEVERAL, tuple(keys)
        return self._run(request, self._format, self._found)

    def gets_many(self, keys: Iterable[Key]) -> Any:
        return self.get_many(keys, gets=True)

    set, add, replace = _storing(native.SET), _storing(native.ADD), _storing(native.REPLACE)
    append, prepend = _storing(native.APPEND), _storing(native.PREPEND)

    def cas(
        self,
        key: Key,
        value: object,
        cas: int | str | bytes,
        expire: int = 0,
        noreply: bool = False,
        flags: int | None = None,
    ) -> Any:
        return self._write(
            native.CAS, key, value, expire, token_of(cas), flags, noreply, self._format
        )

    def delete(self, key: Key, noreply: bool | None = None) -> Any:
        return self._write(native.DELETE, key, None, 0, 0, None, noreply, self._format)

    def touch(self, key: Key, expire: int = 0, noreply: bool | None = None) -> Any:
        return self._write(native.TOUCH, key, None, expire, 0, None, noreply, self._format)

    def incr(self, key: Key, value: int, noreply: bool | None = False) -> Any:
        return self._count(native.INCR, key, value, bool(noreply))

    def decr(self, key: Key, value: int, noreply: bool | None = False) -> Any:
        return self._count(native.DECR, key, value, bool(noreply))

    def set_many(
        self,
        values: Mapping[Key, Any],
        expire: int = 0,
        noreply: bool | None = None,
        flags: int | None = None,
    ) -> Any:
        def failed_keys(results: Any) -> list[Key]:
            self._raise(results[1], but=native.REASON_DOWN)
            return [key for key, _ in results[1]]

        keys, noreply = tuple(values), self._noreply if noreply is None else noreply
        request = (
            native.SET | native.SEVERAL,
            keys,
            list(values.values()),
            expire,
            0,
            flags,
            noreply,
        )
        return self._run(request, self._format, failed_keys)

    def delete_many(self, keys: Iterable[Key], noreply: bool | None = None) -> Any:
        noreply = self._noreply if noreply is None else noreply
        request = native.DELETE | native.SEVERAL, tuple(keys), None, 0, 0, None, noreply
        return self._run(request, self._format, lambda results: not self._raise(results[1]))

    get_multi, gets_multi = get_many, gets_many
    set_multi, delete_multi = set_many, delete_many

    def flush_all(self, delay: int = 0, noreply: bool | None = None) -> Any:
        """Empties every server that answers, and then raises the error of one that did not."""
        request = native.FLUSH_ALL, b"", None, delay, 0, None, False
        return self._run(request, self._format, lambda results: not self._raise(results))

    @abstractmethod
    def _run(self, request: "Request", format: Format, finish: Callable[[Any], Any]) -> Any:
        """Runs the call, and gives what `finish` makes of its results."""

    def _read(self, request: "Request", default: Any) -> Any:
        return self._run(request, self._format, partial(self._or, default=default))

    def _write(
        self,
        verb: int,
        key: Key,
        value: object,
        expire: int,
        number: int,
        flags: int | None,
        noreply: bool | None,
        format: Format,
    ) -> Any:
        def finish(result: Any) -> Any:
            if type(result) is Failure:
                return not self._raise([(key, result)])
            if noreply or result is native.MISSING:
                return True if noreply else None if verb == native.CAS else False
            return result

        noreply = self._noreply if noreply is None else noreply
        return self._run((verb, key, value, expire, number, flags, noreply), format, finish)

    def _count(self, verb: int, key: Key, amount: int, noreply: bool) -> Any:
        def finish(result: Any) -> Any:
            if type(result) is Failure:
                return not self._raise([(key, result)])
            return None if noreply or result is native.MISSING else result

        return self._run((verb, key, None, 0, amount, None, noreply), self._format, finish)

    def _or(self, result: Any, default: Any) -> Any:
        """What a read of one key gives. A key whose server is down reads as a miss."""
        if type(result) is Failure:
            self._raise([(None, result)], but=native.REASON_DOWN)
            return default
        return default if result is native.MISSING else result

    def _found(self, results: Any) -> Any:
        self._raise(results[1], but=native.REASON_DOWN)
        return results[0]

    def _raise(self, results: Iterable[tuple[object, Any]], but: int | None = None) -> bool:
        """Raises the first failure's error, unless those are ignored. Gives whether any failed."""
        failures = [result for _, result in results if type(result) is Failure]
        for failure in failures:
            if failure.reason != but and not self.ignore_exc:
                raise error_of(failure)
        return bool(failures)
