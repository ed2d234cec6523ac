"""HashClient for asyncio."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

from ..._anyring import router as native
from .._extras import needs_extra
from .._hash_client import BaseHashClient, Key
from .._router import Result, Send
from ._memcached import AsyncMemcached, fetch, replayed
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
        return (await self.get_many([key])).get(key, default)

    async def get_many(
        self, keys: Iterable[Key], gets: bool = False, *args: Any, **kwargs: Any
    ) -> dict[Key, Any]:
        if gets or args or kwargs:
            return dict(await super().get_many(keys, gets, *args, **kwargs))
        keys, found = list(keys), {}
        replies, failures = await self._router.run(self._call("get", keys), fetch)
        self._raise(failures, but=native.REASON_DOWN)
        for part, data, flags in chain(*replies):
            try:
                found[keys[part]] = self._serde.deserialize(keys[part], data, flags)
            except Exception:
                if not self.ignore_exc:
                    raise
        return found

    get_multi = get_many

    async def close(self) -> None:
        await self._router.close()

    aclose = quit = disconnect_all = close

    async def __aenter__(self) -> "HashClient":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def _perform(self, call: native.Call, send: Send, finish: Callable[[Result], Any]) -> Any:
        return finish(await self._router.run(call, partial(replayed, send)))
