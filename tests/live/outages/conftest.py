"""A client of three servers, beside another program that uses them too."""

import pytest
import redis

from anyring import Ring
from outages.faces import MEMCACHED_FACES
from outages.redis_faces import REDIS_FACES
from php_site import PhpSite
from relay import Relay
from servers import Memcached, Redis, Server, free_port, wait_until

# Each PHP extension with its default failover: Memcache has it, and Memcached does not.
SETUPS = [
    *((face, other) for face in MEMCACHED_FACES for other in ("php-memcache", "php-memcached")),
    *((face, other) for face in REDIS_FACES for other in ("cache", "store")),
]
KEYS = [f"user:{number}:profile" for number in range(300)]

HAPROXY = """
defaults
    mode tcp
    timeout connect 5s
    timeout client 1m
    timeout server 1m
listen pool
    bind {front}
    server only {back}
"""


class RedisSite:
    """Another service, which uses each key's home and never fails over."""

    scheme = "ketama"

    def __init__(self, weights):
        self._ring = Ring(weights, self.scheme)

    def _run(self, key, *command):
        with redis.Redis.from_url(f"redis://{self._ring.get(key)}?decode_responses=1") as node:
            return node.execute_command(*command)

    def store(self, values):
        for key, value in values.items():
            self._run(key, "SET", key, value)

    def fetch(self, keys):
        return {key: value for key in keys if (value := self._run(key, "GET", key)) is not None}

    def locate(self, keys):
        return self._ring.get_many(keys)


class World:
    """`victim` is the server that a scenario harms, and `name` is what the clients call it."""

    def __init__(self, start, face, other, front):
        is_redis = face in REDIS_FACES
        self.servers = [start(Redis() if is_redis else Memcached()) for _ in range(3)]
        self.victim = self.servers[-1]
        self.front = front(self.victim)
        self.name = self.front.name
        self.weights = {self.servers[0].name: 1, self.servers[1].name: 2, self.name: 2}
        self.site = RedisSite(self.weights) if is_redis else PhpSite(other, self.weights)
        self.fails_over = other in ("php-memcache", "cache")
        self.is_cache = other != "store"
        options = {"failover": True} if other == "cache" else {}
        self.client = start(face(self.weights, self.site.scheme, **options))
        homes = dict(zip(KEYS, self.site.locate(KEYS), strict=True))
        self.keys = [key for key in KEYS if homes[key] == self.name][:20]
        """Some of the victim's keys."""
        self.other_keys = [key for key in KEYS if homes[key] != self.name][:20]
        self.key = self.keys[0]

    def wait_for_repair(self):
        def is_repaired():
            return all(each["up"] and not each["hints"] for each in self.client.health().values())

        wait_until(is_repaired, "every server to be up, with no hints left")


@pytest.fixture(params=SETUPS, ids=lambda setup: f"{setup[0].__name__}-{setup[1]}")
def make_world(request, start):
    return lambda front: World(start, *request.param, front)


@pytest.fixture
def world(make_world):
    return make_world(lambda server: server)


@pytest.fixture
def relayed(make_world, start):
    return make_world(lambda server: start(Relay(server)))


@pytest.fixture
def proxied(make_world, start, tmp_path):
    def haproxy(server):
        port, path = free_port(), tmp_path / "haproxy.cfg"
        path.write_text(HAPROXY.format(front=f"{server.host}:{port}", back=server.name))
        return start(Server(["haproxy", "-db", "-f", path], port))

    return make_world(haproxy)
