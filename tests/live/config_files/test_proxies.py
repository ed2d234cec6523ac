"""One file goes to both the proxy and `Ring.parse`, and every key reaches the same server.

Debian's files keep all but their paths and addresses, which must be the test's own.
"""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from anyring import Ring
from drivers.common import BUILD, answering_node, config_file, http_exchange, keyed_request
from drivers.stubs import backends, speak_http
from servers import LOCALHOST, TIMEOUT, Server, free_port, wait_until
from servers import program as installed

KEYS = [f"user:{n}:{'é{tag}' * (n % 7 == 0)}{n * 7919 % 1000}" for n in range(250)]
CLIENTS = [f"10.{n}.{n * 7 % 256}.1" for n in range(250)]


def stubs(names, speak):
    return backends({"nodes": [{"name": name} for name in names], "down": []}, speak)


def fill(text, **values):
    """Replaces each @NAME@, since these files have braces and dollar signs of their own."""
    return re.sub(r"@(\w+)@", lambda found: str(values[found[1]]), text)


def without_lines(path, *starts):
    lines = Path(path).read_text().splitlines(keepends=True)
    return "".join(line for line in lines if not line.strip().startswith(starts))


@pytest.fixture
def addresses():
    """Five backends that answer, as A to E."""
    names = [f"{LOCALHOST}:{free_port()}" for _ in range(5)]
    with stubs(names, speak_http):
        yield dict(zip("ABCDE", names, strict=True))


def reached(proxy, addresses, keys):
    answers = map(answering_node, http_exchange(proxy, [keyed_request(key) for key in keys]))
    return [None if index is None else list(addresses.values())[index] for index in answers]


NGINX_SITE = """
    server {
        listen @LISTEN@;
        set_real_ip_from 127.0.0.1;
        real_ip_header X-Key;
        location / { proxy_pass http://cache; }
    }
"""
NGINX_PATHS = """
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
"""
UPSTREAMS = {
    "odd spelling": """
        least_conn;  # replaced by the next line
        "hash" "${http_x_key}" consistent;
        server @A@ # weight=9;
            weight=02 max_fails=0;
        server '@B@';server @C@ down;
        server @B@ weight=3;
        keepalive 4;""",
    "unused backup": """server @E@ backup; hash $http_x_key consistent;
        server @A@; server @B@ weight=3; server @C@ down;""",
    "backup in use": "server @E@ backup; hash $http_x_key consistent; server @A@ down;",
    "plain hash": """server @E@ backup; hash $http_x_key;
        server @A@ weight=2; server @B@ down; server @C@; server @D@ weight=3;""",
    "ip_hash": "ip_hash; server @A@ weight=2; server @B@ down; server @C@; server @D@;",
}


def nginx(path, port, program="nginx"):
    settings = "daemon off; master_process off; pid nginx.pid; error_log stderr;"
    return Server([program, "-p", ".", "-e", "stderr", "-c", path, "-g", settings], port)


@pytest.mark.parametrize("name", UPSTREAMS)
def test_nginx(name, addresses):
    port, keys = free_port(), CLIENTS if name == "ip_hash" else KEYS
    upstreams = f"upstream other {{ server @A@; }} upstream cache {{ {UPSTREAMS[name]}\n}}"
    text = f"events {{}} http {{ {NGINX_PATHS} {upstreams} {NGINX_SITE} }}"
    text = fill(text, LISTEN=f"{LOCALHOST}:{port}", **addresses)
    with config_file(text) as path, nginx(path, port) as proxy:
        assert Ring.parse(text, pool="cache").get_many(keys) == reached(proxy, addresses, keys)


@pytest.mark.parametrize("method", ["hash $http_x_key consistent", "hash $http_x_key", "ip_hash"])
def test_drain_and_route_on_a_later_nginx(method, addresses):
    port, keys = free_port(), CLIENTS if method == "ip_hash" else KEYS
    servers = "server @A@ route=a; server @B@ route=b drain; server @C@ weight=2; server @D@;"
    upstream = f"upstream cache {{ {method}; {servers} }}"
    user = "user root;" * (os.geteuid() == 0)
    text = f"{user} events {{}} http {{ {NGINX_PATHS} {upstream} {NGINX_SITE} }}"
    text = fill(text, LISTEN=f"{LOCALHOST}:{port}", **addresses)
    with config_file(text) as path, nginx(path, port, BUILD / "proxies/sbin/nginx") as proxy:
        assert Ring.parse(text).get_many(keys) == reached(proxy, addresses, keys)


def test_debians_nginx_conf_with_its_includes(addresses):
    port = free_port()
    own = ("user ", "pid ", "error_log ", "access_log ", "include /etc/nginx/modules-enabled")
    text = re.sub("/etc/nginx/(?=conf.d|sites)", "", without_lines("/etc/nginx/nginx.conf", *own))
    files = {
        "conf.d/paths.conf": NGINX_PATHS,
        "conf.d/pool.conf": "upstream cache { hash $http_x_key consistent; include servers/*; }",
        "servers/1": "server @A@ weight=2;\r\nserver @B@;\r\n",
        "servers/2": "server @C@ down; server @D@;",
        "sites-enabled/site": NGINX_SITE,
    }
    with config_file(text) as path:
        for name, content in files.items():
            (path.parent / name).parent.mkdir(exist_ok=True)
            (path.parent / name).write_text(
                fill(content, LISTEN=f"{LOCALHOST}:{port}", **addresses)
            )
        where = [sys.executable, "-m", "anyring", "where", "--json", "--file", path, *KEYS]
        ours = [row["node"] for row in json.loads(subprocess.check_output(where))]
        with nginx(path, port) as proxy:
            assert ours == reached(proxy, addresses, KEYS)


# The empty resolvers section stops HAProxy from building one out of /etc/resolv.conf.
HAPROXY_FRONT = """
global
    nbthread 1
    maxconn 200
resolvers default
frontend front
    bind @LISTEN@
    default_backend cache
"""
BACKENDS = {
    "ids and weights": """
        backend cache
            balance hash req.fhdr(x-key)
            hash-type consistent
            server a @A@ weight 010
            server b @B@ id 1 cookie disabled
            default-server weight 3
            server c @C@ disabled
            server d "@D@" id 4 #weight 0
            server e @E@ weight 0""",
    "defaults": """
        defaults base
            mode http
            balance hdr(x-key)
            hash-type consistent djb2 avalanche
            default-server weight 4 disabled
        defaults more from base
            default-server weight 2
        defaults
            balance first
        backend cache from more
            server a @A@
            default-server enabled
            server b @B@
            server c @C@ weight 7
            server d @D@""",
    "defaults are replaced whole": """
        defaults
            default-server weight 9
        defaults
            mode http
            hash-type consistent djb2 avalanche
        backend cache
            hash-type consistent crc32
            balance hash req.fhdr(x-key)
            server a @A@
            server b @B@ weight 2""",
    "templates and conditions": """
        backend cache
            balance hash req.fhdr(x-key)
            hash-type consistent wt6
            server-template t 2-4 @A@ weight 2
            .if 0
            server b @B@
            .else
            server c @C@ weight 3
            .endif
            server again @C@ disabled
            server d @D@ weight 5""",
    "tracking": """
        backend checks
            balance first
            default-server check inter 1h
            server s1 @A@ disabled
            server s2 @B@ weight 0
            server-template t 2 @C@ disabled
        backend cache
            balance hash req.fhdr(x-key)
            hash-type consistent
            server a @A@ track checks/s1
            server b @B@ track checks/s2
            server c @C@ track a
            server d @D@ track checks/t2
            server e @E@
            server f unknown.test:80 init-addr last,none""",
    "source": """
        backend cache
            balance source
            hash-type consistent
            http-request set-src req.fhdr(x-key)
            server a @A@ weight 9
            server b @B@ weight 9""",
    "unused backup": """
        backend cache
            balance hash req.fhdr(x-key)
            hash-type consistent
            default-server backup
            server a @A@
            server b @B@ no-backup
            server c @C@ no-backup""",
    **{
        f"backups in use, {option}": f"""
        defaults
            mode http
            option allbackups
        backend cache
            balance hash req.fhdr(x-key)
            hash-type consistent
            {option}
            server a @A@ disabled
            server b @B@ backup disabled
            server c @C@ backup
            server d @D@ backup weight 2"""
        for option in ("retries 1", "no option allbackups")
    },
}


@pytest.mark.parametrize("name", BACKENDS)
def test_debians_haproxy_cfg_with_a_backend(name, addresses):
    port = free_port()
    own = ("log ", "log\t", "chroot", "stats socket", "user ", "group ", "daemon")
    text = without_lines("/etc/haproxy/haproxy.cfg", *own) + HAPROXY_FRONT + BACKENDS[name] + "\n"
    text = fill(text, LISTEN=f"{LOCALHOST}:{port}", **addresses)
    with config_file(text) as path, Server(["haproxy", "-db", "-f", path], port) as proxy:
        keys = CLIENTS if name == "source" else KEYS
        assert Ring.parse(text, pool="cache").get_many(keys) == reached(proxy, addresses, keys)


@pytest.mark.parametrize(
    "program", ["haproxy", BUILD / "debian-13/bin/haproxy"], ids=["2.6", "3.0"]
)
def test_every_keyword_that_haproxy_lists_has_a_class(program):
    with config_file("backend none\n") as path:
        # With nothing to listen on, it lists them and then fails.
        command = [installed(str(program)), "-dKcfg", "-q", "-c", "-f", path]
        listing = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT).stdout
    section = re.search(r"^listen\n((?:\t.*\n)+)", listing, re.MULTILINE)[1]
    lines = [line.split(" [")[0].strip() for line in section.splitlines()]
    assert len(lines) > 150
    unknown = []
    for line in lines:
        line = re.sub(r" \+-?1$", " 1", line.replace("<name> <addr>", "b 10.0.0.2:80"))
        try:
            Ring.parse(f"backend b\nbalance uri\nhash-type consistent\nserver a a:80\n{line}")
        except ValueError as error:
            unknown += [line] * ("may change where keys go" in str(error))
    assert not unknown


@pytest.mark.parametrize(
    ("name", "pool", "cause"),
    [
        ("basic-config-edge", None, "`balance random`: it ignores the key"),
        ("content-sw-sample", None, "from static, dynamic"),
        ("content-sw-sample", "static", "`balance roundrobin`: it ignores the key"),
        ("quick-test", None, "`balance random`: it ignores the key"),
    ],
)
def test_haproxys_own_examples_hash_no_key(name, pool, cause):
    with pytest.raises(ValueError, match=cause):
        Ring.parse(Path(f"/usr/share/doc/haproxy/examples/{name}.cfg").read_text(), pool=pool)


async def answer_either_get(index, reader, writer):
    """The example has pools of both Redis and memcached."""
    first = await reader.readuntil(b"\r\n")
    if first.startswith(b"get "):
        writer.write(b"VALUE %b 0 5\r\n%05d\r\nEND\r\n" % (first.split()[1], index))
    else:
        for _ in range(4):
            await reader.readuntil(b"\r\n")
        writer.write(b"$5\r\n%05d\r\n" % index)


def through_twemproxy(listen, is_redis):
    """The index of the stub that answers for each key."""
    host, _, port = listen.rpartition(":")
    family, address = (socket.AF_INET, (host, int(port))) if host else (socket.AF_UNIX, listen)
    with socket.socket(family) as connection, connection.makefile("rb") as replies:
        connection.settimeout(TIMEOUT)
        wait_until(lambda: connection.connect_ex(address) == 0, f"twemproxy on {listen}")
        for key in map(str.encode, KEYS):
            redis = b"*2\r\n$3\r\nGET\r\n$%d\r\n%b\r\n" % (len(key), key)
            connection.sendall(redis if is_redis else b"get %b\r\n" % key)
            yield int([replies.readline() for _ in range(2 if is_redis else 3)][1])


@pytest.mark.parametrize("distribution", ["ketama", "modula"])
def test_every_pool_of_debians_nutcracker_yml(distribution, tmp_path):
    host, stats_port = "127.15.0.1", free_port()
    text = without_lines("/usr/share/doc/nutcracker/examples/nutcracker.yml", "timeout:")
    text = text.replace(LOCALHOST, host).replace("/tmp/gamma", str(tmp_path / "socket"))
    text = text.replace("ketama", distribution)
    names = sorted(set(re.findall(r"- (\S+:\d+):\d+", text)))
    pools = re.findall(r"^(\w+):\n  listen: (\S+)((?:\n .*)*)", text, re.MULTILINE)
    assert len(pools) == 5
    with stubs(names, answer_either_get), config_file(text) as path:
        command = ["nutcracker", "-c", path, "-o", "/dev/stderr", "-a", LOCALHOST, "-s", stats_port]
        with Server(command, stats_port):
            for pool, listen, settings in pools:
                theirs = [names[at] for at in through_twemproxy(listen, "redis: true" in settings)]
                assert Ring.parse(text, pool=pool).get_many(KEYS) == theirs, pool
