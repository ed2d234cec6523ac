"""python-memcached's Client, placing keys by a named scheme."""

import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

from .. import Node
from .._anyring import inflate
from .._anyring import router as native
from ._blocking import BlockingRouter
from ._extras import needs_extra
from ._foreign import require_python_value
from ._memcached import Connection, Memcached
from ._router import Failure, OnChange, Result, Routed
from ._servers import (
    Address,
    ServerList,
    Servers,
    address,
    host_and_port,
    pop_prefix,
    split_arguments,
)
from .values import Fragment, PhpValues, php_values

with needs_extra("memcache"):
    import memcache

_Stock: Any = memcache.Client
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


@dataclass(frozen=True)
class _Received:
    """Stands in for a server whose value has been read already."""

    data: bytes

    def recv(self, _size: int) -> bytes:
        return self.data


@dataclass(frozen=True)
class _Encoded:
    """Stands in for a value that has been serialized already."""

    store_info: tuple[int, int, bytes]


class _RefusalError(ValueError):
    """The server answered with an error."""


def _spec(where: Address) -> str:
    if isinstance(where, str):
        return f"unix:{where}"
    return ("inet6:" if ":" in where[0] else "inet:") + host_and_port(*where)


class _Host(Connection, memcache._Host):
    """One connection. It raises what the stock client would swallow, or answer by sending again."""

    command = b""
    _failure: OSError | None = None

    def __init__(self, where: Address, timeout: float) -> None:
        super().__init__(_spec(where))
        self.socket = socket.socket(self.family)
        try:
            self.socket.settimeout(timeout)
            self.socket.connect(self.address)
        except OSError:
            self.socket.close()
            raise
        self.opened(self.socket)

    def mark_dead(self, reason: object) -> NoReturn:
        self.close_socket()
        self._failure = self._failure or (
            reason if isinstance(reason, OSError) else ConnectionResetError(str(reason))
        )
        raise self._failure

    def refuse(self, line: bytes) -> NoReturn:
        raise _RefusalError(line.decode(errors="replace"))

    def readline(self, raise_exception: bool = False) -> bytes:
        line: bytes = memcache._Host.readline(self)
        # A refused `set` is reported key by key.
        if self.is_refusal(line, self.command) and self.command != b"set":
            self.refuse(line)
        if self.is_placeholder:
            self.recv(2)
            return self.readline()
        return line


class _Member(memcache._Host):
    """An entry of `Client.servers`."""

    def __init__(self, node: Node, server: int, client: "Client") -> None:
        spec = _spec(address(node.name)), node.weight
        super().__init__(spec, client.debug, client.dead_retry, client.socket_timeout)
        self._router, self._server = client._router, server

    def mark_dead(self, reason: object) -> None:
        super().mark_dead(reason)
        self._router.mark_down(self._server, self.dead_retry)


class _FlushedOnReturn(Memcached):
    """For `flush_on_reconnect`. A broken connection alone moves no key, and flushes nothing."""

    was_dead = False

    def probe(self) -> None:
        was_dead, self.was_dead = self.was_dead, True
        super().probe()
        if was_dead:
            outcome, error = self.attempt(_flush, (), ())
            if outcome != native.DONE:
                raise error
        self.was_dead = False


def _flush(host: _Host, *_: object) -> None:
    host.command = b"flush_all"
    host.flush()


def _open_server(flushes: bool, name: str, timeout: float, probe_timeout: float) -> Memcached:
    kind = _FlushedOnReturn if flushes else Memcached
    return kind(name, probe_timeout, lambda where, limit: _Host(where, limit or timeout))


class Client(Routed, memcache.Client):
    """Takes python-memcached's arguments, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. `failover` says whether a dead
    server's keys go to others: by default, as under the scheme's program. `on_change` is called
    with a server's name and whether it is up. `previous` is the ring or servers being left.
    """

    # The stock client is thread-local, and is set up again in each thread. A slot is shared.
    __slots__ = ("_router",)
    _router: BlockingRouter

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
        arguments, options = split_arguments(_Stock.__init__, args, keywords)
        prefix = pop_prefix(options, servers, scheme)
        self._values = php_values(values)
        if self._values and (clash := next((n for n in _FORMAT_ARGUMENTS if n in arguments), None)):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        if not hasattr(self, "_router"):
            self._router = BlockingRouter(
                ServerList.of(servers, scheme, options, pairs_have_ports=False),
                previous,
                partial(_open_server, bool(arguments.get("flush_on_reconnect"))),
                ConnectionError,
                on_change,
                protocol=native.MEMCACHED,
                failover=failover,
                prefix=prefix,
                timeout=arguments.get("socket_timeout"),
                dead_time=arguments.get("dead_retry"),
            )
        # The stock client would encode a key twice in its multi-key calls.
        self._own_key_encoder = arguments.pop("key_encoder", None)
        self._host: Any = None
        super().__init__(_SAME_SERVERS, **({"decompressor": inflate} | arguments))

    @property
    def servers(self) -> list[Any]:
        """While the stock client serves one server, it sees no other."""
        if self._host:
            return [self._host]
        members = self._router.members()
        nodes = [node for node in self.ring.nodes if node.name in members]
        return [_Member(node, members[node.name], self) for node in nodes]

    def set_servers(self, servers: Servers, previous: Servers | None = None) -> None:
        if servers is not _SAME_SERVERS:
            super().set_servers(servers, previous)

    def forget_dead_hosts(self) -> None:
        self._router.native.end_waits()
        for server in self._router.native.members():
            self._router.repair(server)

    def disconnect_all(self) -> None:
        self._router.close()

    # memcached does nothing on `quit` but close the connection.
    quit_all = disconnect_all

    def append(self, key: Any, val: object, *args: Any, **kwargs: Any) -> Any:
        return super().append(key, Fragment.of(val) if self._values else val, *args, **kwargs)

    def prepend(self, key: Any, val: object, *args: Any, **kwargs: Any) -> Any:
        return super().prepend(key, Fragment.of(val) if self._values else val, *args, **kwargs)

    def get(self, key: Any, default: Any = None) -> Any:
        if self._own_key_encoder or type(key) is tuple:
            key = self._own_key(key)
        try:
            item = self._router.read(key, _Host.fetch)
        except (TypeError, ValueError) as error:
            self._refuse([key], error)
        if type(item) is tuple:
            return self._decoded(key, item[0], item[1])
        if item:
            self._raise([item])
        return default

    def delete(self, key: Any, noreply: bool = False) -> Any:
        return self._run_one("delete", key, 0, lambda at: _Stock.delete(self, at, noreply))

    def touch(self, key: Any, time: int = 0, noreply: bool = False) -> Any:
        return self._run_one("touch", key, 0, lambda at: _Stock.touch(self, at, time, noreply))

    def get_multi(self, keys: Iterable[Any], key_prefix: str | bytes = "") -> dict[Any, Any]:
        def fetch(parts: Sequence[int], stored: Sequence[bytes]) -> list[tuple[Any, Any]]:
            found = _Stock.get_multi(self, stored)
            pairs = zip(parts, stored, strict=True)
            return [(given[part], found[key]) for part, key in pairs if key in found]

        given = list(keys)
        replies, _ = self._run("get", self._prefixed(key_prefix, given), fetch)
        return {key: value for reply in replies for key, value in reply}

    def set_multi(
        self,
        mapping: Mapping[Any, object],
        time: int = 0,
        key_prefix: str | bytes = "",
        min_compress_len: int = 0,
        noreply: bool = False,
    ) -> list[Any]:
        def store(parts: Sequence[int], stored: Sequence[bytes]) -> list[Any]:
            pairs = list(zip(stored, parts, strict=True))
            items = {key: _Encoded(infos[given[part]]) for key, part in pairs}
            failed = set(_Stock.set_multi(self, items, time, "", min_compress_len, noreply))
            return [given[part] for key, part in pairs if key not in failed]

        # The stock client would wait for a reply to a value that it found too large to send.
        infos = {
            key: self._val_to_store_info(val, min_compress_len) for key, val in mapping.items()
        }
        given = [key for key, store_info in infos.items() if store_info]
        done = set().union(*self._run("set", self._prefixed(key_prefix, given), store).replies)
        return [key for key in mapping if key not in done]

    def delete_multi(
        self,
        keys: Iterable[Any],
        time: int | None = None,
        key_prefix: str | bytes = "",
        noreply: bool = False,
    ) -> int:
        _, failures = self._run(
            "delete",
            self._prefixed(key_prefix, keys),
            lambda _, stored: _Stock.delete_multi(self, stored, time, "", noreply),
        )
        return int(not failures)

    def flush_all(self) -> None:
        """Empties every server that answers, and then raises the error of one that did not."""
        for failure in self._run_everywhere("flush_all", _Stock.flush_all).failures:
            raise failure.error

    def get_stats(self, stat_args: str | None = None) -> list[Any]:
        return self._statistics(lambda _: _Stock.get_stats(self, stat_args))

    def get_slab_stats(self) -> list[Any]:
        return self._statistics(_Stock.get_slab_stats)

    def get_slabs(self) -> list[Any]:
        return self._statistics(_Stock.get_slabs)

    def _statistics(self, ask: Callable[["Client"], list[Any]]) -> list[Any]:
        def weighed(_: Client) -> list[Any]:
            self._host.weight = weights.get(self._host.address, 1)
            return ask(self)

        weights = {member.address: member.weight for member in self.servers}
        return [each for reply in self._run_everywhere("stats", weighed).replies for each in reply]

    def _get(self, cmd: str, key: Any, default: Any = None) -> Any:
        return self._run_one(cmd, key, default, lambda at: _Stock._get(self, cmd, at, default))

    def _set(self, cmd: str, key: Any, val: object, *args: Any) -> Any:
        def store(stored: bytes) -> Any:
            # With no token the stock client does a `set`, and would route the key again.
            command = "set" if cmd == "cas" and stored not in self.cas_ids else cmd
            self._host.command = command.encode()
            return _Stock._set(self, command, stored, val, *args)

        return self._run_one(cmd, key, 0, store)

    def _incrdecr(self, cmd: str, key: Any, *args: Any) -> Any:
        act = lambda _, stored: _Stock._incrdecr(self, cmd, stored[0], *args)  # noqa: E731
        replies, failures = self._run(cmd, [self._own_key(key)], act)
        if failures and failures[0].reason == native.REASON_REFUSED:
            raise failures[0].error
        return None if failures else replies[0]

    def _run_one(self, command: str, key: Any, failed: Any, act: Callable[[bytes], Any]) -> Any:
        replies, failures = self._run(command, [self._own_key(key)], lambda _, keys: act(keys[0]))
        return failed if failures else replies[-1]

    def _run(self, command: str, keys: list[Any], act: Callable[..., Any]) -> Result:
        try:
            call = self._router.call(native.memcached_effect(command), keys)
        except (TypeError, ValueError) as error:
            self._refuse(keys, error)
        result = self._router.run(call, partial(self._send, command.encode(), act))
        self._raise(result.failures)
        return result

    def _run_everywhere(self, command: str, act: Callable[["Client"], Any]) -> Result:
        router = self._router
        call = router.call(native.memcached_effect(command), servers=router.native.members())
        return router.run(call, partial(self._send, command.encode(), lambda *_: act(self)))

    def _send(
        self,
        command: bytes,
        act: Callable[..., Any],
        host: _Host,
        parts: Sequence[int],
        stored: Sequence[bytes],
    ) -> Any:
        host.command, host.buffer = command, b""
        host.asked = stored if len(stored) == 1 else set(stored)
        outer, self._host = self._host, host
        try:
            return act(parts, stored)
        finally:
            self._host = outer

    def _raise(self, failures: Sequence[Failure]) -> None:
        """A call that failed gets the stock client's answer for that, unless it may have run."""
        for _, reason, error in failures:
            is_callers = reason == native.REASON_REFUSED and not isinstance(error, _RefusalError)
            if is_callers or reason == native.REASON_UNKNOWN:
                raise error
            self.debuglog(str(error))

    def _refuse(self, keys: list[Any], error: Exception) -> NoReturn:
        # The stock check has a class for each kind of bad key.
        for key in keys:
            self.check_key(self._encode_key(key))
        raise self.MemcachedKeyError(str(error)) from None

    def _own_key(self, key: Any) -> Any:
        if isinstance(key, tuple):
            raise TypeError("a (hash, key) pair cannot be used: the scheme places every key")
        return self._own_key_encoder(key) if self._own_key_encoder else key

    def _prefixed(self, key_prefix: str | bytes, keys: Iterable[Any]) -> list[Any]:
        """The keys of a multi-key call, where they may be numbers too."""
        prefix = self._encode_key(key_prefix)
        encoded = (self._encode_key(self._own_key(key)) for key in keys)
        return [
            None if key is None else prefix + (key if isinstance(key, bytes) else str(key).encode())
            for key in encoded
        ]

    def _get_server(self, key: bytes) -> tuple[_Host, bytes]:
        return self._host, key

    def _map_and_prefix_keys(
        self, keys: Iterable[bytes], _prefix: str
    ) -> tuple[dict[_Host, list[bytes]], dict[bytes, bytes]]:
        same = {key: key for key in keys}
        return {self._host: list(same)}, same

    def _val_to_store_info(self, val: object, min_compress_len: int) -> Any:
        if isinstance(val, _Encoded):
            return val.store_info
        if not self._values:
            return super()._val_to_store_info(val, min_compress_len)
        values = self._values
        if min_compress_len:
            values = replace(values, compress_threshold=min_compress_len + 1)
        data, flags = values.serialize(None, val)
        return 0 if 0 < self.server_max_value_length < len(data) else (flags, len(data), data)

    def _recv_value(self, server: _Host, flags: int, rlen: int) -> Any:
        return self._decoded(server.key, server.recv(rlen + 2)[:-2], flags)

    def _decoded(self, key: str | bytes, data: bytes, flags: int) -> Any:
        if self._values:
            return self._values.deserialize(key, data, flags)
        if not flags:
            return data
        require_python_value(key, data, flags)
        return super()._recv_value(_Received(data + b"\r\n"), flags, len(data))
