"""Drives app.js."""

import json
from pathlib import Path

from interpreter import Interpreter
from servers import TIMEOUT, loopback, program

LIBRARIES = ["memcached", "memjs"]
EXTENSIONS = ["php-memcache", "php-memcached"]
WEIGHTS = [1, 2, 3, 1, 5]


class NodeError(Exception):
    """An error that the client handed to its caller."""


def weighted(servers):
    return {server.name: weight for server, weight in zip(servers, WEIGHTS, strict=True)}


def profiles(count, writer):
    return {f"user:{number}:profile": f"{writer} {number}" for number in range(count)}


class NodeApp(Interpreter):
    """A running client of `library`: the stock one, or with a scheme, the attached one."""

    timeout, error = TIMEOUT, NodeError

    def __init__(self, library, weights, scheme=None, settings=None, **options):
        for name in weights:
            loopback(name)
        # Only the tests of outages should depend on how busy the machine is.
        patient = {"timeout": 10 if library == "memjs" else 10_000} if settings is None else {}
        setup = {"library": library, "weights": weights, "scheme": scheme}
        setup |= {"settings": settings or patient, "options": options}
        super().__init__(program("node"), Path(__file__).with_name("app.js"), json.dumps(setup))

    def fetch(self, keys):
        return self.run("fetch(data)", list(keys))

    def fetch_at_once(self, keys):
        """Each key's value or error, with all commands under way together, as in a busy program."""
        return self.run("Promise.all(data.map((key) => get(key).catch(String)))", list(keys))

    def store(self, values):
        self.run("store(data)", values)
