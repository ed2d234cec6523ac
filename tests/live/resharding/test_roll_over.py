"""The manual's runbook, by a fleet of Python and Node clients under traffic."""

import random
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from anyring import Ring
from outages import faces
from outages.redis_faces import REDIS_FACES
from outages.test_scenarios import stored
from servers import Memcached, Redis, wait_until

KEYS = [f"user:{number}:profile" for number in range(1200)]
COUNTERS = [f"counter:{number}" for number in range(6)]
WORKERS = 3


class Fleet:
    """Each worker has its own keys, and uses any client for each call. All share the counters."""

    def __init__(self, clients):
        self.clients = clients
        # Node's faces take one request at a time.
        self._locks = {client: threading.Lock() for client in clients}
        self.values = dict.fromkeys(KEYS, "first") | dict.fromkeys(COUNTERS, "0")
        clients[0].call_each("set", list(self.values.items()))
        self.counts = [Counter() for _ in range(WORKERS)]
        self._calls = [0] * WORKERS
        self._is_over = False

    def __enter__(self):
        self._threads = ThreadPoolExecutor(WORKERS)
        self._work = [self._threads.submit(self._serve, number) for number in range(WORKERS)]
        return self

    def __exit__(self, *exception):
        self._is_over = True
        self._threads.shutdown()
        for work in self._work:
            work.result()

    def step(self, ring, previous=None):
        for client in self.clients:
            with self._locks[client]:
                client.set_servers(ring, previous)
            goal = [calls + 25 for calls in self._calls]
            wait_until(lambda goal=goal: self._has_reached(goal), "more traffic")

    def _has_reached(self, goal):
        stopped = [work.result() for work in self._work if work.done()]
        return stopped or all(map(int.__ge__, self._calls, goal))

    def _serve(self, number):
        draw, own = random.Random(number), KEYS[number::WORKERS]
        while not self._is_over:
            client, key, kind = draw.choice(self.clients), draw.choice(own), draw.randrange(10)
            with self._locks[client]:
                if kind < 2:
                    client.call("incr", counter := draw.choice(COUNTERS))
                    self.counts[number][counter] += 1
                elif kind < 4:
                    self.values[key] = f"value {self._calls[number]}"
                    client.call("set", key, self.values[key])
                elif kind < 5:
                    self.values[key] = None
                    client.call("delete", key)
                elif kind < 6:
                    keys = draw.sample(own, 20)
                    expected = {key: self.values[key] for key in keys if self.values[key]}
                    assert client.call("get_many", keys) == expected
                else:
                    assert client.call("get", key) == self.values[key]
            self._calls[number] += 1


def migrate(protocol, old, new, folder):
    (folder / "old.json").write_text(old.to_json())
    (folder / "new.json").write_text(new.to_json())
    command = [sys.executable, "-m", "anyring", "migrate", f"--{protocol}", "--apply"]
    subprocess.run([*command, "old.json", "new.json"], cwd=folder, check=True)


@pytest.mark.parametrize(
    ("protocol", "kind", "fleet"),
    [
        (
            "memcached",
            Memcached,
            [faces.Pymemcache, faces.Memjs, faces.AsyncMemcached, faces.NpmMemcached],
        ),
        ("redis", Redis, REDIS_FACES),
    ],
    ids=["memcached", "redis"],
)
def test_four_grow_to_six_and_then_change_scheme(start, tmp_path, protocol, kind, fleet):
    servers = [start(kind()) for _ in range(6)]
    names = [server.name for server in servers]
    rings = [Ring(names[:4], "php-memcache"), Ring(names, "php-memcache"), Ring(names, "balanced")]
    clients = [start(face(dict.fromkeys(names[:4], 1), "php-memcache")) for face in fleet]
    with Fleet(clients) as running:
        for old, new in pairwise(rings):
            running.step(old, previous=new)
            running.step(new, previous=old)
            migrate(protocol, old, new, tmp_path)
            running.step(new)

    counts = sum(running.counts, Counter())
    assert min(counts.values()) > 10
    values = {key: value for key, value in running.values.items() if value}
    values |= {counter: str(count) for counter, count in counts.items()}
    assert clients[0].call("get_many", KEYS + COUNTERS) == values
    places = {
        (key, server.name) for server in servers for key in stored(server) if key in running.values
    }
    assert places == {(key, rings[-1].get(key)) for key in values}
