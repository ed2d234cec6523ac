"""One php-fpm worker, over many requests."""

import json
import re
import struct
from pathlib import Path

import pytest

from anyring import Ring
from servers import LOCALHOST, Server, free_port

BEGIN, END, PARAMETERS, INPUT, OUTPUT = 1, 3, 4, 5, 6
KEEP_CONNECTION = 1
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


def record(kind, content=b""):
    return struct.pack(">BBHHH", 1, kind, 1, len(content), 0) + content


@pytest.fixture
def request_page(php, start, tmp_path):
    """`request_page(number)` gives the page's text, over one FastCGI connection."""
    script, port = tmp_path / "page.php", free_port()
    script.write_text(SCRIPT)
    settings = tmp_path / "fpm.conf"
    settings.write_text(
        f"[global]\nerror_log = {tmp_path}/log\n"
        f"[www]\nlisten = {LOCALHOST}:{port}\npm = static\npm.max_children = 1\n"
    )
    fpm = "php-fpm" + php.run(["-r", "echo PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION;"])
    flags = ["-n", php.extension, "-ddisplay_errors=0", "-dhtml_errors=0", "--allow-to-run-as-root"]
    server = start(Server([fpm, *flags, "--nodaemonize", "--fpm-config", settings], port))
    connection = start(server.connect())
    replies = start(connection.makefile("rb"))

    def request(number):
        given = {"SCRIPT_FILENAME": str(script), "REQUEST_METHOD": "GET"}
        given["QUERY_STRING"] = str(number)
        pairs = b"".join(
            struct.pack(">II", 2**31 | len(name), 2**31 | len(value)) + (name + value).encode()
            for name, value in given.items()
        )
        begin = record(BEGIN, struct.pack(">HB5x", 1, KEEP_CONNECTION))
        connection.sendall(begin + record(PARAMETERS, pairs) + record(PARAMETERS) + record(INPUT))
        page, kind = b"", None
        while kind != END:
            kind, length, padding = struct.unpack(">xBxxHBx", replies.read(8))
            content = replies.read(length + padding)[:length]
            page += content if kind == OUTPUT else b""
        return page.decode().partition("\r\n\r\n")[2]

    return request


def resident_kib(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def test_a_worker_builds_a_ring_once_and_its_memory_stays_flat(request_page):
    ring = Ring(POOL, "balanced").with_down(POOL[:1])
    worker = request_page(0).split()[1]
    for number in range(100_000):
        assert request_page(number).split() == [ring.get(f"user:{number}"), worker]
        if number == 10_000:
            warm = resident_kib(worker)
    # The smallest leak, of 32 bytes in each request, would be 2,800.
    assert resident_kib(worker) - warm < 512
    assert re.search(r"Rings built\D*(\d+)", request_page(-10))[1] == str(2 + 10_000)
