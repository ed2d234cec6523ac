"""`anyring migrate` between real servers."""

import os
import pty
import random
import subprocess
import time
from pathlib import Path

import pymemcache
import pytest
import redis

from anyring import Ring
from cli.command import COMMAND, output, refusal, report, run
from pages import blocks
from servers import Memcached, Redis, wait_until

KEYS = [f"user:{number}:profile" for number in range(2000)]
LOCK = "anyring-lock:"
YEAR = 365 * 24 * 3600


class Pool:
    """Six servers, of which the old ring has four."""

    def __init__(self, servers):
        self.servers = {server.name: server for server in servers}
        # Of two servers, the one with the lesser address keeps a key's lock.
        self.names = sorted(self.servers)
        self.old, self.new = Ring(self.names[:4], "ketama"), Ring(self.names, "ketama")
        self.clients = {server.name: self.connect(server) for server in servers}
        ring = ["--scheme", "ketama", "--nodes", ",".join(self.names[:4])]
        self.command = ["migrate", self.flag, *ring, "--add", ",".join(self.names[4:])]

    def fill(self, keys=KEYS, ring=None):
        for name, own in (ring or self.old).group(keys).items():
            self.store(name, {key: key for key in own})

    def moving(self, keys=KEYS):
        return [move.key for move in self.old.moves(self.new, keys)]

    def contents(self):
        """Each (server, key) with its value, but for the locks of a killed run."""
        items = ((name, *item) for name in self.names for item in self.items(name).items())
        decoded = ((name, key.decode(), value.decode()) for name, key, value in items)
        return {(name, key): value for name, key, value in decoded if not key.startswith(LOCK)}


class RedisPool(Pool):
    flag, server = "--redis", Redis

    def connect(self, server):
        return redis.Redis(server.host, server.port)

    def store(self, name, values):
        self.clients[name].mset(values)

    def count(self):
        return sum(client.dbsize() for client in self.clients.values())

    def items(self, name):
        keys = self.clients[name].keys()
        return dict(zip(keys, self.clients[name].mget(keys), strict=True))


class MemcachedPool(Pool):
    flag, server = "--memcached", Memcached

    def connect(self, server):
        return pymemcache.Client(server.name, default_noreply=False)

    def store(self, name, values):
        assert not self.clients[name].set_many(values)

    def count(self):
        return sum(client.stats()[b"curr_items"] for client in self.clients.values())

    def items(self, name):
        return self.servers[name].items()

    def ask(self, name, request):
        with self.servers[name].connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(request + b"\r\n")
            return replies.readline().split()


@pytest.fixture(params=[RedisPool, MemcachedPool], ids=["Redis", "memcached"])
def pool(request, start):
    return request.param([start(request.param.server()) for _ in range(6)])


def only(kind):
    return pytest.mark.parametrize("pool", [kind], indirect=True, ids=[""])


def placed(ring, keys=KEYS):
    return {(ring.get(key), key): key for key in keys}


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
    change = ["--new-scheme", "balanced", "--remove", pool.names[0]]
    assert output("migrate", pool.flag, *ring, *change, "--apply").startswith("Moved 1,")
    assert pool.contents() == placed(Ring(pool.names[1:], "balanced"))


def test_newer_values_and_strays_are_left_as_they_are(pool):
    pool.fill()
    newer, stray = pool.moving()[:2]
    elsewhere = next(name for name in pool.old if name != pool.old.get(stray))
    pool.store(pool.new.get(newer), {newer: "newer"})
    pool.store(elsewhere, {stray: "stray"})
    done = report(*pool.command, "--apply")
    assert (done["gone"], done["left_alone"]) == (1, 1)
    changed = {(pool.new.get(newer), newer): "newer", (elsewhere, stray): "stray"}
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
def test_a_second_run_outwaits_the_locks_of_one_that_was_killed_in_a_batch(pool):
    pool.fill()
    targets = [pool.clients[name] for name in pool.names[4:]]
    assert all(target.client_pause(60_000, all=False) for target in targets)
    with subprocess.Popen([*COMMAND, *pool.command, "--apply"]) as process:
        wait_until(lambda: pool.count() > len(KEYS), "a lock")
        process.kill()
    assert all(target.client_unpause() for target in targets)
    assert report(*pool.command, "--apply")["moved"] == len(pool.moving())
    assert pool.contents() == placed(pool.new)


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
@pytest.mark.parametrize(
    ("setting", "cause"),
    [("config set maxmemory 1", "OOM"), ("acl setuser default -eval", "NOPERM")],
    ids=["full", "no scripts"],
)
def test_keys_that_a_server_refuses_stay_where_they_were(pool, setting, cause):
    pool.fill()
    pool.clients[pool.names[5]].execute_command(*setting.split())
    done = run(*pool.command, "--apply")
    assert (done.returncode, cause in done.stderr.decode()) == (1, True), done
    stuck = [key for key in KEYS if pool.new.get(key) == pool.names[5]]
    assert f"when you run it again: {len(stuck)} keys" in done.stdout.decode()
    assert pool.contents() == placed(pool.new, set(KEYS) - set(stuck)) | placed(pool.old, stuck)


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
    change = ["--scheme", "balanced", "--nodes", urls[0], "--add", urls[1]]
    assert f"redis://:***@{pool.names[1]}/3" in output("migrate", "--redis", *change, "--apply")
    shares = Ring(urls, "balanced").group(KEYS)
    assert [client.dbsize() for client in clients] == [len(shares[url]) for url in urls]


def test_the_manuals_example(start):
    pool = RedisPool([start(Redis(6379, f"127.6.0.{number}")) for number in range(1, 7)])
    pool.fill(ring=Ring(pool.old.nodes, "balanced"))
    [example] = [block for block in blocks("docs/cli.md", "sh") if "migrate" in block]
    script = f'PATH="{Path(COMMAND[0]).parent}:$PATH"\n{example}'
    subprocess.run(["sh", "-ec", script], check=True)
    assert pool.contents() == placed(Ring(pool.names, "balanced"))
