import pytest

from resharding.changes import MemcachedPool, RedisPool


@pytest.fixture(params=[RedisPool, MemcachedPool], ids=["Redis", "memcached"])
def pool(request, start):
    return request.param([start(request.param.server()) for _ in range(6)])
