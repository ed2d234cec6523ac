"""One file goes to both PHP and `Ring.parse`, and every session is where we say."""

import hashlib
import os
import struct
import urllib.request
from pathlib import Path

import pytest
import redis

from anyring import Ring
from drivers.common import config_file, run
from servers import LOCALHOST, TIMEOUT, Memcached, Redis, Server, free_port

IDS = [hashlib.md5(b"%d" % n).hexdigest() for n in range(120)]
SCRIPT = f"""<?php
foreach ({IDS} as $id) {{
    session_id($id);
    session_start(['use_cookies' => 0, 'cache_limiter' => '']);
    $_SESSION['n'] = 1;
    session_write_close();
}}
echo 'stored';
"""
PHP_INI = max(Path("/usr/lib/php").glob("*/php.ini-production")).read_text()
FPM_POOL = max(Path("/etc/php").glob("*/fpm/pool.d/www.conf")).read_text()
MODULES = Path("/usr/lib/apache2/modules")


@pytest.fixture
def script():
    with config_file(SCRIPT) as path:
        yield path.rename(path.with_name("store.php"))


@pytest.fixture
def servers(start):
    return [start(Memcached()) for _ in range(3)]


def fill(text, servers):
    for letter, server in zip("ABC", servers, strict=True):
        text = text.replace(f"@{letter}@", server.name)
    return text


def assert_placed(ring, servers, copies=1):
    def keys(server):
        if isinstance(server, Memcached):
            return server.items()
        with redis.Redis(server.host, server.port) as client:
            return client.keys()

    ends = {server.name: {key[-32:].decode() for key in keys(server)} for server in servers}
    theirs = [{name for name in ends if each in ends[name]} for each in IDS]
    assert [set(ring.replicas(each, copies)) for each in IDS] == theirs


URLS = "tcp://@A@?weight=3&timeout=5, tcp://@B@?timeout=5,tcp://@C@?timeout=5"
SETTINGS = {
    "libmemcached-consistent": """session.save_handler = memcached ; not files
        session.save_path = "@A@:1,@B@:3," '@C@'""",
    "libmemcached": """session.save_path = @A@:1,@B@:3,@C@
        memcached.sess_consistent_hash_type = "ketama_weighted"
        session.save_handler = 'memcached'""",
    "libmemcached-modula": """session.save_handler = memcached
        session.save_path = "@A@,@B@:3,@C@"\n[memcached]
        memcached.sess_consistent_hash = Off""",
    "php-memcache": f"""session.save_handler = memcache
        session.save_path = "{URLS.replace(" ", chr(10))}"
        error_prepend_string = "
        session.save_path = inside a string" """,
    "php-memcache-standard": f"""session.save_handler = memcache
        session.save_path = "{URLS}"
        memcache.hash_strategy = standard
        memcache.hash_function = fnv""",
    "phpredis-session": f'session.save_handler = redis\nsession.save_path = "{URLS}"',
}


@pytest.mark.parametrize("scheme", SETTINGS)
def test_debians_php_ini_with_a_handler(scheme, start, script):
    servers = [start(Redis() if "redis" in scheme else Memcached()) for _ in range(3)]
    text = fill(f"{PHP_INI}\n{SETTINGS[scheme]}\n", servers)
    with config_file(text) as path:
        assert run(["php", "-c", path, script]) == "stored"
    ring = Ring.parse(text)
    assert ring.scheme == scheme
    assert_placed(ring, servers, copies=2 if scheme.startswith("php-memcache") else 1)


def test_debians_php_ini_alone_keeps_sessions_in_files():
    with pytest.raises(ValueError, match=r'line \d+: .*"files"'):
        Ring.parse(PHP_INI)


def fastcgi(server, script):
    def record(kind, body=b""):
        return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body

    values = {b"REQUEST_METHOD": b"GET", b"SCRIPT_FILENAME": bytes(script)}
    pairs = b"".join(bytes([len(name), len(text)]) + name + text for name, text in values.items())
    with server.connect() as connection, connection.makefile("rb") as reply:
        connection.sendall(record(1, b"\0\1" + bytes(6)) + record(4, pairs) + record(4) + record(5))
        return reply.read()


def test_debians_fpm_pool(servers, start, script):
    port = free_port()
    lines = FPM_POOL.splitlines()
    pool = "\n".join(line for line in lines if not line.startswith(("listen", "user", "group")))
    text = f"""[global]
        error_log = /dev/stderr
        {pool}
        listen = {LOCALHOST}:{port}
        user = www-data
        php_admin_value[session.save_handler] = memcached
        php_value[session.save_handler] = memcache
        php_value[session.save_path] = "@A@,@B@,@C@"
        php_value[session.save_path] = "@A@,@B@"
        php_flag[memcached.sess_consistent_hash] = off
        [other]
        listen = {LOCALHOST}:{free_port()}
        user = www-data
        pm = ondemand
        pm.max_children = 1
        php_value[session.save_path] = "@C@"
    """
    text = "\n".join(line.strip() for line in fill(text, servers).splitlines())
    with config_file(text) as path:
        command = [max(Path("/usr/sbin").glob("php-fpm*")), "--nodaemonize", "-y", path]
        assert b"stored" in fastcgi(start(Server(command, port)), script)
    assert_placed(Ring.parse(text, pool="www"), servers)


def test_an_apache_host(servers, start, script):
    port = free_port()
    text = f"""
        LoadModule mpm_prefork_module {MODULES}/mod_mpm_prefork.so
        LoadModule authz_core_module {MODULES}/mod_authz_core.so
        LoadModule php_module {max(MODULES.glob("libphp*.so"))}
        Listen {LOCALHOST}:{port}
        ServerName main.test
        PidFile apache.pid
        ErrorLog /dev/stderr
        {"User www-data" * (os.geteuid() == 0)}
        {"Group www-data" * (os.geteuid() == 0)}
        DocumentRoot {script.parent}
        SetHandler application/x-httpd-php
        php_admin_value session.save_handler memcached
        <VirtualHost {LOCALHOST}:{port}>
            ServerName shop.test
            php_value session.save_handler memcache
            php_value session.save_path @A@
            <IfModule php_module>
                PHP_Value session.save_path \\
                    "@A@:2,@B@,@C@:4"
            </IfModule>
            <IfModule !php_module>
                php_value session.save_path @B@
            </IfModule>
            php_value memcached.sess_consistent_hash_type 'ketama_weighted'
        </VirtualHost>
        <VirtualHost {LOCALHOST}:{port}>
            ServerName other.test
            php_value session.save_path @C@
        </VirtualHost>
    """
    text = fill(text, servers)
    with config_file(text) as path:
        # With -X it is one process. Otherwise it signals its whole process group when it stops.
        start(Server(["apache2", "-X", "-d", ".", "-f", path], port))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOCALHOST}:{port}/store.php", timeout=TIMEOUT) as reply:
            assert reply.read() == b"stored"
    assert_placed(Ring.parse(text, pool="shop.test"), servers)
