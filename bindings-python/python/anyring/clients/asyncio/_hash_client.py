"""HashClient for asyncio."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._anyring import engine as native
from .._failures import Failure
from .._format import Format
from .._hash_client import BaseHashClient, Key
from ._driver import AsyncCluster

if TYPE_CHECKING:
    from ..._native_engine import Request

_GET, _MISSING = native.GET, native.MISSING


class HashClient(BaseHashClient):
    """`anyring.clients.pymemcache.HashClient`, with every command awaited.

    Tasks share a connection to each server, and the reads of one turn of the loop leave together.
    """

    __module__ = "anyring.clients.asyncio"

    _cluster: AsyncCluster
    _cluster_class = AsyncCluster

    async def get(self, key: Key, default: Any = None) -> Any:
        value = await self._cluster.run((_GET, key), self._format)
        return self._or(value, default) if value is _MISSING or type(value) is Failure else value

    async def close(self) -> None:
        await self._cluster.close()

    aclose = quit = disconnect_all = close

    async def __aenter__(self) -> "HashClient":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def _run(self, request: "Request", format: Format, finish: Callable[[Any], Any]) -> Any:
        return finish(await self._cluster.run(request, format))
