"""One table of bad days, for every adapter, on real servers and with default settings."""

import contextlib
import os
import time

import pytest

from outages.faces import Failed, PythonFace, Unknown
from servers import wait_until

# The promises are about a second. These bounds tell them from a hang, or from the stock clients'
# half minute, on a busy machine too.
NOTICED_WITHIN = 4
BACK_WITHIN = 2


@contextlib.contextmanager
def within(seconds):
    start = time.monotonic()
    yield
    assert time.monotonic() - start < seconds


def attempt(world, method, *args):
    """The answer, or None if the client reports a failure."""
    with contextlib.suppress(Failed):
        return world.client.call(method, *args)


def write(world, method, *args):
    """A write for the victim while it is out: done with failover, and an error without."""
    with contextlib.nullcontext() if world.fails_over else pytest.raises(Failed):
        world.client.call(method, *args)


def labelled(label, keys):
    return {key: f"{label} {key}" for key in keys}


def test_killed(world):
    client, keys = world.client, world.keys + world.other_keys
    world.site.store(labelled("old", keys))
    assert client.call("get_many", keys) == labelled("old", keys)
    world.victim.stop()
    attempt(world, "get", world.key)
    assert client.health()[world.name]["up"] is False
    assert client.health()[world.name]["failures"] > 0

    for key in world.keys:
        write(world, "set", key, f"new {key}")
    for key in world.other_keys:
        client.call("set", key, f"new {key}")
    write(world, "delete_many", world.keys[10:])
    served = world.keys[:10] * world.fails_over + world.other_keys
    assert client.call("get_many", served) == labelled("new", served)
    assert (world.name in client.locate(keys)) != world.fails_over
    assert attempt(world, "get", world.keys[10]) is None

    with pytest.raises(Failed, match=r"REFUSED|refused"):
        client.call("flush")
    assert client.call("get_many", world.other_keys) == {}


def test_the_other_program_reads_nothing_stale_during_an_outage(world):
    keys = world.keys + world.other_keys
    world.site.store(labelled("old", keys))
    world.victim.stop()
    for key in keys:
        attempt(world, "set", key, f"new {key}")
    is_php = hasattr(world.site, "extension")
    readable = keys if world.fails_over and is_php else world.other_keys
    assert world.site.fetch(keys if is_php else readable) == labelled("new", readable)


def test_restarted(world):
    client = world.client
    world.victim.stop()
    attempt(world, "get", world.key)
    world.victim.start()
    world.site.store(labelled("old", world.keys))
    client.call("delete", world.key)
    client.call("delete_many", world.keys[1:])
    assert world.site.fetch(world.keys) == {}

    assert client.events() == [[world.name, False], [world.name, True]]
    down, up = (line for line in client.log() if world.name in line)
    assert "is down" in down and "refused" in down.lower() and "is up" in up


def test_a_server_returns_while_the_client_is_idle(world):
    world.victim.stop()
    attempt(world, "get", world.key)
    world.victim.start()
    with within(BACK_WITHIN):
        world.wait_for_repair()
    assert set(world.client.locate(world.keys)) == {world.name}


def test_frozen(world):
    client, (counter, overwritten, deleted, *_) = world.client, world.keys
    world.site.store({counter: "1", overwritten: "old", deleted: "old"})
    client.call("set", world.other_keys[0], "other")
    client.call("get", counter)
    with world.victim.frozen():
        with within(NOTICED_WITHIN), pytest.raises(Unknown):
            client.call("incr", counter)
        with within(NOTICED_WITHIN):
            for _ in range(20):
                assert client.call("get", world.other_keys[0]) == "other"
                write(world, "set", overwritten, "new")
            write(world, "delete", deleted)
        assert client.health()[world.name]["hints"] == (2 if world.is_cache else 0)
    with within(BACK_WITHIN):
        world.wait_for_repair()

    # A store keeps its data, since each of those writes gave an error.
    left = {counter: "2"} | ({} if world.is_cache else {overwritten: "old", deleted: "old"})
    assert world.site.fetch(world.keys) == client.call("get_many", world.keys) == left


def test_frozen_under_traffic(world):
    world.client.call("get", world.key)
    with world.victim.frozen(), within(NOTICED_WITHIN):
        answers = world.client.call_each("get", [[key] for key in world.keys * 5])
    assert all(
        answer is None or "timed out" in answer.lower() or "Timeout" in answer for answer in answers
    )
    assert world.client.events() == [[world.name, False]]


def test_a_second_outage_brings_back_no_stand_ins_copy(world):
    if not world.fails_over:
        world.victim.stop()
        assert attempt(world, "set", world.key, "first") is None
        assert all(world.key not in stored(server) for server in world.servers[:-1])
        return
    world.victim.stop()
    world.client.call("set", world.key, "first")
    stand_in = next(server for server in world.servers[:-1] if world.key in stored(server))
    world.victim.start()
    world.wait_for_repair()
    assert world.key not in stored(stand_in)
    # As from a program that is slower to see the return.
    plant(stand_in, world.key)
    world.client.call("set", world.key, "second")
    assert world.key not in stored(stand_in)
    world.victim.stop()
    assert world.client.call("get", world.key) is None


def ask(server, memcached, redis):
    with server.connect() as connection:
        connection.sendall((memcached if hasattr(server, "items") else redis).encode() + b"\r\n")
        return connection.recv(1 << 16).decode()


def stored(server):
    return (
        {key.decode() for key in server.items()}
        if hasattr(server, "items")
        else ask(server, "", "KEYS *").split()
    )


def plant(server, key):
    assert ask(server, f"set {key} 0 0 1\r\nx", f"SET {key} x") in ("STORED\r\n", "+OK\r\n")


@pytest.mark.parametrize("silently", [False, True], ids=["half-closed", "dropped"])
def test_a_broken_connection_moves_no_key(relayed, silently):
    client = relayed.client
    client.call("set", relayed.key, "old")
    relayed.front.half_close(silently)
    with within(NOTICED_WITHIN):
        assert client.call("get", relayed.key) == "old"
    client.call("set", relayed.key, "new")
    assert relayed.site.fetch([relayed.key]) == {relayed.key: "new"}
    assert client.events() == []


def test_a_lost_reply_runs_nothing_twice(relayed):
    client = relayed.client
    client.call("set", relayed.key, "1")
    relayed.front.replies_to_lose = 1
    with pytest.raises(Unknown):
        client.call("incr", relayed.key)
    assert client.call("get", relayed.key) == "2"
    assert client.events() == []


def test_behind_haproxy(proxied):
    client = proxied.client
    client.call("set", proxied.key, "old")
    proxied.victim.stop()
    with within(NOTICED_WITHIN):
        assert attempt(proxied, "get", proxied.key) is None
        write(proxied, "set", proxied.key, "new")
    proxied.victim.start()
    with within(BACK_WITHIN):
        proxied.wait_for_repair()
    client.call("set", proxied.key, "newest")
    assert proxied.site.fetch([proxied.key]) == {proxied.key: "newest"}


GARBAGE = [
    b"VALUE %b 0 -17\r\nwrong-wrong-wrong-wrong\r\nEND\r\n",
    b"VALUE %b-other 0 5\r\nwrong\r\nEND\r\n",
    b"VALUE %b 0 2\r\nwrong\r\nEND\r\n",
    b"HTTP/1.1 400 Bad Request %b\r\n\r\n",
    b"\x81\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x09\xff\xff\xff\xff" + bytes(12) + b"wrong%.0b",
]


def test_garbage(relayed):
    client, key = relayed.client, relayed.key
    client.call("set", key, "right")
    for garbage in GARBAGE[: -1 if isinstance(client, PythonFace) else None]:
        relayed.front.garbage = garbage % key.encode()
        assert attempt(relayed, "get", key) is None
        relayed.front.garbage = None
        assert client.call("get", key) == "right"
    relayed.front.garbage = b"HTTP/1.1 400 Bad Request\r\n\r\n"
    with pytest.raises(Failed):
        client.call("set", key, "new")
    assert client.events() == []


def test_a_death_under_concurrent_calls(world):
    keys = world.keys + world.other_keys
    world.client.call_each("set", [[key, "old"] for key in keys])
    world.victim.stop()
    # A write that is on a connection when it breaks has an unknown outcome.
    wait_until(lambda: attempt(world, "get", world.key) is None, "the death to be seen")
    answers = dict(zip(keys, world.client.call_each("set", [[k, k] for k in keys]), strict=True))
    assert {key for key in keys if answers[key]} == set(() if world.fails_over else world.keys)
    served = [key for key in keys if not answers[key]]
    assert world.client.call_each("get", [[key] for key in served]) == served


def test_members_change(world):
    client, fewer = world.client, dict(list(world.weights.items())[:-1])
    client.call("set", world.key, "old")
    client.set_servers(fewer)
    assert list(client.health()) == list(fewer)
    client.call("set", world.key, "new")
    client.set_servers(world.weights)
    # A store's data stays where it was put.
    assert client.call("get", world.key) == (None if world.is_cache else "old")

    assert client.churn([f"key{number}" for number in range(400)], [fewer, world.weights]) == []
    assert client.events() == []


def test_forked(world):
    client = world.client
    if not isinstance(client, PythonFace):
        # Node cannot fork. Its like of a paused process is a blocked event loop.
        client.call("set", world.key, "1")
        block = "for (const end = Date.now() + 1300; Date.now() < end; );"
        source = f"(() => {{ const sent = {client._calls}.incr(data); {block} return sent; }})()"
        assert client.run(source, world.key) == 2
        assert client.events() == []
        return

    values = labelled("own", world.other_keys)
    for key, value in values.items():
        client.call("set", key, value)
    world.victim.stop()
    attempt(world, "get", world.key)
    children = [_fork(lambda: _live_on(world, values)) for _ in range(3)]
    world.victim.start()
    _live_on(world, values)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 3


def _live_on(world, values):
    for _ in range(20):
        assert {key: world.client.call("get", key) for key in values} == values
    world.wait_for_repair()


def _fork(work):
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)
