"""The command's `elasticache://` and `dns://`, and the examples of docs/discovery.md."""

import os
import re
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from anyring.clients.pymemcache import HashClient
from discovery.mocks import Endpoint, host_of
from guarded_servers import PASSWORD, USERNAME, certificate
from pages import ROOT, blocks
from servers import TIMEOUT, Memcached, Redis, free_port, program

PAGE = "docs/discovery.md"
HOSTS = ["127.25.2.10", "127.25.2.9"]


@pytest.fixture
def shell(resolver):
    def run(*command, **variables):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        environment = os.environ | resolver.environment | path | variables
        options = {"capture_output": True, "text": True, "timeout": 2 * TIMEOUT}
        return subprocess.run(command, cwd=ROOT, env=environment, **options)

    return run


def test_the_manuals_examples(start, resolver, shell):
    nodes = [start(Memcached(host=host)) for host in HOSTS]
    endpoint, port = start(Endpoint(nodes)), free_port(HOSTS[0])
    for host in HOSTS:
        start(Redis(port, host))
    resolver.set("shop.abc123.cfg.use1.cache.amazonaws.com", "127.0.0.1")
    resolver.set("redis.shop.svc.cluster.local", *HOSTS)
    for language, runner in [
        ("python", [sys.executable, "-c"]),
        ("js", [program("node"), "--input-type=module", "--eval"]),
        ("sh", [program("sh"), "-ec"]),
    ]:
        (source,) = blocks(PAGE, language)
        source = source.replace("11211", str(endpoint.port)).replace("6379", str(port))
        ran = shell(*runner, source)
        assert ran.returncode == 0, ran.stderr
        assert all(line in ran.stdout for line in re.findall(r"(?://|#) prints (.*)", source))
    assert [key for node in nodes for key in node.items()].count(b"greeting") == 1


def test_the_command_places_keys_as_with_the_plain_list(start, resolver, shell):
    nodes = [Memcached(11211, host) for host in HOSTS]
    endpoint = f"ElastiCache://{start(Endpoint(nodes)).name}"
    resolver.set("cache.test", *HOSTS)
    where = ["anyring", "where", "--scheme", "libmemcached-modula", *"abcdefgh", "--nodes"]
    for source, names in [
        ([endpoint, "--pool", "address"], [node.name for node in nodes]),
        ([endpoint, "--pool", "host"], [f"{host_of(node)}:11211" for node in nodes]),
        (["dns://cache.test:11211"], [node.name for node in reversed(nodes)]),
    ]:
        found = shell(*where, *source)
        assert found.stdout == shell(*where, ",".join(names)).stdout != "", found.stderr


def test_the_command_samples_and_migrates_a_listed_pool(start, shell):
    old, new = nodes = [start(Memcached(host=host)) for host in HOSTS]
    source = [f"elasticache://{start(Endpoint(nodes)).name}", "--pool", "address"]
    values = {f"key{number}": b"value" for number in range(500)}
    HashClient([old.name], scheme="ketama", timeout=TIMEOUT).set_many(values)
    change = ["--scheme", "ketama", "--nodes", old.name, "--new-nodes", *source]
    moved = shell("anyring", "migrate", "--memcached", "--apply", *change)
    assert moved.returncode == 0, moved.stderr
    client = HashClient([old.name, new.name], scheme="ketama", timeout=TIMEOUT)
    assert client.get_many(values) == values
    assert "ketama" in shell("anyring", "identify", "--memcached", *source).stdout


def test_the_command_reaches_a_guarded_endpoint(start, shell, tmp_path):
    cert = certificate(tmp_path, "cache", "basicConstraints=CA:FALSE")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, cert.with_suffix(".key"))
    node = Memcached()
    endpoint = start(Endpoint([node], context, ("text", USERNAME, PASSWORD)))
    shares = ["anyring", "shares", "--scheme", "ketama", "--pool", "address", "--cacert", cert]
    shares += ["--user", USERNAME, "--nodes", f"elasticache://{endpoint.name}"]
    assert node.name in shell(*shares, ANYRING_PASSWORD=PASSWORD).stdout
    assert "did not accept" in shell(*shares, ANYRING_PASSWORD="other").stderr


def test_the_command_names_the_cause(start, shell):
    empty, full, plain = start(Endpoint()), start(Endpoint([Memcached()])), start(Memcached())
    for nodes, words in [
        (f"elasticache://{empty.name}", "its answer is empty"),
        (f"elasticache://{full.name}", "host or the address"),
        (f"elasticache://{plain.name}", 'it answered "ERROR" to `config get cluster`'),
        (f"elasticache://127.0.0.1:{free_port()}", "refused"),
        (f"a.test:1,elasticache://{full.name}", "must stand alone"),
        ("dns://cache.test:11211", "cannot resolve cache.test"),
        ("dns://cache.test", "dns://NAME:PORT"),
    ]:
        ran = shell("anyring", "shares", "--scheme", "ketama", "--nodes", nodes)
        assert (ran.returncode, ran.stdout) == (2, "") and words in ran.stderr, ran.stderr
