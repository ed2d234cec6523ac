"""Times Python's memcached clients, ours and others', in turns.

It takes {servers, passes, only} as JSON, and prints a row for each work and client, with the median
microseconds for one call. `only` is a pattern for the works' names.
"""

import asyncio
import json
import re
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import emcache
import libmc
import pylibmc
from django.core.cache import CacheHandler

from anyring.clients import asyncio as awaited
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient

SCHEME = "libmemcached"
VALUE = b"v" * 100
PATIENCE = 30
"""In seconds. No figure should depend on a timeout."""
SIZES = {"10 B": 10, "1 kB": 1000, "10 kB": 10_000, "100 kB": 100_000, "1 MB": 1_000_000}


@dataclass(frozen=True)
class Work:
    name: str
    method: str
    arguments: Callable[[list[Any], int], tuple[Any, ...]]
    """From all the keys and the call's number."""
    calls: int = 200
    keys: int = 200
    value: bytes = VALUE
    tasks: int = 1
    succeeds: bool = True


def on_key(*more: Any) -> Callable[[list[Any], int], tuple[Any, ...]]:
    return lambda keys, at: (keys[at % len(keys)], *more)


def blocking_works() -> Iterator[Work]:
    yield Work("get", "get", on_key())
    yield Work("set", "set", on_key(VALUE))
    yield Work("add", "add", on_key(VALUE), succeeds=False)
    yield Work("replace", "replace", on_key(VALUE))
    yield Work("append", "append", on_key(b"v"))
    yield Work("touch", "touch", on_key(600))
    yield Work("incr", "incr", on_key(1), value=b"1")
    yield Work("gets", "gets", on_key())
    yield Work("delete", "delete", on_key())
    for count in (1, 10, 100, 1000, 10_000):
        name, calls = f"{count:,} key{'s' * (count > 1)}", max(1, min(100, 3000 // count))
        yield Work(f"get {name}", "get_multi", lambda keys, _: (keys,), calls, count)
        stores = lambda keys, _: (dict.fromkeys(keys, VALUE),)  # noqa: E731
        yield Work(f"set {name}", "set_multi", stores, calls, count)
    for name, size in SIZES.items():
        value, calls = b"v" * size, min(100, 5_000_000 // size)
        yield Work(f"get {name}", "get", on_key(), calls, 5, value)
        yield Work(f"set {name}", "set", on_key(value), calls, 5, value)


AWAITED_WORKS = (
    Work("get", "get", on_key()),
    Work("get, 100 tasks", "get", on_key(), 3000, tasks=100),
    Work("set", "set", on_key(VALUE)),
    Work("set, 100 tasks", "set", on_key(VALUE), 2000, tasks=100),
    Work("get 100 keys", "get_many", lambda keys, _: (keys,), 30, 100),
)


def blocking_clients(names: list[str]) -> dict[str, Any]:
    backend = {"BACKEND": "anyring.clients.django.MemcachedCache", "LOCATION": names}
    backend["OPTIONS"] = {"scheme": SCHEME, "timeout": PATIENCE}  # type: ignore[assignment]
    c_client = libmc.Client(names)
    c_client.config(libmc.MC_POLL_TIMEOUT, 1000 * PATIENCE)
    c_client.config(libmc.MC_CONNECT_TIMEOUT, 1000 * PATIENCE)
    return {
        "`HashClient`": HashClient(names, scheme=SCHEME, timeout=PATIENCE),
        "`Client`": Client(names, scheme=SCHEME, socket_timeout=PATIENCE),
        "Django": CacheHandler({"default": backend})["default"],
        "pylibmc": pylibmc.Client(names, behaviors={"ketama": True, "tcp_nodelay": True, "cas": 1}),
        "libmc": c_client,
    }


async def awaited_clients(names: list[str]) -> dict[str, Any]:
    hosts = [emcache.MemcachedHostAddress(h, int(p)) for h, p in (n.split(":") for n in names)]
    make = partial(emcache.create_client, hosts, timeout=PATIENCE)
    return {
        "`HashClient`": awaited.HashClient(names, scheme=SCHEME, timeout=PATIENCE),
        "emcache": await make(),
        "emcache with autobatching": await make(autobatching=True),
    }


def method_of(name: str, client: Any, work: Work) -> Any:
    if name == "Django":
        wanted = work.method in ("get", "set", "get_multi", "set_multi")
        return getattr(client, work.method.replace("multi", "many")) if wanted else None
    if name == "emcache with autobatching" and work.method != "get":
        return None
    return getattr(client, work.method)


async def one_pass(call: Any, work: Work, keys: list[Any], is_awaited: bool) -> tuple[float, float]:
    """The CPU and clock time of one call."""
    calls = [work.arguments(keys, at) for at in range(work.calls)]

    async def task(own: list[tuple[Any, ...]]) -> Any:
        for arguments in own:
            answer = await call(*arguments)
        return answer

    cpu, clock = time.process_time(), time.perf_counter()
    if is_awaited:
        answer, *_ = await asyncio.gather(
            *(task(calls[n :: work.tasks]) for n in range(work.tasks))
        )
    else:
        for arguments in calls:
            answer = call(*arguments)
    times = time.process_time() - cpu, time.perf_counter() - clock
    # The clients differ in what a `set` gives.
    assert work.method.startswith("set") or bool(answer) == work.succeeds, (work.name, call)
    assert not work.method.startswith("get_m") or len(answer) == len(keys)
    return times[0] / work.calls * 1e6, times[1] / work.calls * 1e6


async def measured(
    interface: str, clients: dict[str, Any], work: Work, passes: int
) -> list[dict[str, Any]]:
    is_awaited = interface == "asyncio"
    calls = {name: call for name, it in clients.items() if (call := method_of(name, it, work))}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in calls}
    for number in range(passes):
        for at, (name, call) in enumerate(calls.items()):
            keys: list[Any] = [f"{at}:user:{key}:profile" for key in range(work.keys)]
            keys = [key.encode() for key in keys] if name.startswith("emcache") else keys
            for key in keys if number == 0 or work.method == "delete" else ():
                stored: Awaitable[object] = clients[name].set(key, work.value)
                if is_awaited:
                    await stored
            times[name].append(await one_pass(call, work, keys, is_awaited))
    return [
        {"interface": interface, "work": work.name, "client": name}
        | {"is_ours": not re.match("pylibmc|libmc|emcache", name)}
        | dict(
            zip(("cpu_us", "clock_us"), map(statistics.median, zip(*own, strict=True)), strict=True)
        )
        for name, own in times.items()
    ]


async def main(servers: list[str], passes: int, only: str) -> None:
    rows = []
    for interface, clients, works in (
        ("Python", blocking_clients(servers), list(blocking_works())),
        ("asyncio", await awaited_clients(servers), list(AWAITED_WORKS)),
    ):
        for work in works:
            if re.fullmatch(only, work.name):
                rows += await measured(interface, clients, work, passes)
    print(json.dumps(rows))


if __name__ == "__main__":
    asyncio.run(main(**json.loads(sys.argv[1])))
