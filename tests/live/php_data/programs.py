"""A PHP site, and each of our three `PhpSessions` behind one face."""

import asyncio
import json
import random
import re
import select
import socketserver
import string
import subprocess
import threading
from pathlib import Path

from anyring.clients import asyncio as asyncio_clients
from anyring.clients.sessions import PhpSessions, SessionError, SessionLockedError
from interpreter import Interpreter
from servers import LOCALHOST, Memcached, Redis, program

HERE = Path(__file__).parent
HEADER = HERE.parents[2] / "include/anyring.h"
HANDLERS = ["memcached", "memcache", "redis"]
ENCODINGS = ["php", "php_binary", "php_serialize", "igbinary", "msgpack"]
# So that PHP outwaits any other holder, however busy the machine is.
PATIENT = {
    "memcached.sess_lock_retries": 60_000,
    "memcached.sess_lock_wait_min": 1,
    "memcached.sess_lock_wait_max": 4,
    "redis.session.locking_enabled": 1,
    "redis.session.lock_retries": -1,
}


def ids(count):
    draw = random.Random(count)
    alphabet = string.ascii_letters + string.digits + ",-"
    return ["".join(draw.choices(alphabet, k=26)) for _ in range(count)]


def counters(names, count=0):
    return {id: {"id": id, "count": count} for id in names}


class Program(Interpreter):
    @staticmethod
    def error(words):
        kinds = {kind.__name__: kind for kind in (SessionError, SessionLockedError)}
        return kinds.get(words.split(":")[0], RuntimeError)(words)


class Php(Program):
    def __init__(self, ini=None):
        settings = [f'-d{name}="{value}"' for name, value in (ini or {}).items()]
        super().__init__(program("php"), "-ddisplay_errors=stderr", *settings, HERE / "site.php")

    def store(self, sessions):
        self.run("store($data)", sessions)

    def fetch(self, ids):
        """PHP cannot tell an empty session from none."""
        found = self.run("fetch($data)", list(ids))
        return {id: session or None for id, session in zip(ids, found, strict=True)}


class Site:
    """Servers, with the settings of a PHP site that keeps its sessions on them."""

    def __init__(self, start, handler, weights=(1, 1, 1), ini=None):
        self._start, self.handler, self.ini = start, handler, ini or {}
        self.servers = [start(Redis() if handler == "redis" else Memcached()) for _ in weights]
        form = "{}:{}" if handler == "memcached" else "tcp://{}?weight={}"
        self.path = ",".join(map(form.format, (each.name for each in self.servers), weights))

    def php(self):
        own = {"session.save_handler": self.handler, "session.save_path": self.path}
        return self._start(Php(own | self.ini))

    def service(self, face, timeout=10, **options):
        """Only the tests of outages should depend on how busy the machine is."""
        return self._start(face(self.handler, self.path, self.ini, timeout, **options))

    def keys(self):
        """Each server's keys."""
        return [
            set(map(bytes.decode, each.items() if self.handler != "redis" else redis_keys(each)))
            for each in self.servers
        ]

    def lifetimes(self, id):
        """The seconds that each copy has left, with -1 for no end."""
        question = "TTL {}" if self.handler == "redis" else "mg {} t"
        return [
            int(ask(server, question.format(key)).lstrip(":HD t"))
            for server, keys in zip(self.servers, self.keys(), strict=True)
            for key in keys
            if key.endswith(id)
        ]


def ask(server, line):
    """The first line of the reply."""
    with server.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(f"{line}\r\n".encode())
        return replies.readline().decode().strip()


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a server, and may hold up or change what passes. With nothing it hangs up."""

    daemon_threads = True

    def __init__(self, server, on_request=bytes, on_reply=bytes):
        super().__init__((LOCALHOST, 0), None)
        self.server, self.on_request, self.on_reply = server, on_request, on_reply
        self.name = f"{LOCALHOST}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, client, _address):
        with self.server.connect() as server:
            ways = {client: (self.on_request, server), server: (self.on_reply, client)}
            while True:
                source = select.select(ways, [], [])[0][0]
                change, target = ways[source]
                if not (data := change(source.recv(1 << 16))):
                    return
                target.sendall(data)

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)


def redis_keys(server):
    command = [program("redis-cli"), "-p", str(server.port), "--scan"]
    return subprocess.check_output(command).split()


class Blocking:
    def __init__(self, handler, path, ini, timeout, **options):
        self.events = []
        options |= {"timeout": timeout, "on_change": lambda *event: self.events.append(list(event))}
        self.sessions = self.make(handler, path, ini, **options)

    make = PhpSessions

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.sessions.close()
        # That ends its repairs, which must not reach a later test's servers.
        del self.sessions

    def get(self, id, **options):
        return self.sessions.get(id, **options)

    def create(self, data):
        return self.sessions.create(data)

    def increment(self, id):
        with self.sessions.edit(id) as session:
            if session is not None:
                session["count"] += 1
            return session and session["count"]

    def destroy(self, id):
        return self.sessions.destroy(id)

    def request(self, verb, id, data=b""):
        """Makes a request that only C offers. Gives its bytes, or None if it is missing."""
        number = int(re.search(rf"#define ANYRING_{verb} (\d+)", HEADER.read_text())[1])
        found = self.sessions._found(self.sessions._run(number, id, (data, 0), 1 << 40))
        return found and found[0]

    def health(self):
        return {name: health._asdict() for name, health in self.sessions.health().items()}

    def changes(self):
        return self.events


class Asyncio(Blocking):
    make = asyncio_clients.PhpSessions

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self.wait = self._loop.run_until_complete
        return self

    def __exit__(self, *exception):
        self.wait(self.sessions.close())
        self._loop.close()
        del self.sessions

    def get(self, id, **options):
        return self.wait(self.sessions.get(id, **options))

    def create(self, data):
        return self.wait(self.sessions.create(data))

    def increment(self, id):
        return self.wait(self.incrementing(id))

    async def incrementing(self, id):
        async with self.sessions.edit(id) as session:
            if session is not None:
                session["count"] += 1
            return session and session["count"]

    def destroy(self, id):
        return self.wait(self.sessions.destroy(id))

    def health(self):
        # Repairs run on the loop.
        self.wait(asyncio.sleep(0.01))
        return super().health()

    def changes(self):
        self.wait(asyncio.sleep(0))
        return self.events


class Node(Program):
    def __init__(self, handler=None, path=None, ini=None, timeout=None, **options):
        options |= {"timeout": timeout} if timeout else {}
        settings = handler and [handler, path, ini, options]
        super().__init__(program("node"), HERE / "service.js", json.dumps(settings))

    def get(self, id, **options):
        return self.run("sessions.get(...data)", [id, options])

    def create(self, data):
        return self.run("sessions.create(data)", data)

    def increment(self, id):
        return self.run("increment(data)", id)

    def destroy(self, id):
        return self.run("sessions.destroy(data)", id)

    def health(self):
        return self.run("Object.fromEntries(sessions.health())")

    def changes(self):
        return self.run("events")


FACES = [Blocking, Asyncio, Node]
