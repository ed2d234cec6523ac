"""What older releases of redis-py lack."""

import pytest
import redis
from redis.cache import CacheConfig

from anyring.clients.redis import ShardedRedis
from redis_clients.programs import newest
from servers import wait_until

KEYS = [f"key{number}" for number in range(30)]


def test_the_client_side_cache_is_used_and_invalidated(start):
    servers = [start(newest()) for _ in range(2)]
    names, settings = [server.name for server in servers], {"prefix": "app:"}
    writer = ShardedRedis(names, "ketama", **settings)
    reader = ShardedRedis(names, "ketama", protocol=3, cache_config=CacheConfig(), **settings)
    writer.mset(dict.fromkeys(KEYS, "old"))
    for _ in range(3):
        assert [reader.get(KEYS[0]), *reader.mget(KEYS)] == [b"old"] * 31
    nodes = [redis.Redis(server.host, server.port) for server in servers]
    assert sum(node.info()["keyspace_hits"] for node in nodes) == 31
    writer.mset(dict.fromkeys(KEYS, "new"))
    wait_until(lambda: [reader.get(KEYS[0]), *reader.mget(KEYS)] == [b"new"] * 31, "invalidation")


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_modules_commands_answer_as_redis_pys(start, protocol):
    alone, *servers = (start(newest()) for _ in range(3))

    def answers(client):
        vectors = client.vset()
        for key in KEYS:
            yield vectors.vadd(key, [1.0, 0.0], "a"), vectors.vadd(key, [0.0, 1.0], "b")
            yield vectors.vsim(key, "a", with_scores=True), vectors.vemb(key, "b")

    ours = ShardedRedis([server.name for server in servers], "ketama", protocol=protocol)
    theirs = redis.Redis(alone.host, alone.port, protocol=protocol)
    assert list(answers(ours)) == list(answers(theirs))
