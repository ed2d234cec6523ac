"""Fixtures for the tests that need real programs. A missing program is a failure."""

import contextlib

import pytest

from servers import Memcached


@pytest.fixture
def start():
    """`start(server)` starts and returns a `servers.Server`, and stops it after the test."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def memcached_pool(start):
    """Five empty memcached servers."""
    return [start(Memcached()) for _ in range(5)]
