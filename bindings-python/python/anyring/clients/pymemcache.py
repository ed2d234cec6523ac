"""pymemcache's HashClient, placing keys by a named scheme."""

from collections.abc import Callable
from functools import cache
from typing import Any

from .._anyring import router as native
from ._blocking import BlockingRouter
from ._extras import needs_extra
from ._hash_client import POOL_ARGUMENTS, BaseHashClient, Key, StockConnection
from ._memcached import Memcached
from ._router import Result, Send
from ._servers import Address, address

with needs_extra("pymemcache"):
    import pymemcache
    from pymemcache.exceptions import MemcacheIllegalInputError, MemcacheUnexpectedCloseError

__all__ = ["HashClient"]

_fetch = StockConnection.fetch


@cache
def _connection_class(client_class: type) -> Any:
    return type(client_class.__name__, (StockConnection, client_class), {})


def _open_server(
    client_class: type, arguments: dict[str, Any], name: str, timeout: float, probe_timeout: float
) -> Memcached:
    own = {each: value for each, value in arguments.items() if each not in POOL_ARGUMENTS}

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


class HashClient(BaseHashClient):
    __doc__ = BaseHashClient.__doc__

    _router: BlockingRouter
    _router_class = BlockingRouter
    _open_server = _open_server
    _clients: dict[str, Any]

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

    def get(self, key: Key, default: Any = None) -> Any:
        if not (key.isascii() or self.allow_unicode_keys):
            self._check_keys([key])
        try:
            item = self._router.read(key, _fetch)
        except ValueError as error:
            raise MemcacheIllegalInputError(str(error)) from None
        if type(item) is tuple:
            try:
                return self._serde.deserialize(key, item[0], item[1])
            except Exception:
                if not self.ignore_exc:
                    raise
        elif item:
            self._raise([item], but=native.REASON_DOWN)
        return default

    def close(self) -> None:
        self._router.close()
        for client in self._clients.values():
            client.close()

    # memcached does nothing on `quit` but close the connection.
    quit = disconnect_all = close

    def _perform(self, call: native.Call, send: Send, finish: Callable[[Result], Any]) -> Any:
        return finish(self._router.run(call, send))
