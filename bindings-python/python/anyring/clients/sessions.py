"""The sessions of a PHP site, read and changed as its own handler would."""

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeAlias

from .._anyring import SessionCall, Sessions
from .._php_types import UnreadableValueError
from ._router import Health, OnChange
from ._session_driver import READY, BlockingDriver, Driver, Step, finish

__all__ = ["PhpSessions", "SessionError", "SessionLockedError"]

SessionId: TypeAlias = str | bytes | None
"""The cookie's value, if there is one."""
Session: TypeAlias = dict[Any, Any]


class SessionError(OSError):
    """A session's servers could not be reached or refused, or a change was not saved."""


class SessionLockedError(SessionError, TimeoutError):
    """Another request kept the session's lock, or an edit outlasted its own."""


def _id_bytes(session_id: str) -> bytes:
    try:
        return session_id.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return b""


class BaseSessions:
    """All of `PhpSessions` that does not wait."""

    _driver_class: ClassVar[type[Driver]]

    def __init__(
        self,
        save_handler: str,
        save_path: str,
        ini: Mapping[str, object] | None = None,
        *,
        text: bool = True,
        timeout: float | None = None,
        tls: ssl.SSLContext | None = None,
        on_change: OnChange | None = None,
    ) -> None:
        """Takes PHP's `session.save_handler` and `session.save_path`, and in `ini` its other
        settings, by their full names.

        `text` says whether strings are read as `str`. `timeout` is the seconds to wait for a
        server, and `tls` the context for `tls://` ones. `on_change` is called with a server's name
        and whether it is up.
        """
        settings = [(name, str(value)) for name, value in (ini or {}).items() if value is not None]
        self._native = Sessions(save_handler, save_path, settings, timeout)
        self._codec = self._native.codec(text)
        self._driver = self._driver_class(self._native, tls, on_change)

    def health(self) -> dict[str, Health]:
        """How each server stands, by name."""
        names = (name for name, *_ in self._native.endpoints())
        return {name: Health(*self._native.health(server)) for server, name in enumerate(names)}

    def _call(self, request: str, session_id: SessionId) -> SessionCall:
        if isinstance(session_id, str):
            session_id = _id_bytes(session_id)
        if not isinstance(session_id, bytes | None):
            raise TypeError(f"a session's id must be a str, not a {type(session_id).__name__}")
        return self._native.call(request, session_id or b"", 0, time.time())

    def _has_session(self, step: Step) -> bool:
        if step.name in ("failed", "locked"):
            raise (SessionError if step.name == "failed" else SessionLockedError)(
                step.data.decode()
            )
        return step.name != "done"

    def _session(self, step: Step) -> Session | None:
        if not self._has_session(step):
            return None
        try:
            session: Session = self._codec.decode(step.data, step.flags)
        except UnreadableValueError as error:
            raise UnreadableValueError(f"cannot read the session: {error}") from None
        return session

    def _new_id(self, step: Step) -> str:
        self._has_session(step)
        return step.data.decode()

    def _saving(self, session: Mapping[Any, Any] | None) -> Step:
        return Step("save", *self._codec.encode(session))


class PhpSessions(BaseSessions):
    """One PHP site's sessions. Threads may share it."""

    _driver_class = BlockingDriver

    def get(self, session_id: SessionId, *, renew: bool = True) -> Session | None:
        """The session's variables, or None if there is no such session. It takes no lock.

        It renews the session as a request to PHP does, unless `renew` is false.
        """
        return self._session(self._run(self._call("renew" if renew else "get", session_id)))

    def create(self, data: Mapping[str, Any]) -> str:
        """Stores a new session with these variables, and gives its id, for the cookie."""
        saving, call = self._saving(data), self._call("create", None)
        self._run(call)
        return self._new_id(self._run(call, saving))

    @contextmanager
    def edit(self, session_id: SessionId) -> Iterator[Session | None]:
        """Gives what `get` would, under PHP's lock, and saves it unless the block raises."""
        call = self._call("edit", session_id)
        if not self._has_session(step := self._run(call)):
            yield None
            return
        try:
            yield (session := self._session(step))
            saving = self._saving(session)
        except BaseException:
            self._run(call)
            raise
        self._has_session(self._run(call, saving))

    def destroy(self, session_id: SessionId) -> bool:
        """Deletes every copy of the session, and says whether there was one."""
        return self._has_session(self._run(self._call("destroy", session_id)))

    def close(self) -> None:
        """Closes the idle connections. A later call opens new ones."""
        self._driver.close()

    def __enter__(self) -> "PhpSessions":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _run(self, call: SessionCall, event: Step = READY) -> Step:
        return finish(self._driver.run(call, event))
