"""One php-fpm worker, over many requests."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from anyring import Ring
from fastcgi import Browser, Fpm
from servers import Memcached, wait_until

POOL = [f"10.0.0.{number}:11211" for number in range(1, 11)]

# Each request uses a known ring and a change of it. Some make a new ring, and some end badly.
SCRIPT = f"""<?php
$number = (int) $_SERVER['QUERY_STRING'];
$ring = (new Anyring\\Ring({json.dumps(POOL)}, 'balanced'))->withDown('{POOL[0]}');
echo $ring->get("user:$number"), ' ', getmypid(), ' ';
$ring->group($ring->replicas($number, 3));
if ($number % 10 === 1) new Anyring\\Ring(["tenant-$number"], 'ketama');
if ($number % 10 === 2) new Anyring\\Ring(['a' => -$number], 'ketama');
if ($number % 10 === 3) trigger_error('fatal', E_USER_ERROR);
if ($number < 0) (new ReflectionExtension('anyring'))->info();
"""


# A request uses both classes and a session, and may end badly. Or it runs the code that it brings.
CLIENTS = """<?php
$names = %s;
$cache = new Anyring\\Memcached($_GET['id'] ?? null);
$cache->setOption(Anyring\\Memcached::OPT_REMOVE_FAILED_SERVERS, true);
$cache->setRing(new Anyring\\Ring($names, 'ketama'));
if (isset($_GET['code'])) exit(json_encode(eval($_GET['code'])));
$number = (int) $_GET['number'];
$cache->set('row', [$number, str_repeat('x', $number %% 10 ? 9 : 3000)]);
echo $cache->getMulti(['row', 'none', 'bad key'])['row'][0], ' ', getmypid(), ' ';
if ($number %% 10 === 1) {
    $older = new Anyring\\Memcache();
    $older->addServer(...explode(':', $names[0]));
    $older->set('count', $number, 0, $number %% 20 === 1 ? 0 : PHP_INT_MAX);
    $cache->setOption(Anyring\\Memcached::OPT_PREFIX_KEY, "tenant-$number");
    $cache->getServerByKey('row');
}
if ($number %% 10 <= 3) {
    session_id('user' . $number %% 100);
    session_start(['save_path' => implode(',', $names)]);
    $_SESSION['number'] = $number;
}
if ($number %% 10 === 3) trigger_error('fatal', E_USER_ERROR);
"""


@pytest.fixture
def serve(php, start, tmp_path):
    """`serve(source)` gives a Browser of one worker, which runs that script."""

    def serve(source):
        script = tmp_path / "page.php"
        script.write_text(source)
        flags = ["-dsession.save_handler=anyring", "-danyring.session_handler=memcached"]
        return start(Browser(start(Fpm(php, tmp_path, script, flags=flags))))

    return serve


@pytest.fixture
def servers(start):
    return [start(Memcached()) for _ in range(2)]


@pytest.fixture
def page(serve, servers):
    return serve(CLIENTS % json.dumps([server.name for server in servers]))


def run(page, code, **query):
    return json.loads(page({"code": code, **query}))


def connections(server):
    with server.connect() as connection:
        connection.sendall(b"stats\r\n")
        return int(re.search(rb"total_connections (\d+)", connection.recv(65536))[1])


def key_on(server, servers):
    ring = Ring([each.name for each in servers], "ketama")
    return (key for key in map(str, range(1000)) if ring.get(key) == server.name)


def resident_kib(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def test_a_worker_builds_a_ring_once_and_its_memory_stays_flat(serve):
    request_page = serve(SCRIPT)
    ring = Ring(POOL, "balanced").with_down(POOL[:1])
    worker = request_page(0).split()[1]
    for number in range(100_000):
        assert request_page(number).split() == [ring.get(f"user:{number}"), worker]
        if number == 10_000:
            warm = resident_kib(worker)
    # The smallest leak, of 32 bytes in each request, would be 2,800.
    assert resident_kib(worker) - warm < 512
    assert re.search(r"Rings built\D*(\d+)", request_page(-10))[1] == str(2 + 10_000)


def test_memory_stays_flat_with_both_classes_and_sessions(page):
    worker = page({"number": 0}).split()[1]
    for number in range(100_000):
        query = {"number": number, "id": "kept" if number % 10 == 5 else ""}
        assert page(query).split() == [str(number), worker]
        if number == 10_000:
            warm = resident_kib(worker)
    assert resident_kib(worker) - warm < 512


def test_connections_and_a_persistent_id_last_as_long_as_the_worker(page, servers):
    code = "$cache->getVersion(); return [$cache->isPristine(), $cache->getOption(-1002)];"
    assert run(page, "$cache->setOption(-1002, 'p:');" + code, id="a") == [True, "p:"]
    assert run(page, code) == [True, ""]
    before = connections(servers[0])
    for _ in range(20):
        assert run(page, code, id="a") == [False, "p:"]
        assert run(page, code) == [True, ""]
    assert connections(servers[0]) == before + 1


def test_opcache_keeps_the_classes(page):
    scripts = run(page, "return array_keys(opcache_get_status()['scripts']);")
    assert any(re.fullmatch(r"/anyring-\d+/MemcachedCalls.php", path) for path in scripts)


def test_a_later_request_delivers_the_hints_of_an_earlier_one(page, servers):
    home, key = servers[0], next(key_on(servers[0], servers))
    health = f"return $cache->health()['{home.name}'];"
    assert run(page, f"return $cache->set('{key}', 'old');")
    with home.frozen():
        assert run(page, f"return $cache->set('{key}', 'new');")
        known = run(page, health)
        assert (known["up"], known["hints"]) == (False, 1)

    def is_back():
        assert run(page, f"return $cache->get('{key}');") in ("new", False)
        return run(page, health)["up"]

    wait_until(is_back, "the server's return")
    assert run(page, f"return $cache->get('{key}');") != "old"


def test_a_time_limit_in_mid_call_leaves_no_reply_behind(page, servers):
    keys = key_on(servers[0], servers)
    first, second = next(keys), next(keys)
    patient = "set_time_limit(60); $cache->setOption(Anyring\\Memcached::OPT_POLL_TIMEOUT, 60000);"
    code = f"$cache->setMulti(['{first}' => 1, '{second}' => 20]); return getmypid();"
    worker = run(page, patient + code)
    with servers[0].frozen():
        page.send({"code": patient + f"echo 'began'; return $cache->increment('{first}');"})
        time.sleep(1)
        os.kill(worker, signal.SIGPROF)  # As PHP's own timer does.
        assert page.receive() == "began"
    code = f"return [$cache->increment('{second}'), getmypid()];"
    assert run(page, patient + code) == [21, worker]


def test_running_out_of_memory_in_mid_call_leaves_no_reply_behind(page):
    plain = "$cache->setOption(Anyring\\Memcached::OPT_COMPRESSION, false);"
    code = "return $cache->setMulti(array_fill(1, 20, str_repeat('x', 900000)) + ['small' => 5]);"
    assert run(page, plain + code)
    code = "ini_set('memory_limit', '16M'); echo 'began'; return $cache->getMulti(range(1, 20));"
    assert page({"code": code}) == "began"
    assert run(page, "return $cache->getMulti(['small']);") == {"small": 5}
