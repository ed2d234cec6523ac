"""Old copies in the places that keys move to, and commands that arrive late."""

import subprocess
import threading

import pytest
import redis

from anyring import Ring
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from cli.command import COMMAND, output, report, run
from outages.faces import MEMCACHED_FACES, REDIS_FACES, Failed
from php_site import PhpSite
from relay import Relay
from resharding.changes import KEYS, RedisPool, change, connect, only, placed
from servers import Memcached, Redis, wait_until

FEW = KEYS[:600]


@pytest.mark.parametrize("prepares", [True, False], ids=["prepared", "unprepared"])
def test_retiring_a_server_that_php_once_failed_over(start, prepares):
    servers = [start(Memcached()) for _ in range(3)]
    names = [server.name for server in servers]
    site = PhpSite("php-memcache", dict.fromkeys(names, 1))
    servers[2].stop()
    site.store(dict.fromkeys(FEW, "old"))
    servers[2].start()
    site.store(dict.fromkeys(FEW, "new"))
    old, new = Ring(names, "php-memcache"), Ring(names[:2], "php-memcache")
    command, held = (
        change("--memcached", old, new, "php-memcache"),
        {s.name: s.items() for s in servers},
    )
    moving = sum(key.encode() in held[new.get(key)] for key in old.group(FEW)[names[2]])
    assert moving > 30

    if prepares:
        assert report(*command, "--prepare")["leftovers"] == moving
        assert report(*command, "--prepare", "--apply")["cleared"] == moving
    for client in [HashClient(old, previous=new), HashClient(new, previous=old)]:
        found = client.get_many(FEW)
        assert set(found.values()) == {b"new"}
        assert len(found) == len(FEW) - (0 if prepares else moving)
    if not prepares:
        assert report(*command, "--apply", status=1)["conflicts"] == moving
    output(*command, "--apply", *([] if prepares else ["--keep", "old"]))
    assert PhpSite("php-memcache", dict.fromkeys(new, 1)).fetch(FEW) == dict.fromkeys(FEW, "new")


@pytest.mark.parametrize("prepares", [True, False], ids=["prepared", "unprepared"])
def test_a_store_that_was_once_cut_over(start, prepares):
    names = [start(Redis()).name for _ in range(3)]
    old, new, keys = Ring(names, "ketama"), Ring(names[:2], "ketama"), KEYS[:300]
    ShardedRedis(new).mset(dict.fromkeys(keys, "old"))
    ShardedRedis(old).mset(dict.fromkeys(keys, "new"))
    command, moving = change("--redis", old, new), old.group(keys)[names[2]]
    if prepares:
        output(*command, "--prepare", "--apply")
    else:
        for client in [ShardedRedis(old, previous=new), ShardedRedis(new, previous=old)]:
            for command_on_key in [client.get, client.incr, client.delete]:
                with pytest.raises(redis.ConnectionError, match="conflict"):
                    command_on_key(moving[0])
        assert report(*command, "--apply", status=1)["conflicts"] == len(moving)
        assert report(*command, "--prepare", "--apply", status=1)["cleared"] == 0
        assert ShardedRedis(old).mget(keys) == [b"new"] * len(keys)
    output(*command, "--apply", *([] if prepares else ["--keep", "old"]))
    assert ShardedRedis(new).mget(keys) == [b"new"] * len(keys)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize(
    ("face", "is_cache"),
    [(face, True) for face in MEMCACHED_FACES + REDIS_FACES]
    + [(face, False) for face in REDIS_FACES],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_every_client_in_a_conflict(start, face, is_cache, step):
    is_redis = face in REDIS_FACES
    old, new = (start(Redis() if is_redis else Memcached()) for _ in range(2))
    for key in ["read", "written", "counted", "deleted"]:
        connect(old).set(key, "7")
        connect(new).set(key, "1")
    ours, previous = (old, new) if step == 1 else (new, old)
    options = {"failover": is_cache} if is_redis else {}
    client = start(face({ours.name: 1}, "ketama", previous=[previous.name], **options))
    client.call("set", "written", "9")
    assert client.call("get", "written") == "9"
    if is_cache:
        assert client.call("get", "read") is None
        assert client.call("get_many", ["read", "written"]) == {"written": "9"}
        client.call("delete", "deleted")
        assert client.call("get", "deleted") is None
    else:
        for command in ["get", "incr"]:
            with pytest.raises(Failed, match="conflict"):
                client.call(command, "counted")

    flag = "--redis" if is_redis else "--memcached"
    output(*change(flag, [old.name], [new.name]), "--apply", "--keep", "old")
    found = [connect(new).get(key) for key in ["read", "written", "counted", "deleted"]]
    assert found == [b"7", b"9", b"7", None if is_cache else b"7"]


def client_of(pool, ring, previous):
    if isinstance(pool, RedisPool):
        return ShardedRedis(ring, previous=previous)
    return HashClient(ring, previous=previous, default_noreply=False)


def test_a_deleted_key_does_not_come_back(pool):
    deleted = pool.moving()[:100]
    pool.fill(sorted(set(KEYS) - set(deleted)))
    pool.fill(deleted, pool.new)
    client_of(pool, pool.old, pool.new).set(KEYS[-1], KEYS[-1].encode())
    assert report(*pool.command, "--prepare", "--apply")["cleared"] == 100
    assert report(*pool.command, "--prepare", "--apply")["cleared"] == 0
    output(*pool.command, "--apply")
    assert pool.contents() == placed(pool.new, set(KEYS) - set(deleted))


def test_a_late_preparation_deletes_nothing(pool):
    pool.fill()
    prepare = [*pool.command, "--prepare", "--apply"]
    client = client_of(pool, pool.new, pool.old)
    for key in pool.moving()[:50]:
        client.set(key, key.encode())
    before = pool.contents()
    assert report(*prepare)["kept"] == 50
    assert pool.contents() == before

    output(*pool.command, "--apply")
    assert report(*prepare, status=1)["cleared"] == 0
    assert pool.contents() == placed(pool.new)


def test_a_pool_that_has_grown_can_be_prepared_to_shrink(pool):
    pool.fill()
    key = pool.moving()[0]
    for rings in [(pool.old, pool.new), (pool.new, pool.old)]:
        client_of(pool, *rings).set(key, key.encode())
    output(*pool.command, "--apply")
    pool.store(pool.old.get(key), {key: "leftover"})
    back = change(pool.flag, pool.new, pool.old)
    assert report(*back, "--prepare", "--apply")["cleared"] == 1
    output(*back, "--apply")
    assert pool.contents() == placed(pool.old)


def test_a_new_server_that_holds_only_leftovers_needs_the_users_word(pool):
    pool.fill(pool.moving(), pool.new)
    prepare = [*pool.command, "--prepare", "--apply"]
    assert b"--not-begun" in run(*prepare).stderr
    assert report(*prepare, "--not-begun")["cleared"] == len(pool.moving())


@only(RedisPool)
def test_a_write_that_redis_refuses_settles_no_conflict(pool):
    key = pool.moving()[0]
    pool.fill([key])
    pool.store(pool.new.get(key), {key: "leftover"})
    before = pool.contents()
    pool.clients[pool.new.get(key)].config_set("maxmemory", 1)
    with pytest.raises(redis.RedisError):
        client_of(pool, pool.new, pool.old).set(key, "newest")
    assert pool.contents() == before


@pytest.mark.parametrize("seconds", [1.5, 5])
def test_a_late_copy_does_nothing(start, seconds):
    old, new = start(Redis()), start(Relay(start(Redis())))
    connect(old).set("k", 41)
    first, second = (ShardedRedis([new.name], "ketama", previous=[old.name]) for _ in range(2))
    new.hold(b"RESTORE")
    late = threading.Timer(seconds, new.release)
    late.start()
    with pytest.raises(redis.RedisError):
        first.set("k", 41)
    assert second.incr("k") == 42
    late.join()
    assert second.get("k") == first.get("k") == b"42"


@pytest.mark.parametrize(
    ("kind", "held_at", "sign"),
    [
        (Redis, 0, b"#KEYS) end\nredis.call('DEL'"),
        (Memcached, 0, b"md the:key "),
        (Memcached, 1, b"ms the:key 0 ME"),
        (Memcached, 1, b"ms the:key 2 C"),
    ],
    ids=["Redis's delete", "delete", "placeholder", "copy"],
)
def test_what_a_killed_migrator_sent_does_nothing_later(start, kind, held_at, sign):
    servers = [start(kind()) for _ in range(2)]
    relays = [start(Relay(server)) for server in servers]
    old, new = ([relay.name] for relay in relays)
    connect(servers[0]).set("the:key", 41)
    relays[held_at].hold(sign, b"the:key")
    command = change("--redis" if kind is Redis else "--memcached", old, new)
    with subprocess.Popen([*COMMAND, *command, "--apply"]) as process:
        wait_until(relays[held_at].is_holding, "the command")
        process.kill()
    # The change is called off, and so the key is written in its old place.
    client = (ShardedRedis if kind is Redis else HashClient)(old, scheme="ketama", previous=new)
    assert client.incr("the:key", 1) == 42
    relays[held_at].release()
    assert [connect(server).get("the:key") for server in servers] == [b"42", None]
