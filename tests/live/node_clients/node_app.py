"""Drives app.js."""

import json
import select
import subprocess
from pathlib import Path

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


class NodeApp:
    """A running client of `library`: the stock one, or with a scheme, the attached one."""

    def __init__(self, library, weights, scheme=None, settings=None, **options):
        for name in weights:
            loopback(name)
        # Only the tests of outages should depend on how busy the machine is.
        patient = {"timeout": 10 if library == "memjs" else 10_000} if settings is None else {}
        setup = {"library": library, "weights": weights, "scheme": scheme}
        setup |= {"settings": settings or patient, "options": options}
        self._command = [program("node"), Path(__file__).with_name("app.js"), json.dumps(setup)]

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._process = subprocess.Popen(self._command, **pipes)
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.communicate()

    def run(self, source, data=None):
        """The value of a JavaScript expression, which can use `data` and app.js's functions."""
        print(json.dumps([source, data]), file=self._process.stdin, flush=True)
        assert select.select([self._process.stdout], [], [], TIMEOUT)[0], "Node did not answer"
        line = self._process.stdout.readline()
        assert line, "Node crashed"
        answer = json.loads(line)
        if "error" in answer:
            raise NodeError(answer["error"])
        return answer.get("value")

    def fetch(self, keys):
        return self.run("fetch(data)", list(keys))

    def fetch_at_once(self, keys):
        """Each key's value or error, with all commands under way together, as in a busy program."""
        return self.run("Promise.all(data.map((key) => get(key).catch(String)))", list(keys))

    def store(self, values):
        self.run("store(data)", values)
