"""What `previous` does, in every adapter."""

import pytest

from anyring import Ring
from outages.faces import MEMCACHED_FACES, Failed
from outages.redis_faces import REDIS_FACES
from outages.test_scenarios import ask, stored
from servers import Memcached, Redis

KEYS = [f"user:{number}:profile" for number in range(200)]
PLACEHOLDER_FLAGS = 0x616E7972


class Move:
    """Two servers under one scheme become three under another. The old places are filled."""

    def __init__(self, start, face):
        self.is_redis = face in REDIS_FACES
        kind = Redis if self.is_redis else Memcached
        self.servers = {server.name: server for server in (start(kind()) for _ in range(4))}
        names = list(self.servers)
        self.old, self.new = Ring(names[:2], "php-memcache"), Ring(names[1:], "balanced")
        self.make = lambda names, *more, **options: start(
            face(dict.fromkeys(names, 1), *more, **options)
        )
        self.client = self.make(names[:2], "php-memcache", failover=False)
        self.client.call_each("set", [[key, "1"] for key in KEYS])
        self.client.set_servers(self.new, self.old)
        self.keys = [key for key in KEYS if self.old.get(key) == names[0]]
        """They all lie on the server that is leaving."""
        self.leaving, self.key = self.servers[names[0]], self.keys[0]

    def holders(self, key):
        return [name for name, server in self.servers.items() if key in stored(server)]


@pytest.fixture(params=MEMCACHED_FACES + REDIS_FACES, ids=lambda face: face.__name__)
def move(request, start):
    return Move(start, request.param)


def test_each_command_finds_the_value(move):
    client, (written, deleted, counted, *_) = move.client, move.keys
    assert client.call("get", written) == "1"
    assert client.call("get", "absent") is None
    assert client.call("get_many", [*KEYS, "absent"]) == dict.fromkeys(KEYS, "1")
    assert move.holders(written) == [move.leaving.name]

    client.call("set", written, "new")
    assert move.holders(written) == [move.new.get(written)]
    client.call("delete", deleted)
    assert move.holders(deleted) == []
    assert sorted(client.call_each("incr", [[counted]] * 20)) == list(range(2, 22))
    assert client.call("get_many", [written, deleted, counted]) == {written: "new", counted: "21"}
    own = {key for s in move.servers.values() for key in stored(s) if key.startswith("anyring")}
    assert [key.split(":")[1] for key in own] == ["begun"]

    client.call("delete_many", KEYS[:100])
    assert client.call("get_many", KEYS[:100]) == {}
    assert set(client.health()) == set(move.servers)
    client.call("flush")
    assert client.call("get_many", KEYS) == {}


def test_what_a_killed_migrator_leaves(move):
    client, (copied, reserved, *_) = move.client, move.keys
    place = move.servers[move.new.get(copied)]
    ask(place, f"set {copied} 0 0 1\r\n1", f"SET {copied} 1")
    assert client.call("incr", copied) == 2
    assert move.holders(copied) == [place.name]
    if not move.is_redis:
        ask(move.servers[move.new.get(reserved)], f"set {reserved} {PLACEHOLDER_FLAGS} 0 0\r\n", "")
        assert client.call("get", reserved) == "1"
        assert client.call("get_many", move.keys[1:]) == dict.fromkeys(move.keys[1:], "1")


def test_a_counter_out_of_reach_does_not_start_again(move):
    client, (moved, left, *_) = move.client, move.keys
    client.call("set", moved, "5")
    move.leaving.stop()
    assert client.call("get", moved) == "5"
    if move.is_redis:
        for command in ("get", "incr"):
            with pytest.raises(Failed):
                client.call(command, left)
    else:
        assert client.call("get", left) is None
        client.call("set", left, "7")
        assert client.call("get", left) == "7"
    assert move.is_redis == all(left not in stored(s) for s in list(move.servers.values())[1:])


@pytest.mark.parametrize("face", MEMCACHED_FACES + REDIS_FACES)
def test_a_prefix_outlives_its_scheme(start, face):
    first, second = (start(Redis() if face in REDIS_FACES else Memcached()) for _ in range(2))
    old = Ring([first.name], "php-memcache", prefix="app:")
    ask(first, "set app:views 0 0 1\r\n1", "SET app:views 1")
    client = start(face({second.name: 1}, "balanced", prefix="app:"))
    client.set_servers([second.name], old)
    assert client.call("incr", "views") == 2
    assert client.call("get", "views") == "2"


def test_one_server_under_two_names_keeps_its_values(move):
    port = move.leaving.name.split(":")[1]
    client = move.make([move.leaving.name], "ketama", previous=[f"localhost:{port}"])
    client.call("set", move.key, "5")
    assert client.call("incr", move.key) == 6
    assert client.call("get", move.key) == "6"
