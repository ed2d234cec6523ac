"""The Node clients' own tests, on the newest and the oldest stock clients."""

import pytest

from redis_clients.programs import node_test
from servers import Redis


@pytest.mark.parametrize("oldest", [False, True], ids=["newest", "oldest"])
@pytest.mark.parametrize("library", ["ioredis", "node-redis"])
def test_a_node_client(start, library, oldest):
    guarded = Redis(arguments=["--requirepass", "sesame"])
    servers = [start(server) for server in (Redis(), guarded, Redis(), Redis(), Redis())]
    node_test(f"{library}.test.js", oldest, servers=servers)
