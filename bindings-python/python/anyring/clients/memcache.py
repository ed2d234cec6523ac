"""python-memcached's Client, placing keys by a named scheme."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .. import Node, Ring
from .._anyring import inflate
from ._extras import needs_extra
from ._foreign import require_python_value
from ._health import PROBE_KEY, is_stale
from ._keys import KeyRules
from ._pool import Pool
from ._servers import Servers, address, host_and_port, ring_of, split_arguments
from .values import Fragment, PhpValues, php_values

with needs_extra("memcache"):
    import memcache

_FORMAT_ARGUMENTS = (
    "pickleProtocol",
    "pickler",
    "unpickler",
    "pload",
    "pid",
    "compressor",
    "decompressor",
)


class _StoredKey(bytes):
    """A key as the server has it. The stock client passes some keys through its hooks twice."""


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


class _Host(memcache._Host):
    def __init__(self, node: Node, client: "Client") -> None:
        where = address(node.name)
        if isinstance(where, str):
            spec = f"unix:{where}"
        else:
            spec = ("inet6:" if ":" in where[0] else "inet:") + host_and_port(*where)
        super().__init__(
            (spec, node.weight), client.debug, client.dead_retry, client.socket_timeout
        )
        # The stock host would flush after any broken connection, though no key had moved.
        self._flushes_on_return = client.flush_on_reconnect
        self._spec = spec
        self._name, self._pool, self._failover = node.name, client._pool, client._failover

    def connect(self) -> int:
        """The stock client would take a closed or broken connection for a dead server."""
        if self._pool.is_up(self._name):
            self.deaduntil = 0
        if is_stale(self.socket):
            self.close_socket()
        connected: int = super().connect()
        return connected

    def mark_dead(self, reason: object) -> None:
        was_connected = self.socket is not None
        super().mark_dead(reason)
        if was_connected and self._is_dead():
            self.mark_down()

    def mark_down(self) -> None:
        self.flush_on_next_connect = self._flushes_on_return
        self._pool.mark_down(self._name, self.dead_retry, failover=self._failover)

    def _is_dead(self) -> bool:
        probe = memcache._Host(self._spec, socket_timeout=self.socket_timeout)
        try:
            if not probe.connect():
                return True
            probe.send_cmd(f"get {PROBE_KEY}")
            return not probe.readline()
        except OSError:
            return True
        finally:
            probe.close_socket()


class Client(memcache.Client):
    """Takes python-memcached's arguments, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. With `failover`, the keys of
    a dead server go where the scheme's program sends them, until `dead_retry` has passed.
    """

    def __init__(
        self,
        servers: Servers,
        *args: Any,
        scheme: str | None = None,
        values: str | PhpValues | None = None,
        failover: bool = True,
        **keywords: Any,
    ) -> None:
        arguments, self._options = split_arguments(memcache.Client.__init__, args, keywords)
        self._scheme = scheme
        self._failover = failover
        self._values = php_values(values)
        if self._values and (clash := next((n for n in _FORMAT_ARGUMENTS if n in arguments), None)):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        # The stock client would encode a key twice in its multi-key calls.
        self._own_key_encoder = arguments.pop("key_encoder", None) or (lambda key: key)
        arguments.setdefault("decompressor", inflate)
        super().__init__(servers, **arguments)

    @property
    def ring(self) -> Ring:
        """The ring in use in this thread, in which the dead servers are down."""
        self._pool.revive()
        return self._pool.ring

    def set_servers(self, servers: Servers) -> None:
        ring = ring_of(servers, self._scheme, self._options, pairs_have_ports=False)
        self._scheme, self._options = ring.scheme, dict(ring.options)
        self._pool = Pool(ring)
        self._key_rules = KeyRules(ring)
        self._hosts = {node.name: _Host(node, self) for node in ring.nodes}
        self.servers = list(self._hosts.values())

    def forget_dead_hosts(self) -> None:
        super().forget_dead_hosts()
        self._pool.revive(everyone=True)

    def append(self, key: Any, val: object, *args: Any, **kwargs: Any) -> Any:
        return super().append(key, Fragment.of(val) if self._values else val, *args, **kwargs)

    def prepend(self, key: Any, val: object, *args: Any, **kwargs: Any) -> Any:
        return super().prepend(key, Fragment.of(val) if self._values else val, *args, **kwargs)

    def get_multi(self, keys: Iterable[Any], key_prefix: str | bytes = "") -> dict[Any, Any]:
        stored = {key: self._prefixed(key_prefix, key) for key in keys}
        with self._no_unread_replies():
            found = super().get_multi(stored.values())
        return {key: found[as_stored] for key, as_stored in stored.items() if as_stored in found}

    def set_multi(
        self,
        mapping: Mapping[Any, object],
        time: int = 0,
        key_prefix: str | bytes = "",
        min_compress_len: int = 0,
        noreply: bool = False,
    ) -> list[Any]:
        stored = {key: self._prefixed(key_prefix, key) for key in mapping}
        # The stock client would wait for a reply to a value that it found too large to send.
        items = {
            stored[key]: _Encoded(store_info)
            for key, value in mapping.items()
            if (store_info := self._val_to_store_info(value, min_compress_len))
        }
        with self._no_unread_replies():
            failed = set(super().set_multi(items, time, "", min_compress_len, noreply))
        # The stock client counts a key as stored if it had no server, or lost it on the way.
        served = {key for host, keys in self._last_groups.items() if host.socket for key in keys}
        return [key for key in mapping if stored[key] in failed or stored[key] not in served]

    @contextmanager
    def _no_unread_replies(self) -> Iterator[None]:
        """A reply left unread by an error would be taken for the answer to the next command."""
        try:
            yield
        except BaseException:
            self.disconnect_all()
            raise

    def _encode_key(self, key: Any) -> Any:
        if isinstance(key, _StoredKey):
            return key
        key = self._own_key(key)
        # The stock client's check_key refuses the rest.
        return _StoredKey(self._key_rules.stored(key)) if key and isinstance(key, bytes) else key

    def _own_key(self, key: Any) -> Any:
        if isinstance(key, tuple):
            raise TypeError("a (hash, key) pair cannot be used: the scheme places every key")
        return super()._encode_key(self._own_key_encoder(key))

    def _prefixed(self, key_prefix: str | bytes, key: Any) -> _StoredKey:
        """The stored form of one key of a multi-key call, where it may be a number too."""
        if isinstance(key, _StoredKey):
            return key
        if key is None:
            raise self.MemcachedKeyNoneError("Key is None")
        key = self._own_key(key)
        key = super()._encode_key(key_prefix) + (key if isinstance(key, bytes) else b"%r" % key)
        stored = _StoredKey(self._key_rules.stored(key))
        if self.do_check_key:
            self.check_key(stored)
        return stored

    def _get_server(self, key: bytes) -> tuple[_Host, bytes] | tuple[None, None]:
        hashed = self._key_rules.hashed(key)
        self._pool.revive()
        while name := self._pool.get_node(hashed):
            if self._connects(name):
                return self._hosts[name], key
        return None, None

    def _map_and_prefix_keys(
        self, key_iterable: Iterable[Any], key_prefix: str | bytes
    ) -> tuple[dict[_Host, list[_StoredKey]], dict[_StoredKey, Any]]:
        originals = {self._prefixed(key_prefix, key): key for key in key_iterable}
        hashed = list(map(self._key_rules.hashed, originals))
        self._pool.revive()
        while True:
            groups, _ = self._pool.group(hashed, originals)
            if all(map(self._connects, groups)):
                break
        self._last_groups = {self._hosts[name]: keys for name, keys in groups.items()}
        return dict(self._last_groups), originals

    def _connects(self, name: str) -> bool:
        """A failure takes the server out of the pool."""
        host = self._hosts[name]
        # The pool named the host, so its time out is over, whatever the wall clock says.
        host.deaduntil = 0
        if host.connect():
            return True
        host.mark_down()
        return False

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

    def _expectvalue(self, *args: Any, **kwargs: Any) -> Any:
        self._key_being_read, *_ = header = super()._expectvalue(*args, **kwargs)
        return header

    def _expect_cas_value(self, *args: Any, **kwargs: Any) -> Any:
        self._key_being_read, *_ = header = super()._expect_cas_value(*args, **kwargs)
        return header

    def _recv_value(self, server: _Host, flags: int, rlen: int) -> Any:
        data = super()._recv_value(server, 0, rlen)
        if self._values:
            return self._values.deserialize(self._key_being_read, data, flags)
        require_python_value(self._key_being_read, data, flags)
        return super()._recv_value(_Received(data + b"\r\n"), flags, rlen)
