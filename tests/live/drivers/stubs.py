"""Backends that answer with their own index, for programs that only show a choice by acting."""

import asyncio
import contextlib
import socket
import tempfile
import threading
from pathlib import Path

from servers import NotLocal, reserve


async def speak_http(index, reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\nX-Node: %d\r\nContent-Length: 0\r\n\r\n" % index)


async def speak_redis(index, reader, writer):
    arguments = int((await reader.readuntil(b"\r\n"))[1:])
    for _ in range(arguments):
        await reader.readexactly(int((await reader.readuntil(b"\r\n"))[1:]) + 2)
    writer.write(b"$5\r\n%05d\r\n" % index)


@contextlib.contextmanager
def bound(name):
    """A socket bound to a loopback address, or to a new path in the temporary directory."""
    if not name.startswith("/"):
        with reserve(name) as holder:
            yield holder
        return
    if Path(name).parent != Path(tempfile.gettempdir()):
        raise NotLocal(f"{name} is not in the temporary directory")
    with socket.socket(socket.AF_UNIX) as holder:
        holder.bind(name)
        try:
            yield holder
        finally:
            Path(name).unlink()


@contextlib.contextmanager
def backends(case, speak):
    """Serve each live node at its own address, and refuse connections at each down one.

    Yields the set of live nodes that nobody has connected to yet.
    """
    untouched = set()

    async def serve(index, reader, writer):
        untouched.discard(index)
        ends = (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError)
        with contextlib.suppress(*ends), contextlib.closing(writer):
            while True:
                await speak(index, reader, writer)

    async def serve_all(listeners, finished):
        async with contextlib.AsyncExitStack() as stack:
            for index, listener in listeners.items():
                server = await asyncio.start_server(
                    lambda *streams, index=index: serve(index, *streams), sock=listener
                )
                stack.callback(server.close)
            await asyncio.to_thread(finished.wait)

    with contextlib.ExitStack() as stack:
        listeners = {}
        for index, node in enumerate(case["nodes"]):
            holder = stack.enter_context(bound(node["name"]))
            if node["name"] not in case["down"]:
                holder.listen()
                listeners[index] = holder
        untouched.update(listeners)
        finished = threading.Event()
        thread = threading.Thread(target=asyncio.run, args=[serve_all(listeners, finished)])
        thread.start()
        stack.callback(thread.join)
        stack.callback(finished.set)
        yield untouched
