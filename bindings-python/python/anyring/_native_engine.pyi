"""The types of `_anyring.engine`. anyring.h documents each call."""

from typing import Any, Final, Protocol, TypeAlias, final

from typing_extensions import Self

from ._anyring import Ring
from ._native_router import Router
from .clients._format import Format

GET: Final[int]
GETS: Final[int]
GAT: Final[int]
GATS: Final[int]
SET: Final[int]
ADD: Final[int]
REPLACE: Final[int]
APPEND: Final[int]
PREPEND: Final[int]
CAS: Final[int]
DELETE: Final[int]
TOUCH: Final[int]
INCR: Final[int]
DECR: Final[int]
FLUSH_ALL: Final[int]
STATS: Final[int]
VERSION: Final[int]
SESSION_GET: Final[int]
SESSION_RENEW: Final[int]
SESSION_CREATE: Final[int]
SESSION_EDIT: Final[int]
SESSION_SAVE: Final[int]
SESSION_RELEASE: Final[int]
SESSION_DESTROY: Final[int]
OPEN: Final[int]
CHECK: Final[int]
WRITE: Final[int]
CLOSE: Final[int]
WAKE: Final[int]
REASON_BUSY: Final[int]
REASON_DOWN: Final[int]
REASON_REFUSED: Final[int]
REASON_UNKNOWN: Final[int]
CAUSE_NONE: Final[int]
CAUSE_TIMEOUT: Final[int]
CAUSE_CLOSED: Final[int]
CAUSE_SYSTEM: Final[int]
CAUSE_REFUSAL: Final[int]
SEVERAL: Final[int]
MISSING: Final[object]

Request: TypeAlias = tuple[int, Any] | tuple[int, Any, Any, Any, Any, int | None, object]
"""A verb and its keys, and then perhaps the values, expiry, number, flags and `noreply`.

- One key has one value, and gives one result.
- With `SEVERAL` added to the verb, a tuple of keys has a list of values. It gives the values that
  were found, by key, and each key that was refused, not stored or failed, with its result.
- A command for every server has an argument for its keys. It gives a list of each server's id, with
  its bytes or its `Failure`.

A result is `MISSING`, a `Failure`, a value, a value and its token, a counter, or a bool.
"""

class Waiter(Protocol):
    def set_result(self, results: Any, /) -> None: ...
    def set_exception(self, error: BaseException, /) -> None: ...
    def cancelled(self) -> bool: ...

@final
class Client:
    def __new__(cls, ring: Ring, adapt: bool, **settings: Any) -> Self: ...
    def run(self, request: Request, format: Format) -> Any: ...
    def router(self) -> Router: ...
    def has_news(self) -> bool: ...
    def has_changes(self) -> bool: ...
    def needs_repair(self) -> bool: ...
    def next_change(self) -> str | None: ...
    def set_servers(
        self, members: tuple[Ring, bool], previous: tuple[Ring, bool] | None
    ) -> None: ...
    def mark_down(self, server: int, time: float) -> None: ...
    def notice_fork(self) -> None: ...
    def close(self) -> None: ...

@final
class Engine:
    def __new__(cls, client: Client, is_worker: bool) -> Self: ...
    def sibling(self) -> Engine: ...
    def submit(self, request: Request, format: Format, waiter: Waiter) -> None: ...
    def next(self) -> tuple[int, int, Any] | None: ...
    def opened(self, connection: int) -> None: ...
    def received(self, connection: int, data: bytes) -> None: ...
    def stalled(self, connection: int, is_stalled: bool) -> None: ...
    def failed(self, connection: int, code: int, why: str) -> None: ...
    def tick(self) -> None: ...
    def repair(self) -> None: ...
    def is_busy(self) -> bool: ...
    def park(self) -> None: ...
    def close(self) -> None: ...
