"""Redis's richer commands while there are two rings."""

import threading

import pytest
import redis

from anyring import Ring
from anyring.clients.redis import ShardedRedis
from servers import Redis


@pytest.fixture
def clients(start):
    """A client of the old server, and one that is moving every key from there to a new one."""
    old, new = (Ring([start(Redis()).name], "balanced") for _ in range(2))
    with ShardedRedis(old) as before, ShardedRedis(new, previous=old) as during:
        yield before, during


def test_an_empty_reply_is_not_taken_for_a_miss(clients):
    before, during = clients
    before.zadd("ranks", {"first": 0})
    before.set("empty", "")
    assert (during.zrank("ranks", "first"), during.zscore("ranks", "first")) == (0, 0)
    assert (during.ttl("empty"), during.type("empty"), during.get("empty")) == (-1, b"string", b"")
    assert during.exists("ranks", "empty", "absent") == during.dbsize() == 2
    assert during.pipeline().zcard("ranks").get("absent").dbsize().execute() == [1, None, 2]
    assert sorted(during.scan_iter()) == [b"empty", b"ranks"]


def test_a_change_acts_on_the_whole_value(clients):
    before, during = clients
    before.hset("user", "name", "Zoë")
    before.rpush("queue", 1)
    before.set("lock", "theirs")
    during.hset("user", "age", 7)
    assert during.hlen("user") == during.lpush("queue", 0) == 2
    assert during.eval("return redis.call('LLEN', KEYS[1])", 1, "queue") == 2
    assert during.set("lock", "ours", nx=True) is None
    assert during.delete("user", "queue", "absent") == 2


def test_keys_that_must_be_together_are_moved_with_their_expiry(clients):
    before, during = clients
    before.sadd("seen", "x", "y")
    before.expire("seen", 1000)
    during.pipeline().sadd("liked", "y").sadd("liked", "z").execute()
    assert during.sinter("seen", "liked") == {b"y"}
    assert not before.exists("seen") and 990 < during.ttl("seen") <= 1000


def test_a_watch_sees_a_write_from_the_other_step(clients):
    before, during = clients
    behind = ShardedRedis(before.ring, previous=during.ring)
    before.set("stock", 5)
    with during.pipeline() as pipeline:
        pipeline.watch("stock")
        assert pipeline.get("stock") == b"5"
        behind.decr("stock")
        pipeline.multi()
        pipeline.set("stock", 0)
        with pytest.raises(redis.WatchError):
            pipeline.execute()
    assert during.get("stock") == behind.get("stock") == b"4"


def popped_while_pushing(reader, writer):
    pushing = threading.Timer(0.3, writer.rpush, ["jobs", "new"])
    pushing.start()
    popped = reader.blpop("jobs", 3)
    pushing.join()
    return popped


def test_a_blocked_reader_holds_no_lock(clients):
    before, during = clients
    before.rpush("jobs", "old")
    assert during.blpop("jobs", 5) == (b"jobs", b"old")
    assert popped_while_pushing(during, during) == (b"jobs", b"new")


def test_a_blocked_reader_gets_a_job_from_the_other_step(clients):
    before, during = clients
    behind = ShardedRedis(before.ring, previous=during.ring)
    assert popped_while_pushing(behind, during) == (b"jobs", b"new")
    assert behind.blpop("jobs", 1.2) is None
