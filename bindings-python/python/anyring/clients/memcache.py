"""python-memcached's Client, placing keys by a named scheme."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

from .._anyring import engine as native
from .._anyring import inflate
from ._cluster import Clustered, SocketOptions
from ._extras import needs_extra
from ._failures import Failure
from ._format import Format, codec_of, encoded
from ._members import OnChange
from ._pickles import deserialized, serialized
from ._servers import (
    Address,
    ServerList,
    Servers,
    address,
    host_and_port,
    pop_prefix,
    split_arguments,
)
from ._threads import BlockingCluster
from .values import Fragment, PhpValues, php_values

with needs_extra("memcache"):
    import memcache

if TYPE_CHECKING:
    from .._native_engine import Request

_FORMAT_ARGUMENTS = (
    "pickleProtocol",
    "pickler",
    "unpickler",
    "pload",
    "pid",
    "compressor",
    "decompressor",
)
_SAME_SERVERS: Any = object()
_LONGEST_KEY = 250


@dataclass(frozen=True)
class _Member:
    """An entry of `Client.servers`."""

    address: Address
    weight: float
    id: int
    client: "Client" = field(repr=False)

    def mark_dead(self, reason: object) -> None:
        """Takes the server out of use for `dead_retry` seconds."""
        self.client.debuglog(f"{self} is marked dead: {reason}")
        self.client._cluster.native.mark_down(self.id, self.client.dead_retry)
        self.client._cluster.refresh()

    def __str__(self) -> str:
        where = self.address
        shown = f"unix:{where}" if isinstance(where, str) else host_and_port(*where)
        return f"{shown} ({self.weight:g})"


def _storing(verb: int) -> Callable[..., Any]:
    def store(
        self: "Client",
        key: Any,
        val: object,
        time: float | timedelta = 0,
        min_compress_len: int = 0,
        noreply: bool = False,
    ) -> Any:
        key, command, token = self._key(key), verb, 0
        if verb in (native.APPEND, native.PREPEND) and self._values:
            val = Fragment.of(val)
        if verb == native.CAS:
            # With no token the stock client does a `set`.
            token = self.cas_ids.get(encoded(key))
            command, token = (native.SET, 0) if token is None else (verb, token)
        if (item := serialized(self, self._values, val, min_compress_len)) is None:
            return 0
        result = self._run((command, key, item, _seconds(time), token, None, noreply))
        if type(result) is Failure:
            return self._failed(result, 0)
        return bool(noreply) or result is True

    return store


class Client(Clustered, memcache.Client):
    """Takes python-memcached's arguments, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. `failover` says whether a dead
    server's keys go to others: by default, as under the scheme's program. `on_change` is called
    with a server's name and whether it is up. `previous` is the ring or servers being left.
    `username` and `password` are for SASL or memcached's text login, whichever a server has.
    """

    # The stock client is thread-local, and is set up again in each thread. A slot is shared.
    __slots__ = ("_cluster",)
    _cluster: BlockingCluster

    def __init__(
        self,
        servers: Servers,
        *args: Any,
        scheme: str | None = None,
        values: str | PhpValues | None = None,
        previous: Servers | None = None,
        failover: bool | None = None,
        on_change: OnChange | None = None,
        tls_context: SSLContext | None = None,
        username: str | bytes | None = None,
        password: str | bytes | None = None,
        **keywords: Any,
    ) -> None:
        arguments, options = split_arguments(memcache.Client.__init__, args, keywords)
        prefix = pop_prefix(options, servers, scheme)
        self._values = php_values(values)
        if self._values and (clash := next((n for n in _FORMAT_ARGUMENTS if n in arguments), None)):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        if not hasattr(self, "_cluster"):
            self._cluster = BlockingCluster.of(
                ServerList.of(servers, scheme, options, pairs_have_ports=False),
                previous,
                on_change,
                SocketOptions(tls_context),
                failover=failover,
                prefix=prefix,
                timeout=arguments.get("socket_timeout"),
                dead_time=arguments.get("dead_retry"),
                username=username,
                password=password,
                flush_on_return=bool(arguments.get("flush_on_reconnect")),
            )
        self._encoder = arguments.get("key_encoder")
        super().__init__(_SAME_SERVERS, **({"decompressor": inflate} | arguments))
        weak: Any = weakref.proxy(self)
        self._format = Format(
            codec=None,
            serialize=None,
            deserialize=self._values.deserialize if self._values else partial(deserialized, weak),
            keeps_bytes=not self._values,
            needs_ascii=False,
            refuse=partial(Client._refusal, weak),
        )
        self._reading = self._format._replace(codec=codec_of(self._values))

    @property
    def servers(self) -> list[_Member]:
        ids = self._cluster.members()
        nodes = [node for node in self.ring.nodes if node.name in ids]
        return [_Member(address(node.name), node.weight, ids[node.name], self) for node in nodes]

    def set_servers(self, servers: Servers, previous: Servers | None = None) -> None:
        if servers is not _SAME_SERVERS:
            super().set_servers(servers, previous)

    def forget_dead_hosts(self) -> None:
        self._cluster.router.end_waits()
        self._cluster.repair()

    def disconnect_all(self) -> None:
        self._cluster.close()

    # memcached does nothing on `quit` but close the connection.
    quit_all = disconnect_all

    def get(self, key: Any, default: Any = None) -> Any:
        return self._read((native.GET, self._key(key)), default)

    def gets(self, key: Any) -> Any:
        return self._read_with_token((native.GETS, self._key(key)))

    def gat(self, key: Any, time: float | timedelta = 0, default: Any = None) -> Any:
        """`get`, which also gives the key another expiry."""
        request = native.GAT, self._key(key), None, _seconds(time), 0, None, False
        return self._read(request, default)

    def gats(self, key: Any, time: float | timedelta = 0) -> Any:
        """`gets`, which also gives the key another expiry."""
        request = native.GATS, self._key(key), None, _seconds(time), 0, None, False
        return self._read_with_token(request)

    set, add, replace = _storing(native.SET), _storing(native.ADD), _storing(native.REPLACE)
    append, prepend, cas = _storing(native.APPEND), _storing(native.PREPEND), _storing(native.CAS)

    def delete(self, key: Any, noreply: bool = False) -> int:
        return self._amend(native.DELETE, key, 0, noreply)

    def touch(self, key: Any, time: float | timedelta = 0, noreply: bool = False) -> int:
        return self._amend(native.TOUCH, key, _seconds(time), noreply)

    def incr(self, key: Any, delta: int = 1, noreply: bool = False) -> int | None:
        return self._count(native.INCR, key, delta, noreply)

    def decr(self, key: Any, delta: int = 1, noreply: bool = False) -> int | None:
        return self._count(native.DECR, key, delta, noreply)

    def get_multi(self, keys: Iterable[Any], key_prefix: str | bytes = "") -> dict[Any, Any]:
        given = tuple(keys)
        sent = self._keys(key_prefix, given)
        request = native.GET | native.SEVERAL, sent
        results: tuple[dict[Any, Any], Any] = self._cluster.run(request, self._reading)
        found, failures = results
        self._failed_keys(failures)
        if sent is given:
            return found
        return {own: found[key] for own, key in zip(given, sent, strict=True) if key in found}

    def set_multi(
        self,
        mapping: Mapping[Any, object],
        time: float | timedelta = 0,
        key_prefix: str | bytes = "",
        min_compress_len: int = 0,
        noreply: bool = False,
    ) -> list[Any]:
        values = self._values
        items = {
            key: item
            for key, value in mapping.items()
            if (item := serialized(self, values, value, min_compress_len))
        }
        sent = self._keys(key_prefix, tuple(items))
        verb = native.SET | native.SEVERAL
        request = verb, sent, list(items.values()), _seconds(time), 0, None, noreply
        failed = self._failed_keys(self._run(request)[1])
        if not failed and len(items) == len(mapping):
            return []
        done = {own for own, key in zip(items, sent, strict=True) if key not in failed}
        return [key for key in mapping if key not in done]

    def delete_multi(
        self,
        keys: Iterable[Any],
        time: int | None = None,
        key_prefix: str | bytes = "",
        noreply: bool = False,
    ) -> int:
        if time:
            raise ValueError(f"`time` cannot be {time!r}: memcached deletes a key at once")
        sent = self._keys(key_prefix, tuple(keys))
        request = native.DELETE | native.SEVERAL, sent, None, 0, 0, None, noreply
        return int(not self._failed_keys(self._run(request)[1]))

    def flush_all(self) -> None:
        """Empties every server that answers, and then raises the error of one that did not."""
        for _, result in self._run((native.FLUSH_ALL, b"")):
            if type(result) is Failure:
                raise result.error(ConnectionError)

    def get_stats(self, stat_args: str | None = None) -> list[tuple[str, dict[str, Any]]]:
        keyless = self._format._replace(refuse=lambda _, error: ValueError(str(error)))
        results = dict(self._cluster.run((native.STATS, stat_args or ""), keyless))
        everyone = []
        for member in self.servers:
            if isinstance(lines := results.get(member.id), bytes):
                pairs = (line.partition(" ") for line in lines.decode().splitlines())
                everyone.append((str(member), {name: value for name, _, value in pairs}))
        return everyone

    def get_slab_stats(self) -> list[tuple[str, dict[str, Any]]]:
        return [(name, _by_slab(stats)) for name, stats in self.get_stats("slabs")]

    def get_slabs(self) -> list[tuple[str, dict[str, Any]]]:
        return [(name, _by_slab(stats)) for name, stats in self.get_stats("items")]

    def _run(self, request: "Request") -> Any:
        return self._cluster.run(request, self._format)

    def _read(self, request: "Request", default: Any) -> Any:
        result = self._cluster.run(request, self._reading)
        if type(result) is Failure:
            return self._failed(result, default)
        return default if result is native.MISSING else result

    def _read_with_token(self, request: "Request") -> Any:
        value, token = self._read(request, (None, None))
        if token and self.cache_cas:
            self.cas_ids[encoded(request[1])] = int(token)
        return value

    def _amend(self, verb: int, key: Any, time: int, noreply: bool) -> int:
        result = self._run((verb, self._key(key), None, time, 0, None, noreply))
        if type(result) is Failure:
            self._failed(result, 0)
            return 0
        return int(noreply or result is True)

    def _count(self, verb: int, key: Any, delta: int, noreply: bool) -> int | None:
        result = self._run((verb, self._key(key), None, 0, delta, None, noreply))
        if type(result) is Failure:
            if result.is_refusal:
                raise ValueError(result.message)
            self._failed(result, None)
            return None
        return None if noreply or result is native.MISSING else int(result)

    def _failed(self, failure: Failure, answer: Any) -> Any:
        """A call that failed gets the stock client's answer for that, unless it may have run."""
        if failure.own_error or failure.reason == native.REASON_UNKNOWN:
            raise failure.error(ConnectionError)
        self.debuglog(failure.message)
        return answer

    def _failed_keys(self, results: list[tuple[Any, Any]]) -> dict[Any, None]:
        return {key: result and self._failed(result, None) for key, result in results}

    def _key(self, key: Any) -> Any:
        if isinstance(key, tuple):
            raise TypeError("a (hash, key) pair cannot be used: the scheme places every key")
        key = self._encoder(key) if self._encoder else key
        if 0 < self.server_max_key_length < _LONGEST_KEY:
            self.check_key(key.encode() if isinstance(key, str) else key)
        return key

    def _keys(self, key_prefix: str | bytes, keys: tuple[Any, ...]) -> tuple[Any, ...]:
        """The keys of a multi-key call, where they may be numbers too."""
        is_plain = not (
            key_prefix or self._encoder or 0 < self.server_max_key_length < _LONGEST_KEY
        )
        if is_plain and {*map(type, keys)} <= {str, bytes}:
            return keys
        prefix = encoded(key_prefix)
        return tuple(
            None if key is None else prefix + (key if isinstance(key, bytes) else str(key).encode())
            for key in map(self._key, keys)
        )

    def _refusal(self, keys: Any, error: Exception) -> Exception:
        """The stock check raises a class of its own for each kind of bad key."""
        for key in keys if type(keys) is tuple else [keys]:
            try:
                self._cluster.router.stored_key(key)
            except (TypeError, ValueError):
                self.check_key(key.encode() if isinstance(key, str) else key)
                refusal: Exception = self.MemcachedKeyError(str(error))
                return refusal
        return ValueError(str(error))


def _seconds(time: float | timedelta) -> int:
    return int(time.total_seconds() if isinstance(time, timedelta) else time)


def _by_slab(stats: dict[str, Any]) -> dict[str, Any]:
    """memcached names a slab's figures `1:name` or `items:1:name`."""
    grouped: dict[str, Any] = {}
    for name, value in stats.items():
        *slab, figure = name.split(":")
        (grouped.setdefault(slab[-1], {}) if slab else grouped)[figure] = value
    return grouped
