"""The built-in table of Redis's keys, against those of Debian's Redis and the newest servers."""

import ctypes

import pytest
import redis

import c_programs
from anyring.clients.redis import CrossNodeError, ShardedRedis
from redis_clients.programs import newest
from servers import Redis

MOVABLE = """
    EVAL s 2 a b c | EVALSHA s 1 a b | EVAL_RO s 1 a | EVALSHA_RO s 1 a | FCALL f 1 a b
    FCALL_RO f 2 a b | LMPOP 2 a b LEFT | BLMPOP 1 2 a b LEFT | ZMPOP 1 a MIN | BZMPOP 1 1 a MIN
    SINTERCARD 2 a b LIMIT 1 | ZINTERCARD 1 a | ZDIFF 2 a b | ZINTER 2 a b WEIGHTS 1 2
    ZUNION 1 a | ZDIFFSTORE d 2 a b | ZINTERSTORE d 1 a | ZUNIONSTORE d 2 a b AGGREGATE MAX
    XREAD COUNT 1 STREAMS a b 0 0 | XREADGROUP GROUP g c STREAMS a > | SORT_RO a ALPHA
    SORT a LIMIT 0 1 STORE d | SORT store ALPHA | SORT a STORE d STORE e
    GEORADIUS a 1 1 1 km STORE d | GEORADIUS a 1 1 1 km | GEORADIUSBYMEMBER a m 1 km STOREDIST d
    MIGRATE h 1 a 0 9 | MSETEX 2 a 1 b 2 NX EX 9
"""


@pytest.fixture(params=["debian", "redis", "valkey"])
def server(request, start):
    own = start(Redis() if request.param == "debian" else newest(request.param))
    client = redis.Redis(own.host, own.port, protocol=2, decode_responses=True)
    client.response_callbacks.clear()
    return client


# As in anyring.h.
READ, EVERYWHERE, UNKNOWN = 0, 2, 4


class Word(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("len", ctypes.c_size_t))


class Plan(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("effect", "spread", "merge", "width")),
        ("key_count", ctypes.c_size_t),
        ("block_time", ctypes.c_double),
        ("wait_position", ctypes.c_uint32),
        *((name, ctypes.c_bool) for name in ("may_skip", "is_plain_read")),
        ("objection", Word),
    )


def planned(words):
    """Whether it is a read, its keys, and whether it blocks. None if it goes by no key."""
    ask = ctypes.CDLL(c_programs.BUILD / "lib" / "libanyring.so").anyring_redis_plan
    given = (Word * len(words))(*(Word(word.encode(), len(word)) for word in words))
    plan, positions, size = Plan(), (ctypes.c_uint32 * len(words))(), ctypes.c_size_t
    assert (
        ask(given, size(len(words)), False, None, size(0), ctypes.byref(plan), positions, None) == 0
    )
    assert plan.spread != UNKNOWN, words
    if plan.objection.len or plan.spread == EVERYWHERE:
        return None
    keys = [words[at] for at in positions[: plan.key_count]]
    return plan.effect == READ, keys, plan.block_time > 0


def test_each_command_has_the_servers_keys_and_effect(server):
    infos = server.execute_command("COMMAND")
    samples = [
        sample.split() for line in MOVABLE.strip().splitlines() for sample in line.split("|")
    ]
    checked = set()
    subcommands = [sub for info in infos for sub in info[9]]
    for name, arity, flags, first, *_ in [info for info in infos if not info[9]] + subcommands:
        start = name.upper().split("|")
        words = start + [str(at) for at in range(len(start), abs(arity) + 2 * (arity < 0))]
        is_movable = "movablekeys" in flags
        own = [each for each in samples if each[0] == start[0]] if is_movable else [words]
        assert own, name
        for each in own:
            plan = planned(each)
            # A channel is placed as a key is, and CLUSTERSCAN's cursor only passes for one.
            if "pubsub" in flags or name.startswith("pubsub") or name == "clusterscan":
                continue
            if not (first or is_movable):
                assert plan is None, each
                continue
            is_read = "readonly" in flags or name == "watch" or name.endswith("_ro")
            blocks = "blocking" in flags and not name.startswith("xread")
            assert plan == (is_read, server.execute_command("COMMAND", "GETKEYS", *each), blocks), (
                each
            )
            checked.add(name)
    assert len(checked) > 180


def test_a_command_that_is_not_in_the_table_is_asked_about(start):
    renamed = ["--rename-command", "INCRBY", "RAISE"]
    client = ShardedRedis([start(Redis(arguments=renamed)).name for _ in range(3)], "ketama")
    keys = [f"visits{number}" for number in range(10)]
    assert [client.execute_command("RAISE", key, 2) for key in keys] == [2] * 10
    assert client.mget(keys) == [b"2"] * 10
    with pytest.raises(CrossNodeError, match="no key"):
        client.echo("hello")
    with pytest.raises(redis.ResponseError, match="unknown command"):
        client.execute_command("JSON.NOTHING", "key")
