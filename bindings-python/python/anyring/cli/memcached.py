"""A sample of the keys on memcached servers. It sends only `stats` and `lru_crawler metadump`."""

import math
import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import TypeVar
from urllib.parse import unquote_to_bytes

from .output import note

_T = TypeVar("_T")

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_LONGEST_LINE = 8192
_AT_ONCE = 32
# Some earlier releases crash when a client leaves in the middle of a dump, or never end one.
_OLDEST_RELEASE = (1, 5)


def sample(names: Sequence[str], size: int, timeout: float) -> list[tuple[bytes, str]]:
    """About `size` keys, each with its server.

    A server gives keys in proportion to those that it holds, since that suggests its weight.
    """
    held = _ask_all(names, timeout, _count_items)
    total = max(sum(held.values()), size)
    quotas = {name: math.ceil(size * count / total) for name, count in held.items() if count}
    found = _ask_all(
        list(quotas), timeout, lambda server: list(islice(_dump(server), quotas[server.name]))
    )
    return [(key, name) for name, keys in found.items() for key in keys]


class _Server:
    """A connection with one deadline for all that is said over it."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name = name
        self._deadline = time.monotonic() + timeout
        self._socket = _connect(name, timeout)
        self._received = b""

    def send(self, command: bytes) -> None:
        self._socket.sendall(command + b"\r\n")

    def line(self) -> bytes:
        while b"\n" not in self._received:
            if len(self._received) > _LONGEST_LINE:
                raise _refusal(self._received)
            remaining = self._deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError
            self._socket.settimeout(remaining)
            chunk = self._socket.recv(_LONGEST_LINE)
            if not chunk:
                raise ValueError("it closed the connection: is it a proxy, or not memcached?")
            self._received += chunk
        line, _, self._received = self._received.partition(b"\n")
        return line.rstrip()

    def close(self) -> None:
        self._socket.close()


def _connect(name: str, timeout: float) -> socket.socket:
    path = re.sub("^unix:(//)?", "", name)
    if path.startswith("/"):
        local = socket.socket(socket.AF_UNIX)
        local.settimeout(timeout)
        try:
            local.connect(path)
        except OSError:
            local.close()
            raise
        return local
    match = _ADDRESS.fullmatch(name)
    if not match or (port := int(match["port"] or 11211)) > 65535:
        raise ValueError("this is not host:port, [IPv6]:port or a socket's path")
    return socket.create_connection((match["ipv6"] or match["host"], port), timeout)


def _ask_all(names: Sequence[str], timeout: float, ask: Callable[[_Server], _T]) -> dict[str, _T]:
    """Every server's answer. One that is missing would make the pool look smaller than it is."""

    def attempt(name: str) -> _T:
        try:
            with closing(_Server(name, timeout)) as server:
                return ask(server)
        except TimeoutError:
            reason = f"no full answer within the --timeout of {timeout:g} s"
        except OSError as error:
            reason = f"{error.strerror}. If it is down, name it in --nodes but not in --memcached"
        except ValueError as error:
            reason = str(error)
        raise ValueError(f"cannot sample {name}: {reason}")

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return dict(zip(names, threads.map(attempt, names), strict=True))


def _refusal(reply: bytes) -> ValueError:
    return ValueError(f"it answered {reply[:80].decode(errors='backslashreplace')!r}")


def _count_items(server: _Server) -> int:
    server.send(b"stats")
    version, items = b"", b""
    for line in iter(server.line, b"END"):
        match line.split():
            case [b"STAT", b"version", value, *_]:
                version = value
            case [b"STAT", b"curr_items", value]:
                items = value
            case [b"STAT", *_]:
                pass
            case _:
                raise _refusal(line)
    release = tuple(map(int, re.findall(rb"[0-9]+", version)))
    if release < _OLDEST_RELEASE or not items.isdigit():
        raise ValueError("it is not memcached 1.5 or later")
    return int(items)


def _dump(server: _Server) -> Iterator[bytes]:
    """The server's keys. In hash order, any start of them is a fair sample."""
    line = _start_dump(server, b"hash")
    if line.startswith(b"BADCLASS"):
        note(f"{server.name} can only list its oldest keys first: they may be from an earlier pool")
        line = _start_dump(server, b"all")
    while line != b"END":
        if line.startswith(b"key="):
            yield unquote_to_bytes(line.split()[0].removeprefix(b"key="))
        elif line != b"OK":
            raise _refusal(line)
        line = server.line()


def _start_dump(server: _Server, order: bytes) -> bytes:
    line = b""
    try:
        while True:
            server.send(b"lru_crawler metadump " + order)
            line = server.line()
            if not line.startswith(b"BUSY"):
                return line
            time.sleep(0.1)
    except TimeoutError:
        if line:
            raise ValueError("its crawler stayed busy: try again, or raise --timeout") from None
        raise
