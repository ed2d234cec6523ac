"""Prints the table of docs/redis.md, and with --write puts it there."""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import glide
import redis
import redis.asyncio

from anyring import Ring
from anyring.clients import asyncio as awaited
from anyring.clients.redis import ShardedRedis
from servers import Redis

from ..report import publish, wants_writing

PAGE = "redis.md"
COLUMNS = ("Client", "Work", "Ours, five servers", "Peer, one server", "Peer's time", "Speed")
SCHEME = "ketama"
KEYS = [f"user:{number}:profile" for number in range(100)]
VALUE = b"v" * 100
PASSES = 200

Work = Callable[[], Awaitable[int]]
"""One pass. It gives how many calls it made."""
Row = tuple[str, str, str, float, float]


async def compared(*works: Work) -> list[float]:
    """Each one's CPU time for a call in its median pass, in microseconds. They take turns."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(PASSES):
        for work, own in zip(works, times, strict=True):
            start = time.process_time()
            calls = await work()
            own.append((time.process_time() - start) / calls * 1e6)
    return list(map(statistics.median, times))


def repeated(call: Callable[[Any], Any], arguments: list[Any], expected: Any) -> Work:
    async def work() -> int:
        for argument in arguments:
            assert call(argument) == expected
        return len(arguments)

    return work


def in_tasks(
    call: Callable[[str], Awaitable[Any]], keys: list[str], tasks: int, expected: Any
) -> Work:
    calls = 20 if tasks == 1 else 10

    async def task(first: int) -> None:
        for at in range(first, first + calls):
            assert await call(keys[at % len(keys)]) == expected

    async def work() -> int:
        await asyncio.gather(*map(task, range(tasks)))
        return tasks * calls

    return work


def pipelined(client: Any, transaction: bool | None) -> Callable[[list[str]], Any]:
    def run(keys: list[str]) -> Any:
        pipeline = client.pipeline() if transaction is None else client.pipeline(transaction)
        for key in keys:
            pipeline.get(key)
        return pipeline.execute()

    return run


async def in_python(names: list[str], alone: Redis, own: list[str]) -> list[Row]:
    blocking = ShardedRedis(names, SCHEME), redis.Redis(alone.host, alone.port)
    for client in blocking:
        client.mset(dict.fromkeys(KEYS, VALUE))
    lists, values = [KEYS] * 5, [VALUE] * len(KEYS)
    works: dict[str, Callable[[Any], Work]] = {
        "`get`": lambda client: repeated(client.get, own, VALUE),
        "`set`": lambda client: repeated(lambda key: client.set(key, VALUE), own, True),
        "`mget` of 100": lambda client: repeated(client.mget, lists, values),
        "A pipeline of 100": lambda client: repeated(pipelined(client, False), lists, values),
        "The same in transactions": lambda client: repeated(pipelined(client, None), lists, values),
    }
    rows: list[Row] = []
    for name, work in works.items():
        ours, theirs = await compared(*map(work, blocking))
        rows.append(("Python", name, "redis-py", ours, theirs))

    sharded, stock = (
        awaited.ShardedRedis(names, SCHEME),
        redis.asyncio.Redis(host=alone.host, port=alone.port),
    )
    address = glide.NodeAddress(alone.host, alone.port)
    fastest = await glide.GlideClient.create(
        glide.GlideClientConfiguration([address], request_timeout=5000)
    )
    pairs: list[tuple[str, str, Any, Callable[[Any], Work]]] = [
        ("`get`", "redis-py", stock, lambda client: in_tasks(client.get, own, 1, VALUE)),
        (
            "`set`",
            "redis-py",
            stock,
            lambda c: in_tasks(lambda key: c.set(key, VALUE), own, 1, True),
        ),
        ("`get`, 100 tasks", "valkey-glide", fastest, lambda c: in_tasks(c.get, KEYS, 100, VALUE)),
    ]
    for name, peer_name, peer, work in pairs:
        ours, theirs = await compared(work(sharded), work(peer))
        rows.append(("asyncio", name, peer_name, ours, theirs))
    await asyncio.gather(sharded.aclose(), stock.aclose(), fastest.close())
    return rows


def in_node(names: list[str], alone: Redis, own: list[str]) -> Iterator[Row]:
    for library in ("ioredis", "node-redis"):
        job = {"library": library, "scheme": SCHEME, "servers": names, "alone": alone.name}
        given = json.dumps(job | {"keys": KEYS, "own": own, "passes": PASSES})
        printed = subprocess.check_output(
            ["node", str(Path(__file__).with_name("runner.js")), given]
        )
        for name, (ours, theirs) in json.loads(printed).items():
            yield library, name, library, ours, theirs


def table() -> Iterator[list[str]]:
    with ExitStack() as stack:
        servers = [stack.enter_context(Redis()) for _ in range(5)]
        alone, names = servers[0], [server.name for server in servers]
        # A lone command goes to the same server from both clients.
        own = Ring(names, SCHEME).group(KEYS)[alone.name]
        rows = [*asyncio.run(in_python(names, alone, own)), *in_node(names, alone, own)]
    for client, work, peer, ours, theirs in rows:
        yield [client, work, f"{ours:.1f} µs", peer, f"{theirs:.1f} µs", f"{theirs / ours:.2f}×"]  # noqa: RUF001


publish("redis", COLUMNS, table(), PAGE if wants_writing("redis", PAGE) else None)
