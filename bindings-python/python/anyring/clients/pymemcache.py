"""pymemcache's HashClient, placing keys by a named scheme."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._anyring import engine as native
from ._extras import needs_extra
from ._failures import Failure
from ._format import Format
from ._hash_client import BaseHashClient, Key
from ._servers import address
from ._threads import BlockingCluster

with needs_extra("pymemcache"):
    import pymemcache

if TYPE_CHECKING:
    from .._native_engine import Request

__all__ = ["HashClient"]

_GET, _MISSING = native.GET, native.MISSING


class HashClient(BaseHashClient):
    __doc__ = BaseHashClient.__doc__

    _cluster: BlockingCluster
    _cluster_class = BlockingCluster

    @property
    def clients(self) -> dict[str, Any]:
        """A stock client for each server, by name, for commands such as `stats`."""
        kind = pymemcache.PooledClient if self.use_pooling else pymemcache.Client
        timeout, known = self._cluster.router.timeout(False), self._clients
        arguments = self.default_kwargs | {"timeout": timeout, "connect_timeout": timeout}
        self._clients = {
            name: known.get(name) or kind(address(name), **arguments) for name in self.ring
        }
        return self._clients

    @cached_property
    def _clients(self) -> dict[str, Any]:
        return {}

    def get(self, key: Key, default: Any = None) -> Any:
        value = self._cluster.run((_GET, key), self._format)
        return self._or(value, default) if value is _MISSING or type(value) is Failure else value

    def close(self) -> None:
        self._cluster.close()
        for client in self._clients.values():
            client.close()

    # memcached does nothing on `quit` but close the connection.
    quit = disconnect_all = close

    def _run(self, request: "Request", format: Format, finish: Callable[[Any], Any]) -> Any:
        return finish(self._cluster.run(request, format))
