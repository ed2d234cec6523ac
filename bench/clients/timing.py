"""Times reads in Python. Those that are compared take turns, a short pass at a time."""

import asyncio
import inspect
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

PASSES = 150
Work = tuple[Callable[[Any], Any], Sequence[Any]]
"""A function, and its argument for each call of a pass. It must find what it asks for."""


def microseconds(*works: Work) -> list[float]:
    """Each one's time for a call, in its median pass."""

    async def all_passes() -> list[list[float]]:
        return [[await _pass(*work) for work in works] for _ in range(PASSES)]

    return [statistics.median(times) for times in zip(*asyncio.run(all_passes()), strict=True)]


async def _pass(read: Callable[[Any], Any], arguments: Sequence[Any]) -> float:
    first = read(arguments[0])
    is_awaited = inspect.isawaitable(first)
    first = await first if is_awaited else first
    assert first and (
        isinstance(first, bytes | str) or (all(first) and len(first) == len(arguments[0]))
    )
    start = time.perf_counter()
    if is_awaited:
        for argument in arguments:
            await read(argument)
    else:
        for argument in arguments:
            read(argument)
    return (time.perf_counter() - start) / len(arguments) * 1e6
