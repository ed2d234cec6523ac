"""The Python examples of docs/monitoring.md. PHP's is among the extension's tests."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from monitoring.scrapes import samples
from pages import ROOT, blocks
from servers import LOCALHOST, TIMEOUT, Memcached, Server, free_port, wait_until

FILES = "shop.py", "gunicorn.conf.py"


@pytest.fixture
def examples(start):
    names = {port: start(Memcached()).name for port in ("11211", "11212")}
    # A timeout on a busy machine would be one more call.
    found = blocks("docs/monitoring.md", "python")
    found += [(ROOT / "examples/gunicorn" / name).read_text() for name in FILES]
    found = [it.replace('"ketama"', '"ketama", timeout=30') for it in found]
    return [re.sub(r"127\.0\.0\.1:(\d+)", lambda match: names[match[1]], it) for it in found]


def test_the_first_example(examples):
    printed = subprocess.check_output([sys.executable, "-c", examples[0]], text=True)
    assert (
        sum(value for _, name, _, value in samples(printed) if name == "anyring_misses_total") == 1
    )


def test_the_workers_counts_add_up(examples, start, tmp_path):
    shop, settings = examples[1:]
    (folder := tmp_path / "metrics").mkdir()
    # What the master does before it forks must not count once for each worker.
    shop = shop.replace('"metrics"', repr(str(folder))) + "cache.get('warm')\n"
    (tmp_path / "shop.py").write_text(shop)
    (tmp_path / "gunicorn.conf.py").write_text(settings)
    port = free_port()
    command = [
        "env",
        "-C",
        tmp_path,
        f"XDG_RUNTIME_DIR={tmp_path}",
        sys.executable,
        "-m",
        "gunicorn",
    ]
    start(Server([*command, "--workers=3", f"--bind={LOCALHOST}:{port}", "shop:app"], port))

    def get(path):
        connection = HTTPConnection(LOCALHOST, port, timeout=TIMEOUT)
        try:
            connection.request("GET", path)
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(get, ["/"] * 90)) == {"Closed"}

    def is_published():
        misses = [it for it in samples(get("/metrics")) if it[1] == "anyring_misses_total"]
        return len(misses) == 3 * 2 and sum(value for *_, value in misses) == 90

    wait_until(is_published, "three workers' counts")
    assert get("/metrics").count("# TYPE anyring_misses_total") == 1
