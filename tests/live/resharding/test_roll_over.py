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
from relay import Relay
from resharding.changes import connect
from servers import Memcached, Redis, wait_until

KEYS = [f"user:{number}:profile" for number in range(2000)]
COUNTERS = [f"counter:{number}" for number in range(6)]
WORKERS = 4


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


def migrate(protocol, old, new, folder, *more):
    (folder / "old.json").write_text(old.to_json())
    (folder / "new.json").write_text(new.to_json())
    command = [sys.executable, "-m", "anyring", "migrate", f"--{protocol}", "--apply"]
    # So few counters, with their leftovers, may by chance seem to be another program's.
    command += ["--include-prefix", "counter:"]
    return subprocess.Popen([*command, "old.json", "new.json", *more], cwd=folder)


def leave_a_failovers_copies(ring, dead, servers):
    """While a server was down, its keys were written where the scheme then sent them."""
    lost = ring.group(KEYS + COUNTERS)[dead]
    for name, keys in ring.with_down([dead]).group(lost).items():
        client = connect(servers[name])
        assert all(client.set(key, "-1") for key in keys)


def kill_in_a_batch(process, relay):
    with process:
        wait_until(relay.is_holding, "a batch")
        process.kill()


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
def test_a_pool_that_has_failed_over_changes_twice(start, tmp_path, protocol, kind, fleet):
    relays = [start(Relay(server)) for server in [start(kind()) for _ in range(6)]]
    servers = {relay.name: relay.server for relay in relays}
    names = list(servers)
    rings = [
        Ring(names[:4], "php-memcache"),
        Ring(names[1:], "php-memcache"),
        Ring(names[1:], "balanced"),
    ]
    clients = [start(face(dict.fromkeys(names[:4], 1), "php-memcache")) for face in fleet]
    leave_a_failovers_copies(rings[0], names[0], servers)
    # What only the migrator sends: a copy, and the delete after it.
    signs = [[b" C", b" F0 T0"], [b"md user", b"\r\nmd user"]]
    if kind is Redis:
        signs = [
            [b"RESTORE", b"user:", b"$2\r\n50\r\n"],
            [b"#KEYS) end\nredis.call('DEL'", b"user:", b"$2\r\n50\r\n"],
        ]
    with Fleet(clients) as running:
        for old, new in pairwise(rings):
            assert migrate(protocol, old, new, tmp_path, "--prepare").wait() == 0
            running.step(old, previous=new)
            running.step(new, previous=old)
            for relay, sign in zip(
                [relays[4], relays[0]], signs if old is rings[0] else [], strict=False
            ):
                relay.hold(*sign)
                kill_in_a_batch(migrate(protocol, old, new, tmp_path), relay)
            assert migrate(protocol, old, new, tmp_path).wait() == 0
            for relay in relays:
                if relay.is_holding():
                    relay.release()
            running.step(new)

    counts = sum(running.counts, Counter())
    assert min(counts.values()) > 10
    values = {key: value for key, value in running.values.items() if value}
    values |= {counter: str(count) for counter, count in counts.items()}
    assert clients[0].call("get_many", KEYS + COUNTERS) == values
    places = {
        (key, name) for name in names for key in stored(servers[name]) if key in running.values
    }
    assert places >= {(key, rings[-1].get(key)) for key in values}
    # A leftover that no key has moved to is still where the failover put it.
    assert all(
        connect(servers[name]).get(key) == b"-1"
        for key, name in places
        if name != rings[-1].get(key)
    )
