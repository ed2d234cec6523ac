import json

import pytest

from anyring import Node, Ring
from cli.command import lines, recorded, refusal, report, save

LIST = "# the pool\n10.0.0.1:80 1\n10.0.0.2:80 2\n"
TWEMPROXY = """\
alpha:
  listen: 127.0.0.1:22121
  hash: md5
  hash_tag: "{}"
  servers:
    - 10.0.0.1:80:1 one
    - 10.0.0.2:80:2
"""
NGINX = """\
# the pool
upstream cache {
  hash $uri consistent;
  server 10.0.0.1:80 max_fails=3;
  server 10.0.0.2:80 weight=2;
  keepalive 16;
}
"""
WEIGHTS = {"10.0.0.1:80": 1, "10.0.0.2:80": 2}
ALIASED = [Node("10.0.0.1:80", alias="one"), Node("10.0.0.2:80", 2)]
SESSIONS = 'session.save_path = "tcp://10.0.0.1:80, tcp://10.0.0.2:80?weight=2"\n'
FILES = {
    "list": (LIST, Ring(WEIGHTS, "ketama")),
    "save_path": (SESSIONS, Ring(WEIGHTS, "php-memcache")),
    "document": (Ring(WEIGHTS, "dalli").to_json() + "\n", Ring(WEIGHTS, "dalli")),
    "twemproxy": (TWEMPROXY, Ring(ALIASED, "twemproxy", hash="md5", hash_tag="{}")),
    "nginx": (NGINX, Ring(WEIGHTS, "nginx")),
}
SAVES = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no last newline": str.rstrip,
    # YAML takes no tab in an indent.
    "tabs": lambda text: (
        text.replace(": ", ":\t") if text is TWEMPROXY else text.replace(" ", "\t")
    ),
}


def assert_reads_as(ring, *arguments, **settings):
    found = report("shares", *arguments, **settings)
    assert (found["scheme"], found["options"]) == (ring.scheme, ring.options)
    assert {node["name"]: node["share"] for node in found["nodes"]} == ring.shares()


@pytest.mark.parametrize("way", SAVES)
@pytest.mark.parametrize("kind", FILES)
def test_every_way_of_saving_gives_the_same_ring(kind, way, tmp_path):
    text, ring = FILES[kind]
    scheme = ["--scheme", ring.scheme] if kind in ("list", "save_path") else []
    assert_reads_as(ring, save(tmp_path / "servers", SAVES[way](text)), *scheme)


@pytest.mark.parametrize("kind", FILES)
def test_standard_input_is_a_file_too(kind):
    text, ring = FILES[kind]
    assert_reads_as(ring, "--file", "-", "--scheme", ring.scheme, stdin=text)


def as_twemproxy(case):
    servers = [
        f"{node['name']}:{node['weight']} {node.get('alias', '')}".strip() for node in case["nodes"]
    ]
    settings = {"auto_eject_hosts": True, **case["options"], "servers": servers}
    pool = lines(f"  {name}: {json.dumps(value)}" for name, value in settings.items())
    return f"pool:\n{pool}", ["--down", ",".join(case["down"])]


def as_nginx(case):
    servers = lines(
        f"server {node['name']} weight={node['weight']} {'down' * (node['name'] in case['down'])};"
        for node in case["nodes"]
    )
    return f"http {{ upstream pool {{ hash $key consistent; {servers} }} }}", []


@pytest.mark.parametrize(("program", "write"), [("twemproxy", as_twemproxy), ("nginx", as_nginx)])
def test_a_configuration_places_keys_as_its_program_did(program, write, tmp_path):
    for case in recorded(program):
        text, down = write(case)
        where = ["where", "--file", save(tmp_path / "config", text), *down]
        placed = report(*where, "--", *case["keys"], status=None in case["expect"])
        assert [row["node"] for row in placed] == case["expect"], case["name"]


@pytest.mark.parametrize(
    ("text", "old", "new", "causes"),
    [
        (TWEMPROXY, "hash: md5", "distribution: random", ["line 3", "random"]),
        (TWEMPROXY, "hash: md5", "hash: sha1", ["sha1"]),
        (TWEMPROXY, "hash: md5", "hashing: md5", ["line 3", "hashing"]),
        (TWEMPROXY, "hash: md5", "hash: md5\n  hash: crc16", ["line 4", "twice"]),
        (TWEMPROXY, "hash: md5", "auto_eject_hosts: yes", ["line 3", "'yes'"]),
        (TWEMPROXY, "hash: md5", "hash: md5: x", ["line 3", "YAML"]),
        (TWEMPROXY, '"{}"', "{}", ["line 4", "quotes"]),
        (TWEMPROXY, "80:2", "80", ["line 7", "host:port:weight"]),
        (TWEMPROXY, "80:2", "80:0", ["line 7", "weight 0"]),
        (NGINX, "hash $uri consistent;", "", ["line 2", "consistent"]),
        (NGINX, "keepalive 16", "least_conn", ["line 6", "least_conn"]),
        (NGINX, "keepalive 16", "sticky cookie id", ["line 6", "sticky"]),
        (NGINX, "keepalive 16", "keepalive 16\nserver 10.0.0.3", ["line 6", "semicolon"]),
        (NGINX, "keepalive 16", "server 10.0.0.1:80 down", ["line 6", "down and as up"]),
        (NGINX, "keepalive 16", "include more.conf", ["line 6", "more.conf"]),
        (NGINX, "weight=2", "backup", ["line 5", "`backup`"]),
        (NGINX, "weight=2", "resolve", ["line 5", "`resolve`"]),
        (NGINX, "weight=2", "weight=0", ["line 5", "`weight=0`"]),
        (NGINX, "max_fails=3;", "", ["line 4", "`server`"]),
        (NGINX, "}", "", ['expecting "}"']),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_honoured_is_refused_by_name(text, old, new, causes, tmp_path):
    message = refusal("shares", save(tmp_path / "config", text.replace(old, new)))
    assert all(cause in message for cause in [str(tmp_path / "config"), *causes]), message


def test_a_bad_list_is_named_with_its_line(tmp_path):
    path = save(tmp_path / "list", f"\ufeff{LIST}\n10.0.0.3:80 heavy\n".replace("\n", "\r\n"))
    assert f"{path}: line 5" in refusal("shares", "--scheme", "ketama", path)
    assert "UTF-8" in refusal("shares", "--scheme", "ketama", "-", stdin=LIST.encode("utf-16"))
    assert "no server" in refusal("shares", "--scheme", "ketama", "-", stdin="# none\n")


def test_arguments_cannot_contradict_the_file():
    assert "ketama" in refusal("shares", "-", "--scheme", "ketama", stdin=NGINX)
    assert "crc16" in refusal("shares", "-", "--option", "hash=crc16", stdin=TWEMPROXY)
    assert "auto_eject_hosts" in refusal("shares", "-", "--down", "10.0.0.1:80", stdin=TWEMPROXY)


def test_a_yaml_fault_does_not_show_the_password():
    text = TWEMPROXY.replace("hash: md5", "redis_auth: hunter2: x")
    assert "hunter2" not in refusal("shares", "-", stdin=text)


@pytest.mark.parametrize(("kind", "name"), [("twemproxy", "alpha"), ("nginx", "cache")])
def test_one_of_several_pools_must_be_chosen(kind, name):
    text, ring = FILES[kind]
    both = text.replace(name, "other").replace("10.0.0.1", "10.0.0.9") + text
    assert f"--pool from other, {name}" in refusal("shares", "-", stdin=both)
    assert "'absent'" in refusal("shares", "-", "--pool", "absent", stdin=both)
    assert_reads_as(ring, "-", "--pool", name, stdin=both)


def test_nginx_includes_are_followed(tmp_path):
    (tmp_path / "conf.d").mkdir()
    save(tmp_path / "conf.d/a.conf", "upstream u { hash $uri consistent; include *.servers; }")
    save(tmp_path / "1.servers", "server 10.0.0.1:80;")
    save(tmp_path / "2.servers", "server 10.0.0.2:80 weight=2;")
    main = save(tmp_path / "nginx.conf", "http { include mime.types; include conf.d/*.conf; }")
    assert_reads_as(FILES["nginx"][1], main)
    save(tmp_path / "3.servers", "include 3.servers;")
    assert "3.servers includes itself" in refusal("shares", main)
