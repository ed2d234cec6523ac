"""The clients for asyncio, with the arguments and methods of their blocking twins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .sessions import PhpSessions

if TYPE_CHECKING:
    from ._hash_client import HashClient
    from ._redis import ShardedRedis

__all__ = ["HashClient", "PhpSessions", "ShardedRedis"]

_MODULES = {"HashClient": "._hash_client", "ShardedRedis": "._redis"}


def __getattr__(name: str) -> Any:
    # Each of these needs a stock client, so neither is imported before it is asked for.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
