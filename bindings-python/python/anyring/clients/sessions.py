"""The sessions of a PHP site, read and changed as its own handler would."""

import itertools
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from .._anyring import engine as native
from .._anyring import sessions
from .._php_types import UnreadableValueError
from ._cluster import SocketOptions
from ._failures import Failure
from ._format import Format, encoded
from ._members import Health, Members, OnChange
from ._metrics import Measured
from ._threads import BlockingCluster

if TYPE_CHECKING:
    from .asyncio._driver import AsyncCluster

__all__ = ["PhpSessions", "SessionError", "SessionLockedError"]

SessionId: TypeAlias = str | bytes | None
"""The cookie's value, if there is one."""
Session: TypeAlias = dict[Any, Any]
_Stored: TypeAlias = tuple[bytes, int]
"""A session's bytes and flags."""
_Cluster = TypeVar("_Cluster", BlockingCluster, "AsyncCluster")

# A session is decoded apart, so that one which cannot be read is still unlocked and destroyed.
_AS_STORED = Format(None, None, lambda _id, *stored: stored, False, False, lambda _id, error: error)


class SessionError(OSError):
    """A session's servers could not be reached or refused, or a change was not saved."""


class SessionLockedError(SessionError, TimeoutError):
    """Another request kept the session's lock, or an edit outlasted its own."""


def _id_bytes(session_id: str) -> bytes:
    try:
        return session_id.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return b""


class BaseSessions(Measured, Generic[_Cluster]):
    """All of `PhpSessions` that does not wait."""

    _cluster_class: type[_Cluster]

    def __init__(
        self,
        save_handler: str,
        save_path: str,
        ini: Mapping[str, object] | None = None,
        *,
        previous: str | None = None,
        text: bool = True,
        timeout: float | None = None,
        tls: ssl.SSLContext | None = None,
        username: str | bytes | None = None,
        password: str | bytes | None = None,
        on_change: OnChange | None = None,
    ) -> None:
        """Takes PHP's `session.save_handler` and `session.save_path`, and in `ini` its other
        settings, by their full names.

        `previous` is a path on which sessions may still lie. `text` says whether strings are read
        as `str`. `timeout` is the seconds to wait for a server. With `tls`, every connection has
        TLS. The login is for servers that PHP's settings give none. `on_change` is called with a
        server's name and whether it is up.
        """
        settings = [(name, str(value)) for name, value in (ini or {}).items() if value is not None]
        paths, login = (save_path, previous), (encoded(username), encoded(password))
        client, self._codec = sessions(save_handler, paths, settings, text, timeout, *login)
        self._cluster: _Cluster = self._cluster_class(client, on_change, SocketOptions(tls))
        self._tickets = itertools.count()
        self._is_on_redis = "redis" in save_handler.lower()

    @property
    def _members(self) -> Members:
        return self._cluster

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        return self._cluster.health()

    def _run(
        self, verb: int, session_id: SessionId, stored: _Stored = (b"", 0), ticket: int = 0
    ) -> Any:
        """Gives the result, or under asyncio its future."""
        if isinstance(session_id, str):
            session_id = _id_bytes(session_id)
        if not isinstance(session_id, bytes | None):
            raise TypeError(f"a session's id must be a str, not a {type(session_id).__name__}")
        request = verb, session_id or b"", stored, 0, ticket, None, False
        return self._cluster.run(request, _AS_STORED)

    def _found(self, result: Any) -> _Stored | None:
        if isinstance(result, Failure):
            is_locked = result.reason == native.REASON_BUSY
            raise (SessionLockedError if is_locked else SessionError)(result.message)
        return None if result is native.MISSING else result

    def _session(self, result: Any) -> Session | None:
        if (stored := self._found(result)) is None:
            return None
        try:
            session: Session = self._codec.decode(*stored)
        except UnreadableValueError as error:
            raise UnreadableValueError(f"cannot read the session: {error}") from None
        return session

    def _new_id(self, result: Any) -> str:
        new_id, _ = self._found(result) or (b"", 0)
        return new_id.decode()


class PhpSessions(BaseSessions[BlockingCluster]):
    """One PHP site's sessions. Threads may share it."""

    _cluster_class = BlockingCluster

    def get(self, session_id: SessionId, *, renew: bool = True) -> Session | None:
        """The session's variables, or None if there is no such session. It takes no lock.

        It renews the session as a request to PHP does, unless `renew` is false.
        """
        verb = native.SESSION_RENEW if renew else native.SESSION_GET
        return self._session(self._run(verb, session_id))

    def create(self, data: Mapping[str, Any]) -> str:
        """Stores a new session with these variables, and gives its id, for the cookie."""
        return self._new_id(self._run(native.SESSION_CREATE, None, self._codec.encode(data)))

    @contextmanager
    def edit(self, session_id: SessionId) -> Iterator[Session | None]:
        """Gives what `get` would, under PHP's lock, and saves it unless the block raises."""
        ticket = next(self._tickets)
        try:
            session = self._session(self._run(native.SESSION_EDIT, session_id, ticket=ticket))
            yield session
            if session is None:
                return
            stored = self._codec.encode(session)
        except BaseException:
            self._run(native.SESSION_RELEASE, None, ticket=ticket)
            raise
        self._found(self._run(native.SESSION_SAVE, None, stored, ticket))

    def destroy(self, session_id: SessionId) -> bool:
        """Deletes every copy of the session, and says whether there was one."""
        return self._found(self._run(native.SESSION_DESTROY, session_id)) is not None

    def close(self) -> None:
        """Closes the connections, each once it is idle. A later call opens new ones."""
        self._cluster.close()

    def __enter__(self) -> "PhpSessions":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
