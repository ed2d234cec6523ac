"""The built-in table of Redis's keys, against a real server's."""

import pytest
import redis

from anyring._anyring import router as native
from anyring.clients.redis import CrossNodeError, ShardedRedis
from servers import Redis

MOVABLE = """
    EVAL s 2 a b c | EVALSHA s 1 a b | EVAL_RO s 1 a | EVALSHA_RO s 1 a | FCALL f 1 a b
    FCALL_RO f 2 a b | LMPOP 2 a b LEFT | BLMPOP 1 2 a b LEFT | ZMPOP 1 a MIN | BZMPOP 1 1 a MIN
    SINTERCARD 2 a b LIMIT 1 | ZINTERCARD 1 a | ZDIFF 2 a b | ZINTER 2 a b WEIGHTS 1 2
    ZUNION 1 a | ZDIFFSTORE d 2 a b | ZINTERSTORE d 1 a | ZUNIONSTORE d 2 a b AGGREGATE MAX
    XREAD COUNT 1 STREAMS a b 0 0 | XREADGROUP GROUP g c STREAMS a > | SORT_RO a ALPHA
    SORT a LIMIT 0 1 STORE d | SORT store ALPHA | SORT a STORE d STORE e
    GEORADIUS a 1 1 1 km STORE d | GEORADIUS a 1 1 1 km | GEORADIUSBYMEMBER a m 1 km STOREDIST d
    MIGRATE h 1 a 0 9
"""


@pytest.fixture
def server(start):
    client = redis.Redis(*start(Redis()).name.split(":"), protocol=2, decode_responses=True)
    client.response_callbacks.clear()
    return client


def planned(words):
    effect, spread, _, _, positions, *_, objection = native.redis_plan(words, False, ())
    is_placed = not (objection or spread in (native.UNKNOWN, native.EVERYWHERE))
    return (effect == native.READ, [words[at] for at in positions]) if is_placed else None


def test_each_command_has_the_servers_keys_and_effect(server):
    infos = server.execute_command("COMMAND")
    samples = [
        sample.split() for line in MOVABLE.strip().splitlines() for sample in line.split("|")
    ]
    checked = set()
    for name, arity, flags, first, *_ in infos + [sub for info in infos for sub in info[9]]:
        start = name.upper().split("|")
        words = start + [f"w{at}" for at in range(len(start), abs(arity) + 2 * (arity < 0))]
        own = (
            [each for each in samples if each[0] == start[0]] if "movablekeys" in flags else [words]
        )
        assert own, name
        for each in own if first or "movablekeys" in flags else ():
            if (plan := planned(each)) and "pubsub" not in flags:
                is_read = "readonly" in flags or name == "watch" or name.endswith("_ro")
                assert plan == (is_read, server.execute_command("COMMAND", "GETKEYS", *each)), each
                checked.add(name)
    assert len(checked) > 180


def test_a_command_that_is_not_in_the_table_is_asked_about(start):
    client = ShardedRedis([start(Redis()).name for _ in range(3)], "ketama")
    for number in range(10):
        client.pfadd(key := f"visitors{number}", 1)
        assert client.execute_command("PFDEBUG", "ENCODING", key) == b"sparse"
    with pytest.raises(CrossNodeError, match="no key"):
        client.echo("hello")
    with pytest.raises(redis.ResponseError, match="unknown command"):
        client.execute_command("JSON.NOTHING", "key")
