"""Servers that are not what they seem, are full, or cannot do what a change needs."""

import pytest
import redis

from anyring import Ring
from anyring.clients.pymemcache import HashClient
from anyring.clients.redis import ShardedRedis
from cli.command import output, refusal, report, run
from relay import Relay
from resharding.changes import KEYS, RELEASES, change, connect
from servers import Memcached, Redis, Server, free_port, wait_until

MANY = [f"user:{number}:profile" for number in range(20_000)]
MODES = [(), ("--apply",), ("--prepare", "--apply")]


def fill(server, keys, value=None):
    client, values = connect(server), {key: value or key for key in keys}
    assert client.mset(values) if isinstance(server, Redis) else not client.set_many(values)


def flag(server):
    return "--redis" if isinstance(server, Redis) else "--memcached"


def count(server, keys):
    client = connect(server)
    return client.exists(*keys) if isinstance(server, Redis) else len(client.get_many(keys))


@pytest.mark.parametrize("read_only", ["yes", "no"])
@pytest.mark.parametrize("failover", [False, True], ids=["store", "cache"])
def test_a_replica_is_refused(start, read_only, failover):
    first = start(Redis(arguments=["--repl-diskless-sync-delay", 0]))
    fill(first, MANY)
    link = start(Relay(first))
    link.lag = 0.02
    follows = ["--replicaof", *link.name.split(":"), "--replica-read-only", read_only]
    replica = start(Redis(arguments=follows))
    wait_until(lambda: connect(replica).info()["master_link_status"] == "up", "the replica")
    names = [first.name, replica.name]
    for mode in MODES:
        assert f"{replica.name} is a replica" in refusal(
            *change("--redis", names[:1], names), *mode
        )

    old, new = Ring(names[:1], "ketama"), Ring(names, "ketama")
    moving = [move.key for move in old.moves(new, MANY[:50])]
    for ring, previous in [(old, new), (new, old)]:
        with ShardedRedis(ring, previous=previous, failover=failover) as client:
            for key in moving:
                with pytest.raises(redis.ConnectionError, match="replica"):
                    client.set(key, "new")
    assert connect(first).mget(MANY) == [key.encode() for key in MANY]
    replica.stop()


@pytest.mark.parametrize("policy", ["volatile-ttl", "noeviction"])
def test_one_full_redis_under_two_names(start, policy):
    server = start(Redis())
    fill(server, KEYS)
    client = connect(server)
    client.config_set("maxmemory-policy", policy, "maxmemory", 1)
    names = [[server.name], [f"localhost:{server.port}"]]
    done = run(*change("--redis", *names), "--apply")
    assert (done.returncode, b"are one server" in done.stderr) == (0, True), done
    with ShardedRedis(names[1], "ketama", previous=names[0]) as sharded:
        assert sharded.delete(KEYS[0]) == 1
        assert sharded.pipeline(transaction=False).persist(KEYS[1]).delete("x").execute() == [0, 0]
    assert sorted(client.keys()) == sorted(key.encode() for key in KEYS[1:])


def test_two_databases_of_one_redis_are_two_places(start):
    server = start(Redis())
    fill(server, KEYS)
    output(
        *change("--redis", [f"redis://{server.name}/0"], [f"redis://{server.name}/1"]), "--apply"
    )
    assert [connect(server, db=db).dbsize() for db in (0, 1)] == [0, len(KEYS)]


@pytest.mark.parametrize("kind", [Redis, Memcached])
def test_a_server_that_is_renamed_while_another_joins(start, kind):
    first, second = start(kind()), start(kind())
    fill(first, KEYS)
    names = [f"localhost:{first.port}", second.name]
    output(*change(flag(first), [first.name], names), "--apply")
    shares = Ring(names, "ketama").group(KEYS)
    assert [count(first, KEYS), count(second, shares[names[1]])] == [len(shares[n]) for n in names]


@pytest.mark.parametrize("policy", ["noeviction", "volatile-ttl"])
def test_a_full_redis_gives_up_its_keys(start, policy):
    source, target = sorted((start(Redis()) for _ in range(2)), key=lambda server: server.name)
    fill(source, KEYS)
    connect(source).config_set("maxmemory-policy", policy, "maxmemory", 1)
    names = [source.name, target.name]
    with ShardedRedis(names, "ketama", previous=names[:1]) as client:
        assert [client.delete(key) for key in KEYS[:50]] == [1] * 50
        assert report(*change("--redis", names[:1], names), "--apply")["moved"] > 500
    with ShardedRedis(names, "ketama") as client:
        assert client.mget(KEYS) == [None] * 50 + [key.encode() for key in KEYS[50:]]


def test_a_full_memcached_that_may_not_evict_gives_up_its_keys(start):
    source = start(Memcached(host="127.0.0.1", arguments=["-M", "-m", 2, "-I", "512k"]))
    target = start(Memcached(host="127.0.0.2"))
    client, keys = connect(source), []
    with pytest.raises(Exception, match="out of memory"):
        while True:
            # Their items are as large as a lock's, and so take all the room that it could have.
            client.set(key := f"user:{len(keys):05}:profile", "x" * 30)
            keys.append(key)
    names = [source.name, target.name]
    sharded = HashClient(names, scheme="ketama", previous=names[:1])
    moving = [move.key for move in Ring(names[:1], "ketama").moves(sharded.ring, keys)]
    assert sharded.set(moving[0], b"new", noreply=False)
    assert report(*change("--memcached", names[:1], names), "--apply")["moved"] == len(moving) - 1
    assert count(target, moving) == len(moving)


def small(kind):
    limit = ["--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru"]
    return kind(arguments=limit if kind is Redis else ["-m", 4])


@pytest.mark.parametrize("kind", [Redis, Memcached])
def test_a_target_that_would_evict_is_refused(start, kind):
    source, target = start(kind()), start(small(kind))
    fill(source, MANY, "x" * 500)
    command = change(flag(source), [source.name], [target.name])
    for mode in MODES:
        assert "would evict" in refusal(*command, *mode)
    assert count(source, MANY) == len(MANY)
    assert report(*command, "--apply", "--allow-evictions")["moved"] > len(MANY) / 2


@pytest.mark.parametrize("kind", [Redis, Memcached])
def test_a_target_that_fills_up_meanwhile_loses_nothing(start, kind):
    source, target = start(kind()), start(small(kind))
    keys, others = MANY[:1600], [f"late:{number}" for number in range(900)]
    fill(source, keys, "x" * 1000)
    relay = start(Relay(source))
    # The checks are over when the command begins to lock, for 4 s.
    relay.before(
        b"$1\r\n4\r\n" if kind is Redis else b" T4 ", lambda: fill(target, others, "y" * 1000)
    )
    name = f"localhost:{target.port}"
    done = run(*change(flag(source), [relay.name], [name]), "--apply")
    assert (done.returncode, b"out of memory" in done.stderr) == (1, True), done
    assert 0 < count(target, keys) == len(keys) - count(source, keys)


def test_servers_that_cannot_read_each_others_dumps(start):
    programs = [RELEASES / "redis/bin/redis-server", RELEASES / "valkey/bin/valkey-server"]
    servers = [start(Redis(path=path)) for path in programs]
    for source, target in [servers, servers[::-1]]:
        fill(source, KEYS)
        for mode in MODES:
            message = refusal(*change("--redis", [source.name], [target.name]), *mode)
            assert all(words in message for words in ["DUMP", "Redis 8.8", "Valkey 9.1"])
        assert (connect(source).dbsize(), connect(target).dbsize()) == (len(KEYS), 0)
        connect(source).flushall()


@pytest.mark.parametrize("path", ["redis/bin/redis-server", "valkey/bin/valkey-server"])
def test_a_full_redis_moves_to_a_later_release(start, path):
    old, later, latest = start(Redis()), *(start(Redis(path=RELEASES / path)) for _ in range(2))
    fill(old, KEYS)
    for source, target in [(old, later), (later, latest)]:
        connect(source).config_set("maxmemory", 1)
        assert report(*change("--redis", [source.name], [target.name]), "--apply")["moved"] == 2000


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        (lambda: Memcached(arguments=["-C"]), "started with -C"),
        (lambda: Memcached(path=RELEASES / "memcached"), "memcached 1.6.9, and 1.6.10"),
        (lambda: Memcached(arguments=["-I", "1k", "-o", "slab_chunk_max=512"]), "too large"),
        (lambda: Redis(arguments=["--maxmemory", 1]), "OOM"),
        (lambda: Redis(cluster=True), "Redis Cluster"),
    ],
    ids=["no CAS", "old", "small items", "full", "cluster"],
)
def test_a_dry_run_names_what_a_target_lacks(start, server, cause):
    target = start(server())
    source = start(type(target)())
    fill(source, KEYS, "x" * 2000)
    for mode in MODES:
        assert cause in refusal(*change(flag(source), [source.name], [target.name]), *mode)
    assert count(source, KEYS) == len(KEYS)


@pytest.mark.parametrize(
    ("side", "rule"),
    [
        (0, "-eval"),
        (1, "-eval"),
        (0, "-dump"),
        (1, "-restore"),
        (0, "-del"),
        (1, "resetkeys ~user:*"),
    ],
)
def test_a_dry_run_names_a_missing_right(start, side, rule):
    servers = [start(Redis()) for _ in range(2)]
    fill(servers[0], KEYS)
    connect(servers[side]).execute_command("acl", "setuser", "default", *rule.split())
    message = refusal(*change("--redis", *([server.name] for server in servers)))
    assert servers[side].name in message and "needs the rights" in message


@pytest.mark.parametrize("path", ["memcached", RELEASES / "memcached"], ids=["1.6.18", "1.6.9"])
def test_a_client_leaves_values_whole_without_cas(start, path):
    old, new = (start(Memcached(arguments=["-C"], path=path)) for _ in range(2))
    connect(old).set_many({"kept": "whole", "count": "41", "set": "old"})
    client = HashClient([new.name], scheme="ketama", previous=[old.name], default_noreply=False)
    assert not client.add("kept", b"other")
    assert (client.get("kept"), client.incr("count", 1)) == (b"whole", 42)
    assert client.set("set", b"new") and client.get("set") == b"new"
    assert connect(old).get("set") is None


@pytest.mark.parametrize("kind", [Redis, Memcached])
def test_clients_behind_twemproxy(start, tmp_path, kind):
    def proxy():
        port, servers = free_port(), [f"{start(kind()).name}:1" for _ in range(3)]
        pool = f"pool:\n  listen: 127.0.0.1:{port}\n  redis: {str(kind is Redis).lower()}\n"
        pool += "  servers:\n"
        (path := tmp_path / f"{port}.yml").write_text(
            pool + "".join(f"   - {s}\n" for s in servers)
        )
        command = ["nutcracker", "-c", path, "-a", "127.0.0.1", "-s", free_port()]
        return [start(Server(command, port)).name]

    def client(names, **options):
        if kind is Redis:
            return ShardedRedis(names, "ketama", protocol=2, driver_info=None, **options)
        return HashClient(names, scheme="ketama", default_noreply=False, **options)

    old, new, keys = proxy(), proxy(), [f"{number}:key" for number in range(30)]
    before, during, after = client(old), client(new, previous=old), client(new)
    for key in keys:
        before.set(key, b"41")
    for key in keys[:10]:
        after.set(key, b"41")
    assert [during.incr(key, 1) for key in keys[:20]] == [42] * 20
    assert all(during.set(key, b"42") for key in keys[20:])
    assert {during.get(key) for key in keys} == {after.get(key) for key in keys[20:]} == {b"42"}
    assert {before.get(key) for key in keys[20:]} == {None}
