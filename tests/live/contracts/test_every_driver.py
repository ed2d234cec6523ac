"""The contracts of a memcached client, once for all of them. `outages` has those of an outage."""

import contextlib
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import guarded_servers
from guarded_servers import PASSWORD, USERNAME, SlowLink
from outages.faces import Failed, PythonFace
from servers import Memcached, Server, free_port, wait_until

KEYS = [f"user:{number}:profile" for number in range(200)]
NO_LIMIT_ON_VALUES = {
    "Memcache": {"server_max_value_length": 0},
    "NpmMemcached": {"settings": {"maxValue": 1 << 30}},
}
TWEMPROXY = """
pool:
  listen: {front}
  hash: fnv1a_64
  distribution: ketama
  servers:{servers}
"""


def works(client):
    """The usual commands give what they should."""
    client.call_each("set", [[key, key] for key in KEYS])
    assert client.call("get_many", [*KEYS, "absent"]) == {key: key for key in KEYS}
    assert client.call_each("get", [[key] for key in KEYS]) == KEYS
    client.call("set", "count", "41")
    assert client.call("incr", "count") == 42
    client.call("delete_many", KEYS[1:])
    assert client.call("get_many", KEYS) == {KEYS[0]: KEYS[0]}
    assert client.events() == []


def complaint(client):
    """All that the client says of a write that fails."""
    with pytest.raises(Failed) as failure:
        client.call("set", "key", "value")
    with contextlib.suppress(Failed):
        client.call("flush")
        pytest.fail("the flush was done")
    return " ".join([str(failure.value), *client.log()])


def trusting(connect, cert):
    if issubclass(connect.face, PythonFace):
        return {"tls_context": ssl.create_default_context(cafile=cert)}
    return {"tls": {"ca": cert.read_text()}}


def test_tls(connect, start, open_directory):
    cert = guarded_servers.certificate(open_directory, "server")
    server = start(guarded_servers.with_tls(cert))
    client = connect([server], **trusting(connect, cert))
    works(client)
    client.call("set", "large", "x" * 900_000)
    assert client.call("get", "large") == "x" * 900_000

    stranger = guarded_servers.certificate(open_directory, "stranger")
    words = complaint(connect([server], **trusting(connect, stranger)))
    assert server.name in words and "certificate" in words


def test_asking_for_tls_never_gives_clear_text(connect, start, open_directory):
    server = start(Memcached())
    cert = guarded_servers.certificate(open_directory, "server")
    assert server.name in complaint(connect([server], **trusting(connect, cert)))
    assert server.items() == {}


@pytest.mark.parametrize("guarded", [guarded_servers.with_sasl, guarded_servers.with_text_login])
def test_logins(connect, start, open_directory, guarded):
    server = start(guarded(open_directory))
    client = connect([server], username=USERNAME, password=PASSWORD)
    works(client)

    intruder = connect([server], username=USERNAME, password="not-" + PASSWORD)
    words = complaint(intruder)
    assert PASSWORD not in words and intruder.events() == []

    server.stop()
    with contextlib.suppress(Failed):
        client.call("get", "key")
    server.start()
    wait_until(lambda: client.health()[server.name]["up"], "the server's return")
    client.call("set", "key", "back")
    assert client.call("get", "key") == "back"


def test_a_server_with_no_login_never_stores_the_password(connect, start):
    server = start(Memcached())
    works(connect([server], username=USERNAME, password=PASSWORD))
    assert PASSWORD.encode() not in b"".join(server.items().values())


def test_behind_twemproxy(connect, start, tmp_path):
    servers = "".join(f"\n   - {start(Memcached()).name}:1" for _ in range(3))
    port, path = free_port(), tmp_path / "twemproxy.yml"
    path.write_text(TWEMPROXY.format(front=f"127.0.0.1:{port}", servers=servers))
    command = ["nutcracker", "-c", path, "-a", "127.0.0.1", "-s", free_port()]
    proxy = start(Server(command, port))
    if connect.face.__name__ == "Memjs":
        # It speaks the binary protocol, and twemproxy does not.
        assert proxy.name in complaint(connect([proxy]))
    else:
        works(connect([proxy]))


def test_ten_frozen_servers_cost_what_one_does(connect, start):
    servers = [start(Memcached()) for _ in range(14)]
    client = connect(servers)
    client.call_each("set", [[key, key] for key in KEYS])
    homes = dict(zip(KEYS, client.locate(KEYS), strict=True))
    live = {server.name for server in servers[10:]}
    with contextlib.ExitStack() as stack:
        for server in servers[:10]:
            stack.enter_context(server.frozen())
        begun = time.monotonic()
        found = client.call("get_many", KEYS)
        # One after another they would take 13 s.
        assert time.monotonic() - begun < 6
    assert found == {key: key for key in KEYS if homes[key] in live}


def test_a_slow_transfer_is_no_silence_and_holds_up_no_other_call(connect, start):
    server = start(Memcached(arguments=["-I", "32m", "-m", "128"]))
    options = NO_LIMIT_ON_VALUES.get(connect.face.__name__, {})
    client = connect([start(SlowLink(server, 5_000_000))], **options)
    client.call("set", "small", "value")
    large = "x" * 10_000_000
    if isinstance(client, PythonFace):
        with ThreadPoolExecutor(1) as thread:
            stored = thread.submit(client.call, "set", "large", large)
            time.sleep(0.3)
            assert client.call("get", "small") == "value" and not stored.done()
            stored.result()
    else:
        first = "Promise.race([stored.then(() => 'large'), get('small')])"
        source = f"((stored) => Promise.all([{first}, stored]))(set('large', data))"
        assert client.run(source, large)[0] == "value"
    assert client.call("get", "large") == large
    assert client.health()[client.locate(["large"])[0]]["failures"] == 0


def test_a_value_that_is_refused_harms_no_other_call(connect, start):
    client = connect([start(Memcached(arguments=["-I", "1m"]))])
    pairs = [[key, "x" * 1_048_570 if key == KEYS[50] else key] for key in KEYS[:100]]
    answers = client.call_each("set", pairs)
    assert [key for (key, _), answer in zip(pairs, answers, strict=True) if answer] == [KEYS[50]]
    assert client.call("get_many", KEYS) == {key: key for key in KEYS[:100] if key != KEYS[50]}


def test_many_dead_servers_have_one_worker(connect):
    class Dead:
        def __init__(self):
            self.name = f"127.0.0.1:{free_port()}"

    client = connect([Dead() for _ in range(100)], "ketama", failover=False)
    before = threading.active_count()
    with contextlib.suppress(Failed):
        client.call("get_many", [f"key{number}" for number in range(3000)])
    assert not any(health["up"] for health in client.health().values())
    assert threading.active_count() <= before + 2
