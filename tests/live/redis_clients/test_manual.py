"""The examples of docs/redis.md."""

import re
import subprocess
import sys

import pytest

from pages import ROOT, blocks
from servers import TIMEOUT, Redis, program

PAGE = "docs/redis.md"


@pytest.fixture
def on_our_servers(start):
    names = {port: start(Redis()).name for port in ("6379", "6380")}
    return lambda source: re.sub(r"127\.0\.0\.1:(\d+)", lambda match: names[match[1]], source)


def test_python(on_our_servers):
    source = on_our_servers("\n".join(blocks(PAGE, "python")))
    subprocess.run([sys.executable, "-c", source], check=True, timeout=TIMEOUT)


@pytest.mark.parametrize("source", blocks(PAGE, "js"), ids=["ioredis", "node-redis"])
def test_node(on_our_servers, source):
    command = [program("node"), "--eval", on_our_servers(source)]
    printed = subprocess.check_output(command, cwd=ROOT, text=True, timeout=TIMEOUT)
    assert printed.splitlines() == re.findall(r"// prints (.*)", source)
