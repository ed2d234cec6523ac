"""Fixtures for the tests that need real programs. A missing program is a failure."""

import contextlib
import os
import tempfile
from pathlib import Path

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


@pytest.fixture
def open_directory():
    """One that memcached can read after it has left root for another user."""
    with tempfile.TemporaryDirectory(prefix="anyring-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)
