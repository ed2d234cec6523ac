"""pymemcache's HashClient, placing keys by a named scheme."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from .. import Node, Ring
from ._extras import needs_extra
from ._foreign import require_python_value, require_uncompressed
from ._health import PROBE_KEY, is_own_shortage, is_stale
from ._keys import KeyRules
from ._pool import Pool
from ._servers import Server, Servers, address, node, ring_of, scheme_options, split_arguments
from .values import Fragment, PhpValues, php_values

with needs_extra("pymemcache"):
    import pymemcache
    from pymemcache import serde as serdes
    from pymemcache.client.base import check_key_helper
    from pymemcache.exceptions import (
        MemcacheError,
        MemcacheIllegalInputError,
        MemcacheUnexpectedCloseError,
    )

_Key = str | bytes
_T = TypeVar("_T")
_NETWORK_ERRORS = (OSError, MemcacheUnexpectedCloseError)
_BROKEN_CONNECTION = (BrokenPipeError, ConnectionResetError, MemcacheUnexpectedCloseError)
# A second run of these would change the value, or the answer.
_RUN_ONCE = frozenset(["add", "append", "cas", "decr", "incr", "prepend"])


class _StoredKey(bytes):
    """A key as the server has it."""

    original: _Key


@dataclass(frozen=True)
class _Serde:
    """Checks what was read, and shows a serde the caller's own key, as the stock client does."""

    serde: Any
    check: Callable[[object, bytes, int], None] | None = None

    def serialize(self, key: bytes, value: object) -> Any:
        return self.serde.serialize(key, value)

    def deserialize(self, key: _Key, data: bytes, flags: int) -> Any:
        key = key.original if isinstance(key, _StoredKey) else key
        if self.check:
            self.check(key, data, flags)
        return self.serde.deserialize(key, data, flags)


def _serde(values: PhpValues | None, arguments: dict[str, Any]) -> _Serde:
    """Takes the arguments about values out of `arguments`, and gives the one serde to use."""
    given = {name: arguments.pop(name, None) for name in ("serde", "serializer", "deserializer")}
    if values:
        if clash := next((name for name, value in given.items() if value), None):
            raise ValueError(f"`{clash}` cannot be used with `values`, which sets the format")
        return _Serde(values)
    own, serializer, deserializer = given.values()
    serde = own or serdes.LegacyWrappingSerde(serializer, deserializer)
    unpickles = isinstance(own, serdes.PickleSerde | serdes.CompressedSerde)
    if unpickles or serde.deserialize is serdes.python_memcache_deserializer:
        return _Serde(serde, require_python_value)
    return _Serde(serde, None if own or deserializer else require_uncompressed)


def _refreshed(client: Any) -> Any:
    """A write that asks for no reply would be lost, with no error, on a closed connection."""
    if is_stale(client.sock):
        client.close()
    return client


class HashClient(pymemcache.HashClient):
    """Takes pymemcache's arguments, except `hasher`, and the options of the scheme.

    `servers` may also be a mapping from name to weight, a server list as text, or a Ring.
    `values` names a PHP extension whose values to read and write. With `failover`, the keys of
    a dead server go where the scheme's program sends them, until `dead_timeout` has passed.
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
        arguments, options = split_arguments(pymemcache.HashClient.__init__, args, keywords)
        if "hasher" in arguments:
            raise TypeError("`hasher` cannot be used: the keyword argument `scheme` places keys")
        prefix = arguments.pop("key_prefix", b"")
        prefix = prefix.encode() if isinstance(prefix, str) else prefix
        has_prefix = "prefix" in scheme_options(getattr(servers, "scheme", scheme))
        if (
            prefix
            and has_prefix
            and options.setdefault("prefix", prefix.decode()) != prefix.decode()
        ):
            raise ValueError("`key_prefix` and `prefix` are the same setting: give only one")
        ring = ring_of(servers, scheme, options, pairs_have_ports=True)

        self._values = php_values(values)
        self._key_rules = KeyRules(ring, prefix)
        self._failover = failover
        self._failures: Counter[str] = Counter()
        # Other programs fail over at once, and to wait would be to disagree with them.
        arguments.setdefault("retry_attempts", 0)
        super().__init__([], serde=_serde(self._values, arguments), **arguments)
        self.key_prefix = prefix
        self.hasher = Pool(ring)
        self.clients = {name: self._new_client(name) for name in ring}

    @property
    def ring(self) -> Ring:
        """The ring in use, in which the dead servers are down."""
        self.hasher.revive()
        return self.hasher.ring

    def add_server(self, server: Server, port: int | None = None, weight: float = 1) -> None:
        """Adds a server at the end of the list."""
        added = self._node(server, port)
        client = self._new_client(added.name)
        self.hasher.add(added if weight == 1 else replace(added, weight=weight))
        self.clients = {**self.clients, added.name: client}

    def remove_server(self, server: Server, port: int | None = None) -> None:
        """Takes a server out of the pool for good."""
        removed = self._node(server, port).name
        self.hasher.remove(removed)
        self.clients[removed].close()
        self.clients = {name: client for name, client in self.clients.items() if name != removed}

    def get_many(
        self, keys: Iterable[_Key], gets: bool = False, *args: Any, **kwargs: Any
    ) -> dict[_Key, Any]:
        stored = {key: self._stored(key) for key in keys}
        command = "gets_many" if gets else "get_many"
        replies, _ = self._spread(
            stored.values(), lambda client, group: getattr(client, command)(group, *args, **kwargs)
        )
        found = {key: value for reply in replies for key, value in reply.items()}
        return {key: found[as_stored] for key, as_stored in stored.items() if as_stored in found}

    def set_many(self, values: Mapping[_Key, Any], *args: Any, **kwargs: Any) -> list[_Key]:
        stored = {key: self._stored(key) for key in values}
        items = {stored[key]: value for key, value in values.items()}
        replies, unserved = self._spread(
            items,
            lambda client, group: client.set_many({k: items[k] for k in group}, *args, **kwargs),
        )
        failed = set(unserved).union(*replies)
        return [key for key in values if stored[key] in failed]

    def delete_many(self, keys: Iterable[_Key], *args: Any, **kwargs: Any) -> bool:
        self._spread(
            map(self._stored, keys),
            lambda client, group: client.delete_many(group, *args, **kwargs),
        )
        return True

    get_multi = get_many
    set_multi = set_many
    delete_multi = delete_many

    def append(self, key: _Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().append(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def prepend(self, key: _Key, value: object, *args: Any, **kwargs: Any) -> Any:
        return super().prepend(key, Fragment.of(value) if self._values else value, *args, **kwargs)

    def flush_all(self, *args: Any, **kwargs: Any) -> None:
        """Empties every server that answers, and then raises the error of one that did not."""
        errors = []
        for name in self.clients:
            try:
                self._call(name, lambda client, _: client.flush_all(*args, **kwargs), [])
            except (OSError, MemcacheError) as error:
                errors.append(error)
        if errors and not self.ignore_exc:
            raise errors[0]

    def close(self) -> None:
        for client in self.clients.values():
            client.close()

    # memcached does nothing on `quit` but close the connection.
    quit = disconnect_all = close

    def _node(self, server: Server, port: int | None) -> Node:
        server = server if port is None else (server, port)
        return node(server, self.hasher.ring.scheme, pairs_have_ports=True)

    def _new_client(self, name: str) -> Any:
        if not self.use_pooling:
            return self.client_class(address(name), **self.default_kwargs)
        client = pymemcache.PooledClient(address(name), **self.default_kwargs)
        client.client_class = self.client_class
        take = client.client_pool.get
        client.client_pool.get = lambda: _refreshed(take())
        return client

    def _stored(self, key: _Key) -> bytes:
        if not key:
            raise MemcacheIllegalInputError(f"Key is empty: {key!r}")
        if isinstance(key, str) and not (self.allow_unicode_keys or key.isascii()):
            raise MemcacheIllegalInputError(f"Non-ASCII key: {key!r}")
        stored = _StoredKey(self._key_rules.stored(key.encode() if isinstance(key, str) else key))
        stored.original = key
        check_key_helper(stored, allow_unicode_keys=True)
        return stored

    def _get_client(self, key: _Key) -> Any:
        self.hasher.revive()
        name = self.hasher.get_node(self._key_rules.hashed(self._stored(key)))
        return self.clients.get(name) if name else None

    def _run_cmd(self, cmd: str, key: _Key, default_val: Any, /, *args: Any, **kwargs: Any) -> Any:
        replies, _ = self._spread(
            [self._stored(key)],
            lambda client, keys: getattr(client, cmd)(*keys, *args, **kwargs),
            once=cmd in _RUN_ONCE,
        )
        return replies[0] if replies else default_val

    def _spread(
        self, stored: Iterable[bytes], send: Callable[[Any, list[bytes]], _T], once: bool = False
    ) -> tuple[list[_T], list[bytes]]:
        """Sends each server its keys. Gives the replies, and the keys that nobody served."""
        keys = list(stored)
        hashed = list(map(self._key_rules.hashed, keys))
        failure = None
        self.hasher.revive()
        # A failure starts all keys again, as some schemes then move keys between healthy servers.
        for _ in range(len(self.clients) + 1):
            groups, unserved = self.hasher.group(hashed, keys)
            replies = []
            for name, group in groups.items():
                try:
                    replies.append(self._call(name, send, group, once))
                except Exception as error:
                    if isinstance(error, _NETWORK_ERRORS) and self._is_dead(name):
                        self._mark_down(name)
                        failure = error
                        break
                    if not self.ignore_exc:
                        raise
                    unserved += group
            else:
                break
        else:
            replies, unserved = [], keys
        if unserved and not self.ignore_exc:
            if failure:
                raise failure
            if not any(map(self.hasher.is_up, self.clients)):
                raise MemcacheError("All servers seem to be down right now")
        return replies, unserved

    def _call(
        self,
        name: str,
        send: Callable[[Any, list[bytes]], _T],
        keys: list[bytes],
        once: bool = False,
    ) -> _T:
        # Another thread may be adding or removing the server just now.
        client = self.clients.get(name) or self._new_client(name)
        if not self.use_pooling:
            _refreshed(client)
        # A connection may also have broken unseen. Each failure drops one.
        resends = 0 if once else 1 + (len(client.client_pool.free) if self.use_pooling else 0)
        while True:
            try:
                reply = send(client, keys)
            except _BROKEN_CONNECTION:
                if not resends:
                    raise
                resends -= 1
            else:
                self._failures.pop(name, None)
                return reply

    def _is_dead(self, name: str) -> bool:
        try:
            with closing(self._new_client(name)) as probe:
                probe.get(PROBE_KEY)
        except (OSError, MemcacheError) as error:
            return isinstance(error, _NETWORK_ERRORS) and not is_own_shortage(error)
        return False

    def _mark_down(self, name: str) -> None:
        self._failures[name] += 1
        if self._failures[name] > self.retry_attempts:
            self.hasher.mark_down(name, self.dead_timeout, failover=self._failover)
        else:
            self.hasher.mark_down(name, self.retry_timeout, failover=False)
