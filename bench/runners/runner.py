"""The Python runner. See bench/measure.py."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

from anyring import Balancer, Ring

from ..entries import REPLICAS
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


def lease_each(balancer: Balancer, keys: list[Any]) -> list[str | None]:
    nodes = []
    for key in keys:
        with balancer.acquire(key) as lease:
            nodes.append(lease.node)
    return nodes


def lookups(library: Library, work: str, names: list[str], keys: list[Any]) -> Callable[[], Any]:
    ring, (work, _, condition) = library.build(names), work.partition("+")
    if condition == "down":
        ring = ring.with_down(names[:1])
    match work:
        case "column":
            column = column_of(keys)
            return lambda: ring.index_many(column)
        case "replicas":
            return lambda: [ring.replicas(key, REPLICAS) for key in keys]
        case "group":
            return lambda: ring.group(keys)
        case "acquire":
            balancer = Balancer(ring, factor=1.25)
            return lambda: lease_each(balancer, keys)
    look_up = {"get": library.get_each, "batch": library.batch}[work]
    assert look_up
    return lambda: look_up(ring, keys)


def spelled(answers: Any, names: list[str], keys: list[Any]) -> list[str]:
    """A line for each key, from indices, names, lists of replicas, or groups."""
    if isinstance(answers, dict):
        homes = {key: name for name, group in answers.items() for key in group}
        return [homes[key] for key in keys]
    if isinstance(answers[0], list):
        return list(map(" ".join, answers))
    return [names[each] if isinstance(each, int) else each for each in answers]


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


def cost_of_change(library: Library, work: str, names: list[str]) -> int:
    """On a ring of its own, since the peers change theirs in place."""
    change = {"add": library.add, "remove": library.remove, "mark_down": mark_down}[work]
    assert change
    ring = library.build(names[:-1] if work == "add" else names)
    name = names[-1 if work == "add" else len(names) // 2]
    return cost(lambda: change(ring, name))


def mark_down(ring: Ring, name: str) -> Ring:
    return ring.with_down([name])


def question(library: Library, work: str, names: list[str]) -> Callable[[], object]:
    ring: Ring = library.build(names)
    smaller, document = ring.with_removed(names[-1:]), ring.to_json()
    questions: dict[str, Callable[[], object]] = {
        "shares": ring.shares,
        "diff": lambda: smaller.diff(ring),
        "to_json": ring.to_json,
        "from_json": lambda: Ring.from_json(document),
    }
    return questions[work]


def measurement(
    library: Library, work: str, names: list[str], keys: list[Any]
) -> Callable[[], float]:
    match work:
        case "build":
            return lambda: cost(lambda: library.build(names))
        case "memory":
            library.build(names[:1])  # What a library sets up once is no part of a ring.
            return lambda: cost(lambda: library.build(names), heap_in_use)
        case "add" | "remove" | "mark_down":
            return lambda: cost_of_change(library, work, names)
        case "shares" | "diff" | "to_json" | "from_json":
            call = question(library, work, names)
        case _:
            call = lookups(library, work, names, keys)
    timer = cost_on_two_threads if work.endswith("+threads") else cost
    return lambda: timer(call)


def main(mode: str, name: str, scheme: str, work: str, nodes_file: str, keys_file: str) -> None:
    library = LIBRARIES[name](scheme)
    names, keys = Path(nodes_file).read_text().splitlines(), read_keys(Path(keys_file))
    if mode == "answers":
        print("\n".join(spelled(lookups(library, work, names, keys)(), names, keys)))
        return
    one_pass = measurement(library, work, names, keys)
    best = one_pass()
    deadline = time.perf_counter_ns() + int(mode)
    while time.perf_counter_ns() < deadline:
        best = min(best, one_pass())
    print(best)


if __name__ == "__main__":
    main(*sys.argv[1:])
