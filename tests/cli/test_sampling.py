"""Sampling servers that misbehave. The live tests use real ones."""

import contextlib
import itertools
import os
import socket
import socketserver
import threading
import time
from urllib.parse import quote

import pytest

from anyring import Ring
from cli.command import KEYS, refusal, report, run

STATS = b"STAT version 1.6.18\r\nSTAT curr_items 1000000\r\nEND\r\n"
DUMP = b"lru_crawler metadump hash"


@pytest.fixture
def serve():
    """Starts a server whose `reply(command)` gives the chunks to send, and returns its name."""
    with contextlib.ExitStack() as stack:

        def start(reply):
            class Handler(socketserver.StreamRequestHandler):
                def handle(self):
                    with contextlib.suppress(OSError):
                        for command in self.rfile:
                            self.wfile.writelines(reply(command.strip()))

            server = stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return f"127.0.0.1:{server.server_address[1]}"

        yield start


def dumping(chunks):
    return lambda command: [STATS] if command == b"stats" else chunks


def trickle():
    while True:
        time.sleep(0.05)
        yield b"k"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (dumping([]), "--timeout"),
        (dumping(trickle()), "--timeout"),
        (dumping([b"BUSY currently processing crawler request\r\n"]), "busy"),
        (dumping(itertools.repeat(b"x" * 4096)), "answered 'xxx"),
        (lambda _: [b"-ERR unknown command \x1b[2J\r\n"], "-ERR unknown command \\x1b"),
        (lambda _: [STATS.replace(b"1.6.18", b"1.4.33")], "1.5 or later"),
    ],
    ids=["silent", "slow", "busy", "endless line", "not memcached", "too old"],
)
def test_a_bad_server_is_named_with_the_cause(reply, cause, serve):
    name = serve(reply)
    message = refusal("identify", "--memcached", name, "--timeout", "1")
    assert f"cannot sample {name}" in message
    assert cause in message


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "--timeout"),
        (b"ERROR\r\n", "answered 'ERROR'"),
        (b"-NOAUTH Authentication required.\r\n", "REDISCLI_AUTH"),
        (b"$99999999\r\n", "--timeout"),
        (b"$99999999999999\r\n", "answered '$999"),
        (b"*1\r\n" * 100_000, "answered '*1'"),
    ],
    ids=["silent", "not Redis", "locked", "endless value", "impossible value", "endless nesting"],
)
def test_so_is_a_bad_redis(reply, cause, serve):
    name = serve(lambda word: [reply] * (word == b"DBSIZE"))
    assert cause in refusal("identify", "--redis", name, "--timeout", "1")


def test_a_server_that_repeats_the_password_is_not_quoted(serve):
    name = serve(
        lambda word: [b"-ERR unknown command, with args: 'sesame'\r\n"] * (word == b"AUTH")
    )
    message = refusal("identify", "--redis", name, env={**os.environ, "REDISCLI_AUTH": "sesame"})
    assert "did not accept" in message
    assert "sesame" not in message


def test_a_closed_port_or_a_bad_address_is_an_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"{name}: Connection refused" in refusal("identify", "--memcached", name)
    assert "host:port" in refusal("identify", "--memcached", "127.0.0.1:port")


@pytest.mark.parametrize("excuse", [b"BUSY\r\n", b"ERROR locked try again later\r\n"])
def test_it_waits_for_the_crawler_falls_back_and_stops_at_the_sample(excuse, serve):
    commands, names = [], []

    def server(number):
        busy = [excuse]

        def reply(command):
            commands.append(command)
            if command == b"stats":
                return [STATS]
            if command == DUMP:
                return [busy.pop() if busy else b"BADCLASS invalid class id\r\n"]
            keys = Ring(names, "nginx").group(KEYS)[names[number]]
            entries = (f"key={quote(key)} exp=-1\n".encode() for key in itertools.cycle(keys))
            return itertools.chain([b"OK\r\n"], entries)

        return serve(reply)

    names.extend(server(number) for number in range(3))
    arguments = ["identify", "--memcached", ",".join(names), "--sample", 600]
    done = run(*arguments)
    assert b"nginx places 600 of 600 keys" in done.stdout
    assert b"oldest keys first" in done.stderr
    assert set(commands) == {b"stats", DUMP, b"lru_crawler metadump all"}
    assert report(*arguments)[0]["nodes"] == [{"name": name, "weight": 1} for name in names]
