"""What a real cluster says of itself gives a ring that names each key's master."""

from pathlib import Path

import pytest
import redis

from anyring import Ring
from servers import Redis, wait_until

KEYS = [f"user:{n}" if n % 5 else f"cart:{{{n}}}:é" for n in range(1000)]
SLOTS = [[0, 2999, 9000, 9000], [3000, 8999, 16000, 16383], [9001, 15999]]


def text(client, *command):
    client.response_callbacks.clear()
    return client.execute_command(*command)


def owner(client, server, key):
    try:
        client.get(key)
    except redis.exceptions.MovedError as moved:
        return f"{moved.host}:{moved.port}"
    except redis.exceptions.AskError:
        pass  # The slot is on its way out, and still this server's.
    return server.name


@pytest.fixture
def cluster(start):
    """Three masters with scattered slots, one of them migrating, and a replica."""
    servers = [start(Redis(cluster=True)) for _ in range(4)]
    clients = [
        redis.Redis(each.host, each.port, decode_responses=True, protocol=2) for each in servers
    ]
    ids = [text(client, "CLUSTER", "MYID") for client in clients]
    for client, slots in zip(clients, SLOTS, strict=False):
        text(client, "CLUSTER", "ADDSLOTSRANGE", *slots)
    for at, (server, client) in enumerate(zip(servers, clients, strict=True)):
        bus = text(client, "CLUSTER", "NODES").split("@")[1].split()[0].split(",")[0]
        for other in clients[at + 1 :]:
            text(other, "CLUSTER", "MEET", server.host, server.port, bus)

    def all_say(test):
        return lambda: all(test(text(client, "CLUSTER", "NODES")) for client in clients)

    wait_until(all_say(lambda nodes: nodes.count("master") == 4), "the nodes to meet")
    text(clients[3], "CLUSTER", "REPLICATE", ids[0])
    wait_until(all_say(lambda nodes: "slave" in nodes), "all to know of the replica")
    for client in clients:
        wait_until(lambda c=client: "state:ok" in text(c, "CLUSTER", "INFO"), "the cluster")
    text(clients[1], "CLUSTER", "SETSLOT", 9000, "IMPORTING", ids[0])
    text(clients[0], "CLUSTER", "SETSLOT", 9000, "MIGRATING", ids[1])
    yield servers, clients
    for client in clients:
        client.close()


def test_every_nodes_answer_and_its_nodes_conf(cluster):
    servers, clients = cluster
    theirs = [owner(clients[0], servers[0], key) for key in KEYS]
    texts = [text(client, "CLUSTER", "NODES") for client in clients]
    assert "[9000->-" in texts[0]
    text(clients[0], "CLUSTER", "SAVECONFIG")
    texts.append(Path(text(clients[0], "CONFIG", "GET", "dir")[1], "nodes.conf").read_text())
    rings = [Ring.parse(each) for each in texts]
    assert len(set(theirs)) == 3
    assert rings[0].get_many(KEYS) == theirs
    assert all(ring == rings[0] for ring in rings)
