"""What several drivers share."""

import contextlib
import http.client
import subprocess
import tempfile
from pathlib import Path

from servers import program

HERE = Path(__file__).parent
# Where `make later-programs` puts those that Debian 12 lacks.
BUILD = HERE.parents[2] / "build"


def names(case):
    return [node["name"] for node in case["nodes"]]


def weights(case):
    return {node["name"]: node["weight"] for node in case["nodes"]}


def as_indices(case, answers):
    """Turn names, or lists of names, into indices. A repeated name means its first entry."""
    listed = names(case)

    def index(answer):
        if isinstance(answer, list):
            return [index(name) for name in answer]
        return None if answer is None else listed.index(answer)

    return [index(answer) for answer in answers]


def run(command, text=""):
    """Feed `text` to a command and return what it prints."""
    command = [program(command[0]), *map(str, command[1:])]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=120)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}\n{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def config_file(text):
    """The path of a file holding `text`, readable by a server that has dropped root."""
    with tempfile.TemporaryDirectory(prefix="anyring-") as directory:
        path = Path(directory, "config")
        path.write_text(text, encoding="utf-8")
        path.chmod(0o644)
        path.parent.chmod(0o755)
        yield path


def keyed_request(key):
    return f"GET / HTTP/1.1\r\nHost: test\r\nX-Key: {key}\r\n\r\n"


def http_exchange(server, requests):
    """Send each request as written, which http.client would not do, and yield its response."""
    pending = list(reversed(requests))
    while pending:
        with server.connect() as connection:
            while pending:
                connection.sendall(pending.pop().encode())
                response = http.client.HTTPResponse(connection)
                response.begin()
                response.read()
                yield response
                if response.will_close:
                    break


def answering_node(response):
    """The index in a proxy's X-Node header, or None if it had no server to forward to."""
    if response.status == 200:
        return int(response.headers["X-Node"])
    if response.status not in (500, 502, 503):
        raise RuntimeError(f"the proxy refused the request with status {response.status}")
    return None
