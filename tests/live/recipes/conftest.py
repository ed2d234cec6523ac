import re

import pytest

from servers import Memcached, Redis


@pytest.fixture
def memcacheds(start):
    return [start(Memcached()) for _ in range(2)]


@pytest.fixture
def redises(start):
    return [start(Redis()) for _ in range(2)]


@pytest.fixture
def on_our_servers(memcacheds, redises):
    """Puts the test's servers in place of those that a page names."""
    ports = dict(zip(("11211", "11212", "6379", "6380"), memcacheds + redises, strict=True))
    return lambda source: re.sub(r"127\.0\.0\.1:(\d+)", lambda match: ports[match[1]].name, source)
