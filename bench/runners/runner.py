"""The Python runner. See bench/measure.py."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from .libraries import LIBRARIES, Library

# The kernel takes some tens of milliseconds to move a new thread to an idle core.
THREAD_NANOSECONDS = 250_000_000


class Mallinfo2(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


mallinfo2 = ctypes.CFUNCTYPE(Mallinfo2)(("mallinfo2", ctypes.CDLL(None)))


def heap_in_use() -> int:
    """Python's objects count too, since the reporter has them come from malloc."""
    gc.collect()
    heap = mallinfo2()
    return int(heap.uordblks + heap.hblkhd)


def cost(work: Callable[[], object], gauge: Callable[[], int] = time.perf_counter_ns) -> int:
    start = gauge()
    _kept = work()
    return gauge() - start


def read_keys(path: Path) -> list[Any]:
    keys = path.read_text().splitlines()
    return list(map(int, keys)) if keys[0].isdigit() else keys


def column_of(keys: list[Any]) -> Any:
    import numpy
    import pyarrow

    return (numpy if isinstance(keys[0], int) else pyarrow).array(keys)


def lookups(
    library: Library, work: str, names: list[str], keys: list[Any]
) -> Callable[[], Sequence[Any]]:
    ring = library.build(names)
    if work == "column":
        column = column_of(keys)
        return lambda: ring.index_many(column)
    look_up = {"get": library.get_each, "batch": library.batch}[work]
    assert look_up
    return lambda: look_up(ring, keys)


def cost_on_two_threads(look_up: Callable[[], object]) -> float:
    batches = 1 + THREAD_NANOSECONDS // min(cost(look_up) for _ in range(3))

    def repeat() -> None:
        for _ in range(batches):
            look_up()

    def both() -> None:
        other = Thread(target=repeat)
        other.start()
        repeat()
        other.join()

    return cost(both) / (2 * batches)


def cost_of_adding(library: Library, names: list[str]) -> int:
    ring, add = library.build(names[:-1]), library.add
    assert add
    return cost(lambda: add(ring, names[-1]))


def measurement(
    library: Library, work: str, names: list[str], keys: list[Any]
) -> Callable[[], float]:
    match work.split("+"):
        case ["build"]:
            return lambda: cost(lambda: library.build(names))
        case ["memory"]:
            library.build(names[:1])  # What a library sets up once is no part of a ring.
            return lambda: cost(lambda: library.build(names), heap_in_use)
        case ["add"]:
            return lambda: cost_of_adding(library, names)
        case [work, "threads"]:
            shared = lookups(library, work, names, keys)
            return lambda: cost_on_two_threads(shared)
        case _:
            look_up = lookups(library, work, names, keys)
            return lambda: cost(look_up)


def main(mode: str, name: str, scheme: str, work: str, nodes_file: str, keys_file: str) -> None:
    library = LIBRARIES[name](scheme)
    names, keys = Path(nodes_file).read_text().splitlines(), read_keys(Path(keys_file))
    if mode == "answers":
        answers = lookups(library, work.removesuffix("+threads"), names, keys)()
        print("\n".join(names[each] if isinstance(each, int) else each for each in answers))
        return
    one_pass = measurement(library, work, names, keys)
    best = one_pass()
    deadline = time.perf_counter_ns() + int(mode)
    while time.perf_counter_ns() < deadline:
        best = min(best, one_pass())
    print(best)


if __name__ == "__main__":
    main(*sys.argv[1:])
