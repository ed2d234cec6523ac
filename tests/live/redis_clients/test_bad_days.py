"""What only a Redis does to its clients, for all four of them."""

import contextlib
import socket
import subprocess
import threading
import time

import pytest
import redis

from anyring import Ring
from outages.faces import Failed, NodeFace, Unknown, text
from outages.redis_faces import REDIS_FACES, AsyncRedis, Ioredis, NodeRedis
from redis_clients.programs import newest
from relay import Relay
from servers import LOCALHOST, Redis, Server, free_port, wait_until

KEYS = [f"user:{number}:profile" for number in range(100)]


@pytest.fixture(params=REDIS_FACES, ids=lambda face: face.__name__)
def face(request):
    return request.param


@pytest.fixture
def make(start, face):
    def make(names, **options):
        if issubclass(face, NodeFace):
            return start(face({}, "ketama", servers=names, **options))
        return start(face(names, "ketama", **options))

    return make


def direct(server, **settings):
    return redis.Redis(server.host, server.port, decode_responses=True, **settings)


def command(client, *words):
    """Any command, with its reply as text or numbers."""
    if isinstance(client, Ioredis):
        return client.run("client.call(...data)", words)
    if isinstance(client, NodeRedis):
        return client.run("client.sendCommand(data.map(String))", words)
    reply = client.client.execute_command(*words)
    return list(map(text, reply)) if isinstance(reply, list | tuple) else reply


def attempt(client, *call):
    with contextlib.suppress(Failed):
        client.call(*call)
        return True
    return False


@pytest.mark.parametrize("call", [("set", "key", "new"), ("delete", "key")], ids=["set", "delete"])
def test_a_write_whose_reply_is_lost_outdates_the_old_value(start, make, call):
    server = start(Redis())
    relay = start(Relay(server))
    client = make([relay.name], failover=True)
    client.call("set", "key", "old")
    relay.half_close(silently=True)
    with pytest.raises(Unknown):
        client.call(*call)
    assert client.call("get", "key") is None
    assert direct(server).get("key") is None


def test_a_store_is_never_told_to_delete(start, make):
    relay = start(Relay(start(Redis())))
    client = make([relay.name])
    client.call("set", "key", "old")
    relay.replies_to_lose = 1
    with pytest.raises(Unknown):
        client.call("set", "key", "new")
    assert client.call("get", "key") == "new"


class Name:
    """A server's name, which can be moved to another. Open connections stay where they are."""

    def __init__(self, server):
        self.server = server

    def connect(self):
        return self.server.connect()


def test_writes_resume_after_the_primary_is_demoted(start, make):
    old, new = start(Redis()), start(Redis())
    name = Name(old)
    client = make([start(Relay(name)).name])
    client.call_each("set", [[key, "old"] for key in KEYS])
    direct(old).replicaof(new.host, new.port)
    name.server = new
    with pytest.raises(Failed, match="read only"):
        client.call("set", "key", "refused")
    assert client.call_each("set", [[key, "new"] for key in KEYS]) == [None] * len(KEYS)
    assert direct(new).mget(KEYS) == ["new"] * len(KEYS)


def test_a_node_is_down_until_it_has_loaded(start, make, tmp_path):
    slow = [
        "--dir",
        tmp_path,
        "--key-load-delay",
        1000,
        "--loading-process-events-interval-bytes",
        1024,
    ]
    loading, other = start(Redis(arguments=[*slow, "--rdbcompression", "no"])), start(Redis())
    client = make([loading.name, other.name], failover=True)
    client.call("get_many", KEYS)
    direct(loading).mset({f"filler{number}": "x" * 1000 for number in range(2000)})
    direct(loading).save()
    loading.restart()
    assert [client.call("get", key) for key in KEYS] == [None] * len(KEYS)
    assert client.call_each("set", [[key, key] for key in KEYS]) == [None] * len(KEYS)
    assert direct(loading).info()["loading"] and not client.health()[loading.name]["up"]
    wait_until(lambda: client.health()[loading.name]["up"], "the load to end")
    assert not direct(loading).info()["loading"]
    assert client.events() == [[loading.name, False], [loading.name, True]]


def test_new_commands_need_no_right_to_ask_about_them(start, make):
    rights = ["--user", "default", "on", "nopass", "~*", "&*", "+@all", "-command"]
    servers = [start(newest(arguments=rights)) for _ in range(3)]
    client = make([server.name for server in servers])
    pairs = [word for key in KEYS for word in (key, key)]
    assert command(client, "MSETEX", len(KEYS), *pairs, "EX", 100) == 1
    assert client.call("get_many", KEYS) == {key: key for key in KEYS}
    assert all(90 < command(client, "TTL", key) <= 100 for key in KEYS)
    with pytest.raises(Exception, match="spans the nodes"):
        command(client, "MSETEX", len(KEYS), *pairs, "NX")
    command(client, "HSET", "user", "name", "Zoë")
    command(client, "HEXPIRE", "user", 0, "FIELDS", 1, "name")
    assert command(client, "EXISTS", "user") == 0


def test_a_blocking_command_that_is_not_in_the_table_keeps_its_time(start, make):
    server = start(Redis(arguments=["--rename-command", "BLPOP", "WAITPOP"]))
    client = make([server.name])
    pushing = threading.Timer(1.6, direct(server).rpush, ["jobs", "one"])
    pushing.start()
    if isinstance(client, NodeFace):
        send = "client.call(...data)" if isinstance(client, Ioredis) else "client.sendCommand(data)"
        both = f"[{send}, get('other')].map((each) => each.then((reply) => log.push(reply)))"
        client.run(f"Promise.all({both})", ["WAITPOP", "jobs", "20"])
        assert client.log() == [None, ["jobs", "one"]]
    else:
        assert command(client, "WAITPOP", "jobs", 20) == ["jobs", "one"]
    assert client.health()[server.name]["failures"] == 0


def test_frozen_servers_cost_what_one_does(start, make):
    servers = [start(Redis()) for _ in range(6)]
    names = [server.name for server in servers]
    connected, fresh = make(names, failover=True), make(names, failover=True)
    connected.call("get_many", KEYS)
    fresh.health()
    with contextlib.ExitStack() as stack:
        for server in servers[1:]:
            stack.enter_context(server.frozen())
        for client in (connected, fresh):
            begun = time.monotonic()
            assert client.call("get_many", KEYS) == {}
            # One after another, the five would take 6.5 s.
            assert time.monotonic() - begun < 4


class Trickle(Relay):
    """Carries 10 MB a second."""

    def _carry(self, client):
        class Slow(socket.socket):
            def recv(self, size):
                time.sleep(len(data := super().recv(size)) / 10e6)
                return data

            def sendall(self, data):
                time.sleep(len(data) / 10e6)
                super().sendall(data)

        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
        super()._carry(Slow(fileno=socket.dup(client.fileno())))


def test_a_slow_transfer_is_not_silence(start, make):
    client = make([start(Trickle(start(Redis()))).name])
    if isinstance(client, NodeFace):
        source = "set('big', 'x'.repeat(2e7)).then(() => get('big')).then((value) => value.length)"
        assert client.run(source) == 20_000_000
    else:
        client.call("set", "big", "x" * 20_000_000)
        assert len(client.call("get", "big")) == 20_000_000
    assert [each["failures"] for each in client.health().values()] == [0]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{LOCALHOST}"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", path, "-out", path]
    subprocess.run(["openssl", *request, *subject], check=True, capture_output=True)
    return path


def test_a_urls_settings_are_honoured(start, make, certificate):
    port = free_port()
    tls = ["--tls-port", port, "--tls-auth-clients", "no"]
    server = start(
        Redis(arguments=[*tls, "--tls-cert-file", certificate, "--tls-key-file", certificate])
    )
    settings = f"socket_timeout=5&decode_responses=True&client_name=ours&ssl_ca_certs={certificate}"
    client = make([f"redis://{LOCALHOST}:{port}/3?{settings}"])
    client.call("set", "key", "value")
    assert direct(server, db=3).get("key") == "value"
    assert "ours" in [each["name"] for each in direct(server).client_list()]
    direct(server).client_pause(1600)
    assert client.call("incr", "count") == 1
    if not isinstance(client, NodeFace):
        assert client.client.get("key") == "value"

    untrusting = make([f"rediss://{LOCALHOST}:{port}"])
    with pytest.raises(Failed, match="certificate"):
        untrusting.call("get", "key")


IOREDIS_SENTINEL = """(name) => new (require('ioredis').Redis)(
    { name, sentinels: [{ host: '127.0.0.1', port: %d }], lazyConnect: true })"""
NODE_REDIS_SENTINEL = """(name) => require('redis').createSentinel(
    { name, sentinelRootNodes: [{ host: '127.0.0.1', port: %d }] })"""


def test_a_sentinel_behind_each_shard(start, tmp_path, face):
    primaries = {
        name: start(Redis(arguments=["--repl-diskless-sync", "no"])) for name in ("a", "b")
    }
    replica = start(Redis(arguments=["--replicaof", LOCALHOST, primaries["a"].port]))
    wait_until(lambda: direct(replica).info()["master_link_status"] == "up", "the replica")
    port, settings = free_port(), tmp_path / "sentinel.conf"
    settings.write_text(
        "".join(
            f"sentinel monitor {name} {LOCALHOST} {server.port} 1\n"
            f"sentinel down-after-milliseconds {name} 1000\n"
            for name, server in primaries.items()
        )
    )
    watcher = start(
        Server(["redis-server", settings, "--sentinel", "--bind", LOCALHOST, "--port", port], port)
    )
    wait_until(lambda: direct(watcher).sentinel_slaves("a"), "the Sentinel to see the replica")

    if issubclass(face, NodeFace):
        connect = (IOREDIS_SENTINEL if face is Ioredis else NODE_REDIS_SENTINEL) % port
        client = start(face({}, "ketama", servers=list(primaries), connect=connect))
    else:
        kind = redis.asyncio.Sentinel if face is AsyncRedis else redis.Sentinel
        client = start(
            face(list(primaries), "ketama", connect=kind([(LOCALHOST, port)]).master_for)
        )
    assert client.call_each("set", [[key, "old"] for key in KEYS]) == [None] * len(KEYS)
    homes = Ring(list(primaries), "ketama").group(KEYS)
    assert {name: sorted(direct(server).keys()) for name, server in primaries.items()} == {
        name: sorted(keys) for name, keys in homes.items()
    }
    wait_until(lambda: direct(replica).dbsize() == len(homes["a"]), "the copies")

    primaries["a"].stop()
    assert client.call("get", homes["b"][0]) == "old"
    wait_until(lambda: attempt(client, "set", homes["a"][0], "new"), "the replica to take over")
    assert direct(replica).get(homes["a"][0]) == "new"
    assert client.call("get_many", KEYS) == dict.fromkeys(KEYS, "old") | {homes["a"][0]: "new"}
    assert client.health()["a"]["up"]
