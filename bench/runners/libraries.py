"""How to build and ask each Python library. A peer is imported only when it is wanted."""

import os
import random
import tempfile
from bisect import bisect
from collections.abc import Callable
from typing import Any, NamedTuple

from anyring import Node, Ring


class Library(NamedTuple):
    build: Callable[[list[str]], Any]
    get_each: Callable[[Any, list[Any]], list[Any]]
    """Answers each key with a node's name or index, by the library's most direct call."""
    add: Callable[[Any, str], object] | None = None
    remove: Callable[[Any, str], object] | None = None
    batch: Callable[[Any, list[Any]], list[Any]] | None = None


def tokens(name: str) -> list[int]:
    """As many as a Cassandra node has by default."""
    draws = random.Random(name)
    return [draws.randrange(-(2**63), 2**63) for _ in range(16)]


def anyring(scheme: str) -> Library:
    def with_tokens(names: list[str]) -> Ring:
        return Ring([Node(name, tokens=tokens(name)) for name in names], scheme)

    # This scheme has no default. Every runner gives it the same.
    options = {"vnodes": 160} if scheme == "vedhavyas-hashring" else {}
    return Library(
        with_tokens if scheme == "cassandra" else lambda names: Ring(names, scheme, **options),
        lambda ring, keys: [ring.get(key) for key in keys],
        lambda ring, name: ring.with_added([name]),
        lambda ring, name: ring.with_removed([name]),
        lambda ring, keys: ring.get_many(keys),
    )


def uhashring(scheme: str) -> Library:
    from uhashring import HashRing

    settings = {"hash_fn": "ketama"} if scheme == "uhashring-ketama" else {}
    return Library(
        lambda names: HashRing(names, **settings),
        lambda ring, keys: [ring.get_node(key) for key in keys],
        lambda ring, name: ring.add_node(name),
    )


def pylibmc(_scheme: str) -> Library:
    from pylibmc import Client

    return Library(
        lambda names: Client(names, behaviors={"ketama_weighted": True}),
        lambda client, keys: [client.hash(key) for key in keys],
    )


def pymemcache(_scheme: str) -> Library:
    from pymemcache.client.rendezvous import RendezvousHash

    return Library(RendezvousHash, lambda race, keys: [race.get_node(key) for key in keys])


def fastring(_scheme: str) -> Library:
    from fastring import HashRing

    def build(names: list[str]) -> Any:
        ring = HashRing()
        for name in names:
            ring.add_node(name)
        return ring

    return Library(
        build,
        lambda ring, keys: [ring.get_node(key) for key in keys],
        lambda ring, name: ring.add_node(name),
        lambda ring, name: ring.remove_node(name),
        lambda ring, keys: ring.get_node_batch(keys),
    )


def libketama(_scheme: str) -> Library:
    from ketama import Ketama

    def build(names: list[str]) -> Any:
        with tempfile.NamedTemporaryFile("w", buffering=1) as file:
            file.writelines(f"{name}\t1\n" for name in names)
            # It caches a ring by inode and whole-second mtime, and inodes are soon reused.
            os.utime(file.name, (0, random.randrange(1, 2**30)))
            return Ketama(file.name)

    return Library(build, lambda ring, keys: [ring.get_server(key)[1] for key in keys])


def python_memcached(_scheme: str) -> Library:
    from memcache import Client

    def build(names: list[str]) -> Any:
        client = Client(names)
        for name, server in zip(names, client.servers, strict=True):
            # A lookup connects unless the server seems to have a socket already.
            server.socket = name
        return client

    return Library(
        build, lambda client, keys: [client._get_server(key.encode())[0].socket for key in keys]
    )


def hashring(_scheme: str) -> Library:
    from hashring import HashRing

    return Library(HashRing, lambda ring, keys: [ring.get_node(key) for key in keys])


def jump_consistent_hash(_scheme: str) -> Library:
    import jump

    return Library(len, lambda count, keys: [jump.hash(key, count) for key in keys])


def redis(_scheme: str) -> Library:
    from redis.crc import key_slot

    # A real client fetches this table from the cluster, here one that was split evenly.
    def build(names: list[str]) -> list[str]:
        ends = [round((index + 1) * 16384 / len(names)) for index in range(len(names))]
        return [names[bisect(ends, slot)] for slot in range(16384)]

    return Library(build, lambda table, keys: [table[key_slot(key.encode())] for key in keys])


def cassandra_driver(_scheme: str) -> Library:
    from cassandra.metadata import KeyspaceMetadata, Metadata
    from cassandra.policies import SimpleConvictionPolicy
    from cassandra.pool import Host

    def build(names: list[str]) -> Any:
        cluster = Metadata()
        replication = {"replication_factor": "1"}
        cluster.keyspaces["k"] = KeyspaceMetadata("k", True, "SimpleStrategy", replication)
        hosts = {Host(name, SimpleConvictionPolicy): tokens(name) for name in names}
        cluster.rebuild_token_map("Murmur3Partitioner", hosts)
        cluster.get_replicas("k", b"")  # The first lookup finishes the map.
        return cluster

    return Library(
        build,
        lambda cluster, keys: [cluster.get_replicas("k", key.encode())[0].address for key in keys],
    )


def django_redis(_scheme: str) -> Library:
    from django_redis.hash_ring import HashRing

    # Its client looks for a hash tag before it asks this ring, and that is not counted.
    return Library(HashRing, lambda ring, keys: [ring.get_node(key) for key in keys])


def kafka_python(_scheme: str) -> Library:
    from kafka.partitioner import murmur2

    # Its partitioner also sorts the partitions for each key, and that is not counted.
    return Library(
        len, lambda count, keys: [(murmur2(key.encode()) & 0x7FFFFFFF) % count for key in keys]
    )


LIBRARIES: dict[str, Callable[[str], Library]] = {
    "anyring": anyring,
    "uhashring": uhashring,
    "pylibmc": pylibmc,
    "pymemcache": pymemcache,
    "fastring": fastring,
    "libketama": libketama,
    "python-memcached": python_memcached,
    "hashring": hashring,
    "jump-consistent-hash": jump_consistent_hash,
    "redis": redis,
    "cassandra-driver": cassandra_driver,
    "django-redis": django_redis,
    "kafka-python": kafka_python,
}
