"""Every Python and Node client counts alike, and as its servers do."""

import contextlib
import dataclasses
import os
import re
import signal
from collections import Counter

import pytest
import redis

from anyring import Ring
from monitoring.scrapes import assert_agree
from outages import faces, redis_faces
from outages.faces import MEMCACHED_FACES, Failed, NodeFace, PythonFace
from outages.redis_faces import REDIS_FACES
from servers import Memcached, Redis, wait_until

FACES = MEMCACHED_FACES + REDIS_FACES
KEYS = [f"user:{number}" for number in range(60)]
# A timeout on a busy machine would be one more call.
PATIENCE = {
    faces.Memcache: {"socket_timeout": 30},
    faces.Memjs: {"settings": {"timeout": 30}},
    faces.NpmMemcached: {"settings": {"timeout": 30_000}},
    redis_faces.Redis: {"socket_timeout": 30},
    redis_faces.AsyncRedis: {"socket_timeout": 30},
    redis_faces.Ioredis: {"settings": {"timeout": 30_000}},
    redis_faces.NodeRedis: {"commandOptions": {"timeout": 30_000}},
}


def each(chosen):
    return pytest.mark.parametrize("face", chosen, ids=lambda face: face.__name__)


class World:
    def __init__(self, start, face, **options):
        self.is_redis = face in REDIS_FACES
        self.servers = [start(Redis() if self.is_redis else Memcached()) for _ in range(3)]
        self.names = [server.name for server in self.servers]
        self.weights = dict.fromkeys(self.names, 1)
        self.ring = Ring(self.weights, "rendezvous")
        patience = PATIENCE.get(face, {"timeout": 30})
        self.face = start(face(self.weights, "rendezvous", **patience, **options))
        self.call = self.face.call

    def metrics(self):
        if isinstance(self.face, NodeFace):
            found = self.face.run("Object.fromEntries(sharded.metrics())")
            return {name: in_snake_case(fields) for name, fields in found.items()}
        return {
            name: each._asdict() | {"latency": dataclasses.asdict(each.latency)}
            for name, each in self.face.client.metrics().items()
        }

    def counts(self, field):
        return Counter({name: each[field] for name, each in self.metrics().items()})

    def hot_keys(self, count):
        if isinstance(self.face, NodeFace):
            return self.face.run("sharded.hotKeys(data)", count)
        return [each._asdict() for each in self.face.client.hot_keys(count)]

    def prometheus(self, labels):
        if isinstance(self.face, NodeFace):
            return self.face.run("sharded.prometheus(data)", labels)
        return self.face.client.prometheus(labels)

    def key_on(self, name):
        return next(key for key in map(str, range(1000)) if self.ring.get(key) == name)

    def servers_own(self, field):
        """The hits or misses that each server has counted."""
        counts = Counter()
        for server in self.servers:
            with server.connect() as connection, connection.makefile() as lines:
                connection.sendall(b"info stats\r\n" if self.is_redis else b"stats\r\n")
                pattern = re.compile(rf"(?:keyspace|STAT get)_{field}[: ](\d+)")
                counts[server.name] = int(next(filter(None, map(pattern.match, lines)))[1])
        return counts


def in_snake_case(fields):
    return {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()}


@each(FACES)
def test_counts_are_the_servers_own(start, face):
    world = World(start, face)
    stored = KEYS[:40]
    for key in stored:
        world.call("set", key, "é" * 5)
    assert len(world.call("get_many", KEYS)) == 40
    # Eight threads, or all in one turn of the loop.
    world.face.call_each("get", [[key] for key in KEYS * 10])

    homes, written = Counter(world.ring.get_many(KEYS)), Counter(world.ring.get_many(stored))
    assert world.counts("hits") == world.servers_own("hits")
    assert world.counts("misses") == world.servers_own("misses")
    assert (world.counts("hits").total(), world.counts("misses").total()) == (440, 220)
    assert world.counts("calls") == {name: written[name] + 1 + 10 * homes[name] for name in homes}
    assert world.counts("errors").total() == 0
    assert world.counts("received_bytes").total() == 440 * 10
    key_bytes = 11 * len("".join(KEYS)) + len("".join(stored))
    assert world.counts("sent_bytes").total() == key_bytes + 40 * 10
    for metrics in world.metrics().values():
        assert metrics["latency"]["count"] == metrics["calls"] and metrics["latency"]["sum"] > 0
    assert_agree(world.prometheus({"app": "shop"}), world.metrics(), app="shop")


@each(FACES)
def test_the_hottest_key_has_its_server_and_share(start, face):
    world = World(start, face)
    assert world.hot_keys(10) == []
    world.face.call_each("get", [[key] for key in KEYS + ["hot"] * 30 + ["warm"] * 10])
    assert world.hot_keys(2) == [
        {"key": "hot", "server": world.ring.get("hot"), "share": 0.3},
        {"key": "warm", "server": world.ring.get("warm"), "share": 0.1},
    ]
    assert "hot" not in world.prometheus({})


@each(FACES)
def test_a_failover_is_an_error_on_one_server_and_a_call_on_another(start, face):
    world = World(start, face, failover=True)
    victim = world.servers[0]
    key = world.key_on(victim.name)
    stand_in = world.ring.with_down([victim.name]).get(key)
    victim.stop()
    world.call("set", key, "new")
    assert [world.call("get", key) for _ in range(3)] == ["new"] * 3
    assert world.counts("calls") == Counter({victim.name: 1, stand_in: 4})
    assert world.counts("errors") == world.counts("hints") == Counter([victim.name])
    assert world.counts("hits") == Counter({stand_in: 3})
    assert not world.metrics()[victim.name]["up"]

    victim.start()
    wait_until(lambda: world.counts("up").total() == 3, "the server's return")
    wait_until(lambda: not world.counts("hints").total(), "the hints' delivery")
    assert world.counts("calls").total() == 5, "a probe or a hint was counted"


@each(FACES)
def test_each_call_for_a_dead_server_is_one_error(start, face):
    world = World(start, face, failover=False)
    victim = world.servers[0]
    victim.stop()
    for _ in range(5):
        with pytest.raises(Failed):
            world.call("set", world.key_on(victim.name), "lost")
    assert world.counts("calls") == world.counts("errors") == Counter({victim.name: 5})
    assert world.counts("sent_bytes").total() == 0


@each(FACES)
def test_an_error_reply_is_an_error(start, face):
    world = World(start, face)
    world.call("set", "word", "text")
    # Clients differ in how they tell of it.
    with contextlib.suppress(Failed, ValueError):
        world.call("incr", "word")
    assert world.counts("errors") == Counter([world.ring.get("word")])
    assert world.counts("calls").total() == 2


@each(FACES)
def test_counts_outlast_a_change_of_pool_and_show_its_progress(start, face):
    world = World(start, face)
    old = dict.fromkeys(world.names[:2], 1)
    moving = [key for key in KEYS if world.ring.get(key) == world.names[2]]
    world.face.set_servers(old)
    for key in KEYS:
        world.call("set", key, "old")
        world.call("get", key)
    before = world.counts("hits")
    assert before.total() == 60 and set(before) == set(old)

    world.face.set_servers(world.weights, old)
    assert world.counts("hits") == before and world.counts("in_previous_ring") == Counter(old)
    assert len(world.call("get_many", KEYS)) == 60
    assert world.counts("hits").total() == 120
    assert world.counts("previous_hits") == Counter(Ring(old, "rendezvous").get_many(moving))

    for key in moving:
        world.call("set", key, "new")
    assert len(world.call("get_many", KEYS)) == 60
    assert world.counts("previous_hits").total() == len(moving)
    world.face.set_servers(world.weights)
    assert (world.counts("hits").total(), world.counts("in_previous_ring").total()) == (180, 0)


@each([face for face in FACES if issubclass(face, PythonFace)])
@pytest.mark.parametrize("looks_first", [False, True])
def test_a_forked_child_starts_from_zero(start, face, looks_first):
    world = World(start, face)
    for _ in range(3):
        world.call("get", "parent")
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            is_empty = not looks_first or not (world.counts("calls").total() or world.hot_keys(1))
            world.call("get", "child")
            found = world.counts("calls").total(), [each["key"] for each in world.hot_keys(9)]
            os._exit(0 if is_empty and found == (1, ["child"]) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert world.counts("calls").total() == 3


@each(REDIS_FACES)
def test_a_pipeline_is_one_call_and_each_of_its_reads_counts(start, face):
    world = World(start, face)
    home = world.ring.get("user")
    with redis.Redis.from_url(f"redis://{home}") as node:
        node.hset("user", mapping={"name": "Zoë", "age": "7"})
    if isinstance(world.face, NodeFace):
        names = "hmget hgetall get" if face is redis_faces.Ioredis else "hmGet hGetAll get"
        source = "client.multi()[data[0]]('user', ['name', 'x'])[data[1]]('user')[data[2]]('user')"
        world.face.run(f"{source}.exec().then(() => null, () => null)", names.split())
    else:
        client = world.face.client
        pipeline = client.pipeline().hmget("user", ["name", "x"]).hgetall("user").get("user")
        if face is redis_faces.Redis:
            pipeline.execute(raise_on_error=False)
        else:
            client._run(pipeline.execute, [False], {})
    metrics = world.metrics()[home]
    assert [metrics[field] for field in ("calls", "hits", "misses", "errors")] == [1, 1, 1, 1]
    assert metrics["received_bytes"] == len("ZoënameZoëage7".encode())
