"""The command against pools that real programs filled, and the files that they ran from."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from anyring import Ring
from cli.command import KEYS, lines, output, refusal, report
from drivers import nginx
from drivers.common import config_file, http_exchange, keyed_request
from drivers.php import run_memcache, run_memcached
from pages import blocks
from servers import LOCALHOST, Memcached, Redis, Server, free_port, wait_until

WEIGHTS = [1, 2, 3, 1, 2]
WRITERS = {
    "php-memcache": lambda case: run_memcache("set", case, "consistent"),
    "libmemcached": lambda case: run_memcached("set", case, "ketama"),
}


def fill(servers, scheme, keys=KEYS, **options):
    nodes = [{"name": s.name, "weight": w} for s, w in zip(servers, WEIGHTS, strict=True)]
    assert all(WRITERS[scheme]({"nodes": nodes, "options": options, "down": [], "keys": keys}))
    return nodes


def listed(servers):
    return ",".join(server.name for server in servers)


def holders(servers):
    return {key.decode(): server.name for server in servers for key in server.items()}


def item_commands(server):
    """The server's counts of reads, writes and deletions."""
    with server.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(b"stats\r\n")
        stats = iter(replies.readline, b"END\r\n")
        return [line for line in stats if re.match(rb"STAT (cmd_|delete_|curr_items)", line)]


@pytest.mark.parametrize("scheme", WRITERS)
def test_identify_recovers_the_scheme_and_weights_that_php_used(scheme, memcached_pool):
    nodes = fill(memcached_pool, scheme)
    before = list(map(item_commands, memcached_pool))
    found = report("identify", "--memcached", listed(memcached_pool))
    assert list(map(item_commands, memcached_pool)) == before

    # Off port 11211, several of the ketama family place a pool exactly alike.
    [named] = [each for each in found if each["scheme"] == scheme]
    assert (named["nodes"], named["agreement"]) == (nodes, 1)
    assert found[0] == named or found[0]["verdict"] == "indistinguishable"
    best = Ring(found[0]["nodes"], found[0]["scheme"], **found[0]["options"])
    assert dict(zip(KEYS, best.get_many(KEYS), strict=True)) == holders(memcached_pool)


def test_the_manuals_example_on_the_default_port(start, tmp_path):
    servers = [start(Memcached(11211, f"127.6.0.{number}")) for number in range(1, 6)]
    nodes = fill(servers, "libmemcached")
    [example] = [block for block in blocks("docs/cli.md", "sh") if "identify --memcached" in block]
    script = f'PATH="{Path(sys.executable).parent}:$PATH"\n{example}'
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert Ring.from_json((tmp_path / "ring.json").read_text()) == Ring(nodes, "libmemcached")


def test_identify_with_a_prefix_that_php_does_not_hash(memcached_pool):
    nodes = fill(memcached_pool, "libmemcached", prefix="app:")
    arguments = ["identify", "--memcached", listed(memcached_pool)]
    assert report(*arguments)[0]["unhashed_prefix"] == "app:"
    best = report(*arguments, "--strip-prefix", "app:")[0]
    assert (best["nodes"], best["agreement"]) == (nodes, 1)


def test_identify_with_a_dead_server(memcached_pool):
    everyone = listed(memcached_pool)
    memcached_pool[0].stop()
    nodes = fill(memcached_pool, "php-memcache")
    assert memcached_pool[0].name in refusal("identify", "--memcached", everyone)
    [best] = report("identify", "--memcached", listed(memcached_pool[1:]), "--nodes", everyone)
    assert (best["nodes"], best["down"]) == (nodes, [memcached_pool[0].name])


def test_empty_servers_and_a_forbidden_dump(memcached_pool, start):
    assert "too few" in output("identify", "--memcached", listed(memcached_pool), status=1)
    memcached_pool[0] = start(Memcached(arguments=["-X"]))
    fill(memcached_pool, "php-memcache", KEYS[:500])
    assert "metadump not allowed" in refusal("identify", "--memcached", listed(memcached_pool))


def test_a_unix_socket_is_sampled(tmp_path):
    path = tmp_path / "m"
    command = ["memcached", "-s", path, "-u", path.parent.owner()]
    with subprocess.Popen(command) as server, socket.socket(socket.AF_UNIX) as client:
        try:
            wait_until(lambda: client.connect_ex(str(path)) == 0, "memcached's socket")
            client.sendall(b"set k 0 0 1\r\nv\r\n")
            assert client.recv(16) == b"STORED\r\n"
            assert "observations (1)" in output("identify", "--memcached", path, status=1)
        finally:
            server.kill()


def test_identify_samples_redis_and_reads_no_value(start):
    servers = [start(Redis(arguments=["--requirepass", "sesame"])) for _ in WEIGHTS]
    port, keys = free_port(), KEYS[:3000]
    text = (
        f"pool:\n  listen: {LOCALHOST}:{port}\n  redis: true\n  redis_auth: sesame\n  servers:\n"
    ) + lines(f"   - {each.name}:{weight}" for each, weight in zip(servers, WEIGHTS, strict=True))
    with config_file(text) as path:
        command = ["nutcracker", "-c", path, "-o", "/dev/stderr", "-p", "nutcracker.pid"]
        start(Server([*command, "-a", LOCALHOST, "-s", free_port()], port))
        proxy = redis.Redis(LOCALHOST, port, password="sesame", protocol=2, driver_info=None)
        assert proxy.mset(dict.fromkeys(keys, "v"))
    clients = [redis.Redis(each.host, each.port, password="sesame") for each in servers]
    assert all(client.config_resetstat() for client in clients)

    assert "REDISCLI_AUTH" in refusal("identify", "--redis", listed(servers))
    secret = {**os.environ, "REDISCLI_AUTH": "sesame"}
    best = report("identify", "--redis", listed(servers), env=secret)[0]
    assert (best["scheme"], [node["weight"] for node in best["nodes"]]) == ("twemproxy", WEIGHTS)
    assert best["agreement"] == 1
    used = {name.removeprefix("cmdstat_") for name in clients[0].info("commandstats")}
    assert used - {"config|resetstat"} == {"auth", "dbsize", "scan"}
    empty = output("identify", "--redis", listed(servers), "--db", 1, env=secret, status=1)
    assert "too few observations (0)" in empty


def where(path, keys):
    return {row["key"]: row["node"] for row in report("where", "--file", path, stdin=lines(keys))}


def test_where_reads_the_file_that_twemproxy_runs(memcached_pool, start):
    port, keys = free_port(), [f"user:[{number}]:profile" for number in range(500)]
    endings = ["1 010", "02 no", "3", "1 1.50", "2 a:b"]
    text = f"pool:\n  listen: {LOCALHOST}:{port}\n  hash_tag: '[]'\n  servers:\n" + lines(
        f"   - {server.name}:{ending}"
        for server, ending in zip(memcached_pool, endings, strict=True)
    )
    with config_file(text) as path:
        command = ["nutcracker", "-c", path, "-o", "/dev/stderr", "-p", "nutcracker.pid"]
        with start(Server([*command, "-a", LOCALHOST, "-s", free_port()], port)).connect() as proxy:
            for key in keys:
                proxy.sendall(f"set {key} 0 0 1\r\nv\r\n".encode())
                assert proxy.recv(16) == b"STORED\r\n"
        assert where(path, keys) == holders(memcached_pool)


def test_where_reads_the_file_that_nginx_runs(start, tmp_path):
    port, keys = free_port(), KEYS[:500]
    servers = """
        server "127.6.0.1:81" weight=5 weight=02 max_fails=0;  # server 127.6.0.9:81;
        server 127.6.0.2:81
            down;
        include more.conf;
        keepalive 4;
    """
    settings = {"method": "hash $http_x_key consistent", "socket": tmp_path / "s"}
    settings |= {"host": LOCALHOST, "address": f"{LOCALHOST}:{port}"}
    with config_file(nginx.CONFIG.format(servers=servers, **settings)) as path:
        path.with_name("more.conf").write_text("server 127.6.0.3:81; server '127.6.0.4:81';")
        server = start(Server(["nginx", "-p", ".", "-c", path], port))
        list(http_exchange(server, list(map(keyed_request, keys))))
        chosen = re.findall(r'bind\(.* upstream: "http://(.*?)/"', server.output())
        assert where(path, keys) == dict(zip(keys, chosen, strict=True))
