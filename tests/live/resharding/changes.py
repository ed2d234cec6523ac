"""Real pools that are about to change."""

import pymemcache
import pytest
import redis

from anyring import Ring
from pages import ROOT
from servers import Memcached, Redis

RELEASES = ROOT / "build/releases"
KEYS = [f"user:{number}:profile" for number in range(2000)]
OWN = "anyring-lock:"


class Pool:
    """Six servers, of which the old ring has four."""

    def __init__(self, servers):
        self.servers = {server.name: server for server in servers}
        # Of two servers, the one with the lesser address keeps a key's lock.
        self.names = sorted(self.servers)
        self.old, self.new = Ring(self.names[:4], "ketama"), Ring(self.names, "ketama")
        self.clients = {server.name: self.connect(server) for server in servers}
        ring = ["--scheme", "ketama", "--nodes", ",".join(self.names[:4])]
        self.command = ["migrate", self.flag, *ring, "--add", ",".join(self.names[4:])]

    def fill(self, keys=KEYS, ring=None):
        for name, own in (ring or self.old).group(keys).items():
            self.store(name, {key: key for key in own})

    def moving(self, keys=KEYS):
        return [move.key for move in self.old.moves(self.new, keys)]

    def contents(self):
        """Each (server, key) with its value, but for locks and marks."""
        items = ((name, *item) for name in self.names for item in self.items(name).items())
        decoded = ((name, key.decode(), value.decode()) for name, key, value in items)
        return {(name, key): value for name, key, value in decoded if not key.startswith(OWN)}


class RedisPool(Pool):
    flag, server = "--redis", Redis

    def connect(self, server):
        return redis.Redis(server.host, server.port)

    def store(self, name, values):
        self.clients[name].mset(values)

    def count(self):
        return sum(client.dbsize() for client in self.clients.values())

    def items(self, name):
        keys = self.clients[name].keys()
        return dict(zip(keys, self.clients[name].mget(keys), strict=True))


class MemcachedPool(Pool):
    flag, server = "--memcached", Memcached

    def connect(self, server):
        return pymemcache.Client(server.name, default_noreply=False)

    def store(self, name, values):
        assert not self.clients[name].set_many(values)

    def count(self):
        return sum(client.stats()[b"curr_items"] for client in self.clients.values())

    def items(self, name):
        return self.servers[name].items()

    def ask(self, name, request):
        with self.servers[name].connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(request + b"\r\n")
            return replies.readline().split()


def only(kind):
    return pytest.mark.parametrize("pool", [kind], indirect=True, ids=[""])


def placed(ring, keys=KEYS):
    return {(ring.get(key), key): key for key in keys}


def change(flag, old, new, scheme="ketama"):
    """The command for a change between two lists of servers."""
    lists = ["--nodes", ",".join(old) + ",", "--new-nodes", ",".join(new) + ","]
    return ["migrate", flag, "--scheme", scheme, *lists]


def connect(server, **options):
    if isinstance(server, Redis):
        return redis.Redis(server.host, server.port, **options)
    return pymemcache.Client(server.name, default_noreply=False)
