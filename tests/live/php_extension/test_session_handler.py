"""session.save_handler = anyring, beside the handlers that it stands in for."""

import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

from fastcgi import Browser, Fpm
from servers import Memcached, Redis

HERE = Path(__file__).parent
HANDLERS = ["memcached", "memcache", "redis"]
ORIGINALS = [f"-dextension={name}" for name in ["igbinary", "msgpack", *HANDLERS]]
PATIENT = {
    "memcached.sess_lock_retries": 5000,
    "memcached.sess_lock_wait_min": 2,
    "memcached.sess_lock_wait_max": 10,
    "redis.session.locking_enabled": 1,
    "redis.session.lock_retries": 5000,
    "redis.session.lock_wait_time": 5000,
}
COUNT = "return $_SESSION['count'] = ($_SESSION['count'] ?? 0) + 1;"
IDS = [f"{number * 2654435761:x}session" for number in range(1, 41)]


class Site:
    """php-fpm with the original extensions and without, and some servers of one handler."""

    def __init__(self, fpms, handler, servers):
        self.fpms, self.handler, self.servers = fpms, handler, servers
        self.ini = {"session.save_path": self.path(servers)}

    def path(self, servers):
        mark = "" if self.handler == "memcached" else "tcp://"
        return ",".join(mark + server.name for server in servers)

    def page(self, who, session_id, code, ini=None):
        """`who` is "stock", "ours", or ours "alone" in a PHP that lacks the originals."""
        chosen = {"session.save_handler": self.handler if who == "stock" else "anyring"}
        ini = {**chosen, "anyring.session_handler": self.handler, **self.ini, **(ini or {})}
        with Browser(self.fpms[who == "alone"]) as browser:
            text = browser({"ini": json.dumps(ini), "id": session_id, "code": code})
        return json.loads(text or "null")

    def __call__(self, *arguments):
        page = self.page(*arguments)
        assert page["warnings"] == []
        return page["value"]

    def stored(self):
        """Each server's sessions. The original `memcache` leaves its locks behind."""
        if self.handler != "redis":
            found = [server.items() for server in self.servers]
            return [{k: v for k, v in it.items() if not k.endswith(b".lock")} for it in found]
        clients = [redis.Redis(server.host, server.port) for server in self.servers]
        return [{key: client.get(key) for key in client.scan_iter()} for client in clients]

    def life(self, key):
        """The longest time that any copy has left."""
        if self.handler == "redis":
            return max(redis.Redis(it.host, it.port).ttl(key) for it in self.servers)
        replies = b""
        for server in self.servers:
            with server.connect() as connection:
                connection.sendall(b"mg %b t\r\n" % key)
                replies += connection.recv(100)
        return max(map(int, re.findall(rb"t(\d+)", replies)))


@pytest.fixture
def site(php, start, tmp_path, request):
    handler, count = request.param if isinstance(request.param, tuple) else (request.param, 3)
    script = HERE / "session_site.php"
    fpms = [start(Fpm(php, tmp_path, script, 4, flags)) for flags in (ORIGINALS, [])]
    kind = Redis if handler == "redis" else Memcached
    return Site(fpms, handler, [start(kind()) for _ in range(count)])


each_handler = pytest.mark.parametrize("site", HANDLERS, indirect=True)


@pytest.mark.parametrize(
    ("site", "ini"),
    [
        *((handler, {}) for handler in HANDLERS),
        ("memcached", {"memcached.sess_prefix": "", "memcached.sess_binary_protocol": 0}),
        ("memcached", {"memcached.sess_number_of_replicas": 1}),
        ("memcached", {"memcached.sess_consistent_hash_type": "ketama_weighted"}),
        ("memcached", {"memcached.sess_consistent_hash": 0}),
        ("memcache", {"memcache.session_redundancy": 1, "memcache.hash_strategy": "standard"}),
        ("redis", {"session.serialize_handler": "php_serialize"}),
    ],
    indirect=["site"],
)
def test_it_stores_what_the_original_does_and_shares_its_sessions(site, ini):
    site.ini |= ini
    stored = {}
    for who in ("stock", "ours", "alone"):
        assert [site(who, each, COUNT) for each in IDS] == [1] * len(IDS)
        stored[who] = site.stored()
        assert [site(other, IDS[0], COUNT) for other in ("stock", "ours", "alone")] == [2, 3, 4]
        for each in IDS:
            assert site("ours", each, "return session_destroy();")
        assert not any(site.stored())
    assert stored["ours"] == stored["alone"] == stored["stock"]
    assert all(stored["stock"])


@each_handler
def test_a_long_session_passes_both_ways(site):
    site("ours", IDS[0], "$_SESSION['text'] = str_repeat('long ', 9000);")
    assert site("stock", IDS[0], "return strlen($_SESSION['text'] .= 'x');") == 45001
    assert site("ours", IDS[0], "return strlen($_SESSION['text']);") == 45001


# phpredis 5.3 may unlock on the wrong server, unless there is only one.
@pytest.mark.parametrize("site", ["memcached", "memcache", ("redis", 1)], indirect=True)
def test_the_lock_excludes_the_originals_requests_and_ours(site):
    site.ini |= PATIENT
    site("stock", IDS[0], COUNT)

    def count(who):
        return [site(who, IDS[0], "usleep(500);" + COUNT) for _ in range(25)]

    with ThreadPoolExecutor(4) as threads:
        counts = itertools.chain(*threads.map(count, ["stock", "ours", "ours", "alone"]))
    assert sorted(counts) == list(range(2, 102))


@each_handler
def test_a_session_that_is_only_read_is_renewed(site):
    site("ours", IDS[0], COUNT, {"session.gc_maxlifetime": 100})
    [key] = {key for items in site.stored() for key in items}
    assert 50 < site.life(key) <= 100
    assert site("ours", IDS[0], "return $_SESSION;", {"session.gc_maxlifetime": 900})
    assert 800 < site.life(key) <= 900


@each_handler
def test_strict_mode_takes_only_an_id_that_it_knows(site):
    site.ini["session.use_strict_mode"] = 1
    made = site.page("ours", IDS[0], COUNT)["id"]
    assert made != IDS[0]
    assert site.page("ours", made, COUNT) == {"value": 2, "id": made, "warnings": []}
    renamed = site.page("ours", made, "session_regenerate_id(true);" + COUNT)
    assert (renamed["value"], renamed["warnings"]) == (3, [])
    assert site("stock", renamed["id"], COUNT) == 4
    assert site.page("ours", made, COUNT)["id"] != made


@each_handler
@pytest.mark.parametrize(
    "ending",
    [
        "session_abort();",
        "session_reset();",
        "exit;",
        "set_time_limit(1); for (;;);",
        "new None();",
    ],
)
def test_no_ending_leaves_the_lock(site, ending):
    site.ini |= {"redis.session.locking_enabled": 1, "memcache.lock_timeout": 60}
    site("ours", IDS[0], COUNT)
    site.page("ours", IDS[0], ending)
    began = time.monotonic()
    assert site("alone", IDS[0], COUNT) == 2
    assert time.monotonic() - began < 20


@each_handler
@pytest.mark.parametrize("strict", [0, 1])
def test_an_outage_is_not_a_logout(site, strict):
    site("ours", IDS[0], COUNT)
    for server in site.servers:
        server.stop()
    page = site.page("ours", IDS[0], COUNT, {"session.use_strict_mode": strict})
    assert page["value"] == "not started"
    assert "127.0.0.1" in page["warnings"][0] and IDS[0] not in page["warnings"][0]


@each_handler
def test_a_previous_path_keeps_every_session(site):
    old = site.path(site.servers[:2])
    for each in IDS:
        site("stock", each, COUNT, {"session.save_path": old})
    assert {site("ours", each, COUNT, {"anyring.session_previous": old}) for each in IDS} == {2}
    assert {site("stock", each, COUNT) for each in IDS} == {3}


@pytest.mark.parametrize("site", ["memcached"], indirect=True)
@pytest.mark.parametrize(
    ("ini", "words"),
    [
        ({"anyring.session_handler": "files"}, "memcached, memcache or redis"),
        ({"session.save_path": ""}, "save_path"),
        ({"memcached.sess_lock_retries": "many"}, "sess_lock_retries"),
    ],
)
def test_a_wrong_setting_is_named(site, ini, words):
    page = site.page("alone", IDS[0], COUNT, ini)
    assert page["value"] == "not started" and words in page["warnings"][0]


@pytest.mark.parametrize("handler", HANDLERS)
def test_under_valgrind(php, start, handler):
    server = start((Redis if handler == "redis" else Memcached)())
    source = """
        foreach (['session_abort', 'session_reset', 'session_regenerate_id', 'time',
            'session_destroy'] as $end) {
            session_start(['use_cookies' => false, 'cache_limiter' => '',
                'use_strict_mode' => true]);
            $counts[] = $_SESSION['count'] = ($_SESSION['count'] ?? 0) + 1;
            $end();
            session_write_close();
        }
        $counts[] = @session_start(['save_path' => '']);
        echo json_encode($counts);"""
    path = server.name if handler == "memcached" else f"tcp://{server.name}"
    flags = ["-n", "-dsession.save_handler=anyring", f"-danyring.session_handler={handler}"]
    flags += [f"-dsession.save_path={path}", "-r", source]
    assert json.loads(php.run(flags, under=php.valgrind)) == [1, 1, 1, 2, 3, False]
