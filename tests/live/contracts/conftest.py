import os
import tempfile
from pathlib import Path

import pytest

from outages.faces import MEMCACHED_FACES


@pytest.fixture(params=MEMCACHED_FACES, ids=lambda face: face.__name__)
def connect(request, start):
    """Makes each memcached client in turn, which among them have every driver."""

    def make(servers, scheme="php-memcache", **options):
        return start(request.param({server.name: 1 for server in servers}, scheme, **options))

    make.face = request.param
    return make


@pytest.fixture
def open_directory():
    """One that memcached can read after it has left root for another user."""
    with tempfile.TemporaryDirectory(prefix="anyring-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)
