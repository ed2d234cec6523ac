"""The clients for asyncio, with the arguments and methods of their blocking twins."""

from .sessions import PhpSessions

__all__ = ["PhpSessions"]
