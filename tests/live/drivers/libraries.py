"""Python packages, asked in this process."""

import itertools
import os
import random

import hashring
import jump
import ketama
import memcache
import uhashring
from cassandra.metadata import KeyspaceMetadata, Metadata
from cassandra.policies import SimpleConvictionPolicy
from cassandra.pool import Host
from pymemcache.client.base import normalize_server_spec
from pymemcache.client.hash import HashClient

from .common import as_indices, config_file, names, weights
from .stubs import backends


def ask_libketama(case):
    lines = "".join(f"{node['name']}\t{node['weight']}\n" for node in case["nodes"])
    with config_file(lines) as path:
        # libketama caches a ring by inode and whole-second mtime, and inodes are soon reused.
        moment = random.SystemRandom().randrange(1, 2**30)
        os.utime(path, (moment, moment))
        ring = ketama.Ketama(str(path))
        answers = [ring.get_server(key.encode())[1] for key in case["keys"]]
        del ring
    return as_indices(case, answers)


def ask_uhashring(case, **settings):
    spelling = {"vnodes": "vnodes", "points_per_digest": "replicas"}
    settings |= {spelling[name]: value for name, value in case["options"].items()}
    ring = uhashring.HashRing(weights(case), **settings)
    for name in case["down"]:
        ring.remove_node(name)

    def answer(key):
        if case["replicas"]:
            return [node["nodename"] for node in ring.range(key, case["replicas"])]
        return ring.get_node(key)

    return as_indices(case, map(answer, case["keys"]))


def ask_hashring(case):
    ring = hashring.HashRing(names(case), weights(case))

    def answer(key):
        # The Python 3 fork left out MemcacheRing, whose failover is this loop.
        live = (name for name in ring.iterate_nodes(key) if name not in case["down"])
        if case["replicas"]:
            return list(itertools.islice(live, case["replicas"]))
        return next(live, None) if case["down"] else ring.get_node(key)

    return as_indices(case, map(answer, case["keys"]))


def ask_pymemcache(case):
    """The client connects only when it sends a command, and it is given none."""
    client = HashClient(names(case), allow_unicode_keys=True, ignore_exc=True, retry_attempts=0)
    servers = [normalize_server_spec(name) for name in names(case)]
    for name in case["down"]:
        client._mark_failed_server(normalize_server_spec(name))
    encode = str.encode if case["options"].get("bytes_keys") else str
    chosen = [client._get_client(encode(key)) for key in case["keys"]]
    return [None if each is None else servers.index(each.server) for each in chosen]


def ask_python_memcached(case):
    async def say_nothing(index, reader, writer):
        await reader.readexactly(1)

    with backends(case, say_nothing):
        client = memcache.Client(list(weights(case).items()))
        chosen = [client._get_server(key.encode())[0] for key in case["keys"]]
        client.disconnect_all()
    return [None if each is None else client.servers.index(each) for each in chosen]


def ask_jump(case):
    return [jump.hash(int(key), len(case["nodes"])) for key in case["keys"]]


def ask_cassandra(case):
    """Only the driver's token map is built: there is no cluster and no connection."""
    factor = str(case["replicas"] or 1)
    strategy = {
        "simple": ("SimpleStrategy", {"replication_factor": factor}),
        "network_topology": ("NetworkTopologyStrategy", {"dc": factor}),
    }[case["options"].get("strategy", "simple")]
    tokens = {
        Host(node["name"], SimpleConvictionPolicy, "dc", node.get("zone", "rack")): node["tokens"]
        for node in case["nodes"]
    }
    metadata = Metadata()
    metadata.keyspaces["test"] = KeyspaceMetadata("test", True, *strategy)
    metadata.rebuild_token_map("Murmur3Partitioner", tokens)

    def answer(key):
        replicas = [host.address for host in metadata.get_replicas("test", key.encode())]
        return replicas if case["replicas"] else replicas[0]

    return as_indices(case, map(answer, case["keys"]))
