"""HashClient for asyncio."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..._anyring import router as native
from .._extras import needs_extra
from .._hash_client import BaseHashClient, Key
from .._router import Result, Send
from ._memcached import AsyncMemcached, replayed
from ._router import AsyncRouter

with needs_extra("pymemcache"):
    from pymemcache.exceptions import MemcacheUnexpectedCloseError


class HashClient(BaseHashClient):
    """`anyring.clients.pymemcache.HashClient`, with every command awaited.

    `max_pool_size` bounds the connections to each server, and is 32 by default.
    """

    __module__ = "anyring.clients.asyncio"

    _router: AsyncRouter
    _router_class = AsyncRouter
    _open_server = partial(AsyncMemcached, (MemcacheUnexpectedCloseError,))

    async def get(self, key: Key, default: Any = None) -> Any:
        return await self._run_cmd("get", key, default, default)

    async def close(self) -> None:
        await self._router.close()

    aclose = quit = disconnect_all = close

    async def __aenter__(self) -> "HashClient":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def _perform(self, call: native.Call, send: Send, finish: Callable[[Result], Any]) -> Any:
        return finish(await self._router.run(call, partial(replayed, send)))
