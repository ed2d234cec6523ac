"""The sessions of a PHP site, for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from ..._anyring import engine as native
from ..sessions import BaseSessions, Session, SessionId
from ._driver import AsyncCluster

__all__ = ["PhpSessions"]

# How many seconds a cancelled call waits for its lock to be freed, before leaving that to the loop.
_GRACE = 0.25


class PhpSessions(BaseSessions[AsyncCluster]):
    """One PHP site's sessions. The tasks of one event loop may share it."""

    _cluster_class = AsyncCluster

    async def get(self, session_id: SessionId, *, renew: bool = True) -> Session | None:
        """The session's variables, or None if there is no such session. It takes no lock.

        It renews the session as a request to PHP does, unless `renew` is false.
        """
        verb = native.SESSION_RENEW if renew else native.SESSION_GET
        return self._session(await self._run(verb, session_id))

    async def create(self, data: Mapping[str, Any]) -> str:
        """Stores a new session with these variables, and gives its id, for the cookie."""
        return self._new_id(await self._run(native.SESSION_CREATE, None, self._codec.encode(data)))

    @asynccontextmanager
    async def edit(self, session_id: SessionId) -> AsyncIterator[Session | None]:
        """Gives what `get` would, under PHP's lock, and saves it unless the block raises."""
        ticket = next(self._tickets)
        locking = self._run(native.SESSION_EDIT, session_id, ticket=ticket)
        try:
            yield (session := self._session(await asyncio.shield(locking)))
            if session is None:
                return
            stored = self._codec.encode(session)
        except BaseException as error:
            releasing = self._run(native.SESSION_RELEASE, None, ticket=ticket)
            is_cancelled = isinstance(error, asyncio.CancelledError)
            await asyncio.wait([locking, releasing], timeout=_GRACE if is_cancelled else None)
            raise
        self._found(await _to_its_end(self._run(native.SESSION_SAVE, None, stored, ticket)))

    async def destroy(self, session_id: SessionId) -> bool:
        """Deletes every copy of the session, and says whether there was one."""
        result = await _to_its_end(self._run(native.SESSION_DESTROY, session_id))
        return self._found(result) is not None

    async def close(self) -> None:
        """Closes the connections, each once it is idle. A later call opens new ones."""
        await self._cluster.close()

    aclose = close

    async def __aenter__(self) -> "PhpSessions":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()


async def _to_its_end(call: "asyncio.Future[Any]") -> Any:
    """For a call that holds a lock. It outlives its caller's cancellation, but its loop may not."""
    try:
        return await asyncio.shield(call)
    except asyncio.CancelledError:
        await asyncio.wait([call], timeout=_GRACE)
        raise
