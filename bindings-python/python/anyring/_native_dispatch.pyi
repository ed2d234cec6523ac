"""The types of `_anyring.dispatch`. anyring.h documents each call, as `anyring_dispatcher`."""

from typing import Any, Final, TypeAlias, final

from typing_extensions import Self

from ._native_router import Router

REDIS: Final[int]
EVENT_UP: Final[int]
EVENT_NEEDS_REPAIR: Final[int]
PLAIN: Final[int]
TRANSACTIONS: Final[int]
TRANSACTION: Final[int]
WATCHING: Final[int]
DONE: Final[int]
REFUSED: Final[int]
UNSENT: Final[int]
LOST: Final[int]
MERGE_LAST: Final[int]
MERGE_SUM: Final[int]
MERGE_JOIN: Final[int]
MERGE_PICK: Final[int]
MERGE_ALL: Final[int]
MERGE_PAGE: Final[int]
FAULT_UNAVAILABLE: Final[int]
FAULT_OUTCOME_UNKNOWN: Final[int]
FAULT_REFUSED: Final[int]
FAULT_CROSS_NODE: Final[int]
FAULT_MALFORMED: Final[int]
FAULT_BAD_KEY: Final[int]
FAULT_UNKNOWN_COMMAND: Final[int]

_Commands: TypeAlias = list[tuple[Any, ...]]

@final
class Dispatcher:
    def __new__(cls, router: Router, ordered: bool) -> Self: ...
    def submit(
        self, ticket: int, commands: _Commands, manner: int, watched: bytes | None, now: float
    ) -> int | None: ...
    def submit_repair(self, ticket: int, server: int) -> None: ...
    def measure(self, ticket: int, server: int, replies: list[Any]) -> None: ...
    def finish(self, ticket: int, server: int, reply: object, now: float) -> bool: ...
    def advance(
        self, ticket: int, commands: _Commands, now: float
    ) -> tuple[list[Any], list[Any] | None, bool, list[int]]: ...
    def report(
        self, ticket: int, server: int, outcome: int, told: list[Any], now: float
    ) -> bool: ...
    def cancel(self, ticket: int) -> None: ...

def pack(commands: _Commands) -> bytes: ...
def url_settings_json(name: str) -> str: ...
def place(router: Router, key: bytes, now: float) -> int | str: ...
