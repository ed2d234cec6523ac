"""`anyring migrate` between real servers."""

import os
import pty
import random
import subprocess
import time
from pathlib import Path

import pytest
import redis

from anyring import Ring
from cli.command import COMMAND, output, refusal, report, run
from pages import blocks
from relay import Relay
from resharding.changes import KEYS, MemcachedPool, RedisPool, change, only, placed
from servers import Redis, wait_until

YEAR = 365 * 24 * 3600


def test_it_counts_then_moves_then_has_nothing_to_do(pool):
    pool.fill()
    count = len(pool.moving())
    assert output(*pool.command).startswith(f"{count} of 2,000 keys would move.")
    assert pool.contents() == placed(pool.old)

    done = report(*pool.command, "--apply")
    assert (done["moved"], sum(flow["keys"] for flow in done["flows"])) == (count, count)
    assert pool.contents() == placed(pool.new)
    assert pool.count() == len(KEYS)
    assert report(*pool.command)["to_move"] == 0

    ring = ["--scheme", "ketama", "--nodes", ",".join(pool.names)]
    edits = ["--new-scheme", "balanced", "--remove", pool.names[0]]
    assert output("migrate", pool.flag, *ring, *edits, "--apply").startswith("Moved 1,")
    assert pool.contents() == placed(Ring(pool.names[1:], "balanced"))


def test_a_conflict_is_kept_until_it_is_settled_and_a_stray_for_good(pool):
    pool.fill()
    newer, equal, stray = pool.moving()[:3]
    elsewhere = next(name for name in pool.old if name != pool.old.get(stray))
    pool.store(pool.new.get(newer), {newer: "newer"})
    pool.store(pool.new.get(equal), {equal: equal})
    pool.store(elsewhere, {stray: "stray"})
    assert report(*pool.command, status=1)["conflicting_keys"] == [newer]
    done = run(*pool.command, "--apply")
    assert (done.returncode, b"--keep old" in done.stderr) == (1, True)
    changed = {(pool.new.get(newer), newer): "newer", (elsewhere, stray): "stray"}
    assert pool.contents() == placed(pool.new) | changed | placed(pool.old, [newer])

    done = report(*pool.command, "--apply", "--keep", "new")
    assert (done["gone"], done["left_alone"]) == (1, 1)
    assert pool.contents() == placed(pool.new) | changed


@only(RedisPool)
def test_redis_keeps_types_expiry_and_any_key(pool):
    keys = pool.moving([b"\xff\r\n %d" % number for number in range(100)])[:3]
    (table, queue, large), blob = keys, random.Random(1).randbytes(3 << 20)
    old, new = ({key: pool.clients[ring.get(key)] for key in keys} for ring in (pool.old, pool.new))
    old[table].hset(table, mapping={"a": 1})
    old[queue].rpush(queue, 1, 2)
    old[large].set(large, blob, ex=YEAR)
    assert report(*pool.command, "--apply")["moved"] == 3
    assert (new[table].hgetall(table), new[table].ttl(table)) == ({b"a": b"1"}, -1)
    assert new[queue].lrange(queue, 0, -1) == [b"1", b"2"]
    assert new[large].get(large) == blob
    assert new[large].ttl(large) == pytest.approx(YEAR, abs=120)


@only(MemcachedPool)
def test_memcached_keeps_flags_expiry_and_large_values(pool):
    keys, blob = pool.moving()[:60], random.Random(1).randbytes(200_000) + b"\r\nEND\r\n"
    lifetimes = dict(zip(keys, [-1, 1000, YEAR] * 20, strict=True))
    for key, lifetime in lifetimes.items():
        expire = {-1: 0, YEAR: int(time.time()) + YEAR}.get(lifetime, lifetime)
        assert pool.clients[pool.old.get(key)].set(key, blob, expire, flags=2**31 + 5)
    assert report(*pool.command, "--apply")["moved"] == len(keys)
    for key, lifetime in lifetimes.items():
        _, flags, left = pool.ask(pool.new.get(key), b"mg %b f t" % key.encode())
        assert (int(flags[1:]), int(left[1:])) == (2**31 + 5, pytest.approx(lifetime, rel=0.2))
        assert pool.clients[pool.new.get(key)].get(key) == blob


def test_it_keeps_to_its_rate_shows_progress_and_can_be_killed(pool):
    pool.fill()
    (screen, terminal), start = pty.openpty(), time.monotonic()
    command = [*COMMAND, *pool.command, "--apply", "--rate", "20"]
    with subprocess.Popen(command, stderr=terminal) as process, open(screen, "rb", 0) as shown:
        os.close(terminal)
        wait_until(lambda: b"left)" in shown.read(4096) and pool.items(pool.names[4]), "progress")
        process.kill()
    arrived = [key for name, key in pool.contents() if name in pool.names[4:]]
    assert len(arrived) <= 20 * (time.monotonic() - start) + 2
    assert report(*pool.command, "--apply")["failed"] == 0
    assert pool.contents() == placed(pool.new)


@only(RedisPool)
def test_a_second_run_outwaits_one_that_was_killed_with_its_copies_made(pool, start):
    source, target = (pool.servers[name] for name in pool.names[:2])
    relay, client = start(Relay(source)), pool.clients[source.name]
    fields = {f"field {number}": number for number in range(600)}
    client.hset("hash", mapping=fields)
    client.sadd("set", *fields)
    client.zadd("zset", {name: number / 10 for name, number in fields.items()})
    client.rpush("list", *fields)
    client.xadd("stream", fields)
    client.set("text", "x", ex=YEAR)
    command = [*change("--redis", [relay.name], [target.name]), "--apply"]
    relay.hold(b"#KEYS) end\nredis.call('DEL'", b"zset")
    with subprocess.Popen([*COMMAND, *command]) as process:
        wait_until(relay.is_holding, "the delete")
        process.kill()
    assert pool.clients[target.name].exists("hash", "set", "zset", "list", "stream", "text") == 6
    assert report(*command)["moved"] == 6
    assert (client.dbsize(), pool.clients[target.name].hlen("hash")) == (0, 600)


def test_nothing_moves_if_a_server_is_missing_or_the_old_ring_is_wrong(pool):
    wrong = Ring(pool.old.nodes, "nginx")
    pool.fill(ring=wrong)
    assert b"neither ring" in run(*pool.command).stderr
    assert "--allow-strays" in refusal(*pool.command, "--apply")
    pool.servers[missing := pool.names.pop()].stop()
    message = refusal(*pool.command, "--apply", "--allow-strays")
    assert f"{missing}: Connection refused" in message
    assert pool.contents() == placed(wrong)


@only(RedisPool)
def test_hash_tags_are_never_guessed(pool):
    keys = [f"{{{key}}}:cart" for key in KEYS]
    old, new = (Ring(ring.nodes, "balanced", hash_tag="{}") for ring in (pool.old, pool.new))
    pool.fill(keys, old)
    command = [*pool.command, "--scheme", "balanced", "--apply"]
    assert "has a hash tag" in refusal(*command)
    output(*command, "--hash-tag", "{}")
    assert pool.contents() == placed(new, keys)


@only(MemcachedPool)
def test_only_keys_with_the_prefix_move(pool):
    old, new = (Ring(ring.nodes, "libmemcached") for ring in (pool.old, pool.new))
    pool.fill(ring=old)
    for name, keys in old.group(KEYS).items():
        pool.store(name, {f"app:{key}": key for key in keys})
    output(*pool.command, "--scheme", "libmemcached", "--prefix", "app:", "--apply")
    assert pool.contents() == placed(old) | {(new.get(key), f"app:{key}"): key for key in KEYS}


@only(RedisPool)
def test_a_url_gives_the_password_and_the_database(pool):
    urls = [f"redis://:ses%40me@{name}/3" for name in pool.names[:2]]
    clients = list(map(redis.Redis.from_url, urls))
    for name in pool.names[:2]:
        pool.clients[name].config_set("requirepass", "ses@me")
    clients[0].mset(dict.fromkeys(KEYS, 1))
    command = change("--redis", urls[:1], urls, "predis")
    assert f"redis://:***@{pool.names[1]}/3" in output(*command, "--apply")
    shares = Ring(urls, "predis").group(KEYS)
    assert [client.dbsize() for client in clients] == [len(shares[url]) for url in urls]


def test_the_manuals_example(start):
    pool = RedisPool([start(Redis(6379, f"127.6.0.{number}")) for number in range(1, 7)])
    pool.fill(ring=Ring(pool.old.nodes, "balanced"))
    [example] = [block for block in blocks("docs/cli.md", "sh") if "migrate" in block]
    script = f'PATH="{Path(COMMAND[0]).parent}:$PATH"\n{example}'
    subprocess.run(["sh", "-ec", script], check=True)
    assert pool.contents() == placed(Ring(pool.names, "balanced"))
