"""An ElastiCache endpoint, a resolver, and programs that follow them."""

import contextlib
import json
import re
import socket
import struct
import sys
import threading
from pathlib import Path

from interpreter import Interpreter
from servers import LOCALHOST, TIMEOUT, free_port, program, wait_until

HERE = Path(__file__).parent
NODE_CLIENTS = ("memjs", "memcached", "ioredis", "node-redis")
HEADER = struct.Struct(">BBHBBHIIQ")
SASL_AUTH, CONFIG_GET = 0x21, 0x60


def host_of(server):
    return f"node-{server.host.replace('.', '-')}.cache.test"


class Endpoint:
    """Answers `config get cluster` as Amazon's manual says, and its opcode as in the Java client.

    `login` is a kind, `text` or `sasl`, a user and a password. With SASL it speaks only binary.
    """

    def __init__(self, servers=(), tls=None, login=(None,)):
        self.port = free_port()
        self.name = f"{LOCALHOST}:{self.port}"
        self.questions, self.version, self.refusal = 0, 0, None
        self._tls, self._login, self._is_awake = tls, login, threading.Event()
        self._is_awake.set()
        self.list(servers)

    def list(self, servers, version=None):
        self.version = version or self.version + 1
        nodes = " ".join(f"{host_of(each)}|{each.host}|{each.port}" for each in servers)
        self._answer = f"{self.version}\n{nodes}\n".encode()

    @contextlib.contextmanager
    def slow(self):
        """In the block a question has been put, and is not answered."""
        self._is_awake.clear()
        self._is_holding = False
        try:
            wait_until(lambda: self._is_holding, "a question")
            yield
        finally:
            self._is_awake.set()

    def start(self):
        self._listener = socket.create_server((LOCALHOST, self.port))
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        return self

    def stop(self):
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                stream = listener.accept()[0]
                threading.Thread(target=self._serve, args=[stream], daemon=True).start()

    def _serve(self, stream):
        with contextlib.suppress(OSError):
            stream = self._tls.wrap_socket(stream, server_side=True) if self._tls else stream
            speak = self._speak_binary if self._login[0] == "sasl" else self._speak_text
            with stream, stream.makefile("rb") as lines:
                for reply in speak(lines):
                    stream.sendall(reply)

    def _asked(self):
        self.questions += 1
        while not self._is_awake.wait(0.005):
            self._is_holding = True
        return self._answer

    def _speak_text(self, lines):
        is_known = not self._login[0]
        for line in lines:
            if line.startswith(b"set ") and not is_known:
                is_known = lines.readline().decode().split() == list(self._login[1:])
                yield b"STORED\r\n" if is_known else b"CLIENT_ERROR authentication failure\r\n"
            elif not is_known:
                yield b"CLIENT_ERROR unauthenticated\r\n"
            elif line == b"config get cluster\r\n":
                answer = self._asked()
                whole = b"CONFIG cluster 0 %d\r\n%b\r\nEND\r\n" % (len(answer), answer)
                yield self.refusal or whole
            else:
                yield b"ERROR\r\n"

    def _speak_binary(self, packets):
        is_known = False
        while (header := packets.read(HEADER.size)).startswith(b"\x80"):
            _, opcode, _, _, _, _, length, opaque, _ = HEADER.unpack(header)
            body, flags, value = packets.read(length), b"", b""
            if opcode == SASL_AUTH:
                is_known = body.decode().split("\0") == ["PLAIN", *self._login[1:]]
            elif is_known and (opcode, body) == (CONFIG_GET, b"cluster"):
                flags, value = bytes(4), self._asked()
            status, length = 0 if is_known else 0x20, len(flags + value)
            yield (
                HEADER.pack(0x81, opcode, 0, len(flags), 0, status, length, opaque, 0)
                + flags
                + value
            )

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


class Resolver:
    """All that the programs under `command` can look up."""

    def __init__(self, library, folder):
        self._folder = folder
        self.environment = {"LD_PRELOAD": str(library), "NAMES": str(folder)}
        self.command = [program("env"), *map("=".join, self.environment.items())]
        (folder / "lookups").touch()

    def set(self, name, *addresses):
        (self._folder / "next").write_text(" ".join(addresses))
        (self._folder / "next").replace(self._folder / name)

    def lookups(self):
        return (self._folder / "lookups").read_text().split()

    @contextlib.contextmanager
    def slow(self, name):
        """In the block a lookup has begun, and is not answered."""
        addresses = (self._folder / name).read_text()
        self.set(name, "wait")
        try:
            wait_until(lambda: "waiting" in self.lookups(), "a lookup")
            yield
        finally:
            self.set(name, addresses)


class AppError(Exception):
    """An error that the client handed to its caller."""


class App(Interpreter):
    """app.py or app.js, with one client that follows `source`."""

    timeout, error = 2 * TIMEOUT, AppError

    def __init__(self, resolver, client, source, **options):
        setup = json.dumps({"client": client, "source": source, "options": options})
        is_node = client in NODE_CLIENTS
        runner = (
            [program("node"), HERE / "app.js"] if is_node else [sys.executable, HERE / "app.py"]
        )
        super().__init__(*resolver.command, *runner, setup)

    def await_servers(self, names):
        wait_until(lambda: self.run("servers()") == names, f"the servers {names}")

    def await_line(self, pattern):
        wait_until(lambda: re.search(pattern, "\n".join(self.run("log"))), f"a line of {pattern!r}")

    def await_traffic(self):
        """Until every key has been read and written again."""
        passes = self.run("passes()")
        wait_until(lambda: self.run("passes()") >= passes + 2, "traffic")
