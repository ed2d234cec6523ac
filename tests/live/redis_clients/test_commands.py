"""The sharded Redis client answers as one server would, or says why it cannot."""

import pickle
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from anyring import Ring
from anyring.clients import OutcomeUnknownError
from anyring.clients.redis import CrossNodeError, ShardedRedis
from relay import Relay
from servers import Redis, loopback

KEYS = [f"user:{number}:profile" for number in range(5000)]
VALUES = {key: key.encode() for key in KEYS[:300]}


@pytest.fixture
def servers(start):
    return [start(Redis()) for _ in range(3)]


@pytest.fixture
def weights(servers):
    return {server.name: weight for weight, server in enumerate(servers, 1)}


@pytest.fixture
def client(weights):
    with ShardedRedis(weights, "balanced") as client:
        yield client


def holders(client):
    return {key.decode(): name for name, node in client.clients.items() for key in node.keys()}  # noqa: SIM118


def one_key_on_each_node(client):
    groups = client.ring.group(KEYS[:300])
    return [groups[name][0] for name in client.ring]


def test_keys_land_where_the_ring_says(weights):
    with ShardedRedis(weights, "ketama") as client:
        for key in KEYS[:2500]:
            client.set(key, key)
        client.mset({key: key for key in KEYS[2500:]})
        assert holders(client) == {key: Ring(weights, "ketama").get(key) for key in KEYS}
        assert client.mget(KEYS) == [key.encode() for key in KEYS]
        assert client.dbsize() == len(client.keys("user:*")) == len(set(client.scan_iter())) == 5000
        assert client.client_for(KEYS[0]).get(KEYS[0]) == KEYS[0].encode()
        assert client.flushdb() and client.ping() and not holders(client)


def random_call(draw):
    key, *keys = (f"key{draw.randrange(30)}" for _ in range(draw.randrange(2, 8)))
    value = draw.randrange(100)
    return draw.choice(
        [
            ("set", key, value),
            ("get", key.encode()),
            ("incr", key),
            ("rpush", key, value),
            ("lrange", key, 0, -1),
            ("zadd", key, {"member": value}),
            ("zrandmember", key, 1, True),
            ("zrank", key, "member"),
            ("zpopmin", key),
            ("object", "encoding", key),
            ("eval", "return redis.call('type', KEYS[1])", 1, key),
            ("mget", keys),
            ("mget", []),
            ("mset", dict.fromkeys(keys, value)),
            ("exists", *keys),
            ("touch", *keys),
            ("delete", *keys),
            ("unlink", *keys),
            ("dbsize",),
        ]
    )


@pytest.mark.parametrize("transaction", [None, False])
@pytest.mark.parametrize("settings", [{}, {"protocol": 2, "decode_responses": True}])
def test_random_commands_and_pipelines_answer_as_one_server(start, weights, transaction, settings):
    def answers(client):
        draw = random.Random(7)
        for _ in range(60):
            pipeline = client.pipeline(transaction)
            for name, *args in (random_call(draw) for _ in range(draw.randrange(15))):
                getattr(pipeline, name)(*args)
            for reply in pipeline.execute(raise_on_error=False):
                yield type(reply) if isinstance(reply, Exception) else reply
            for name, *args in (random_call(draw) for _ in range(5)):
                try:
                    yield getattr(client, name)(*args)
                except redis.ResponseError as error:
                    yield type(error)

    single = start(Redis())
    with (
        ShardedRedis(weights, "ketama", **settings) as ours,
        redis.Redis(single.host, single.port, **settings) as theirs,
    ):
        assert list(answers(ours)) == list(answers(theirs))


def test_a_pipelines_error_has_its_place_in_the_whole(client):
    first, second, third = one_key_on_each_node(client)
    with pytest.raises(redis.ResponseError, match=r"Command # 3 \(INCRBY"):
        client.pipeline().set(first, 1).set(second, "text").incr(second).get(third).execute()


def test_what_spans_nodes_is_refused_before_anything_is_written(client):
    first, second, _ = one_key_on_each_node(client)
    for call in (
        lambda: client.rename(first, second),
        lambda: client.msetnx({first: 1, second: 2}),
        lambda: client.zunionstore(first, [second]),
        lambda: client.blpop([first, second], 1),
        lambda: client.xread({first: 0, second: 0}),
        lambda: client.eval("return 1", 2, first, second),
        lambda: client.sort(first, store=second),
        lambda: client.pipeline().set(first, 1).rename(first, second).execute(),
        lambda: client.pipeline(transaction=True).set(first, 1).set(second, 2).execute(),
        lambda: client.pipeline().watch(first, second),
    ):
        with pytest.raises(CrossNodeError, match=r"spans the nodes 127.*hash tag"):
            call()
    for call in (client.info, client.randomkey, lambda: client.select(1)):
        with pytest.raises(CrossNodeError, match="has no key"):
            call()
    with pytest.raises(CrossNodeError, match="pattern"):
        client.sort(first, by="weight_*")
    with pytest.raises(redis.DataError, match="RENAME has too few"):
        client.execute_command("RENAME", first)
    assert client.dbsize() == 0


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("balanced", {"hash_tag": "{}"}),
        ("redis-cluster", {}),
        ("ketama", {"hash_tag": "{}"}),
        ("twemproxy", {"hash_tag": "{}", "hash": "md5"}),
    ],
)
def test_hash_tags_keep_keys_together(weights, scheme, options):
    with ShardedRedis(list(weights), scheme, **options) as client:
        for user in range(20):
            client.sadd(f"a:{{{user}}}", 1, 2)
            client.sadd(f"{{{user}}}:b}}", 2, 3)
            assert client.sinterstore(str(user), [f"a:{{{user}}}", f"{{{user}}}:b}}"]) == 1
        untagged = [f"{shape}{number}" for shape in ("{}{a}", "{a", "}a{") for number in range(20)]
        client.mset(dict.fromkeys(untagged, 1))
        found = holders(client)
        assert [found[key] for key in untagged] == client.ring.get_many(untagged)


def test_a_compatible_scheme_hashes_whole_keys_unless_asked(weights):
    with ShardedRedis(weights, "ketama") as client:
        keys = [f"{{tag}}{number}" for number in range(100)]
        with pytest.raises(CrossNodeError, match=r'pass hash_tag="\{\}"'):
            client.sunion(keys)


@pytest.mark.parametrize("scheme", ["balanced", "rendezvous", "ring", "dynamo", "rush"])
def test_a_tag_is_refused_where_a_client_and_a_ring_would_disagree(weights, scheme):
    names, keys = list(weights), [f"{{user:{number}}}:cart" for number in range(50)]
    with ShardedRedis(names, scheme) as client:
        for call in (lambda: client.get(keys[0]), lambda: client.mset({"a": 1, keys[0]: 1})):
            with pytest.raises(ValueError, match=r'hash_tag="\{\}".*hash_tag=""'):
                call()
        assert client.set("{}no tag{", 1) and client.dbsize() == 1
    for ring, client in [
        (Ring(names, scheme, hash_tag="{}"), ShardedRedis(names, scheme, hash_tag="{}")),
        (Ring(names, scheme), ShardedRedis(names, scheme, hash_tag="")),
        (Ring(names, scheme), ShardedRedis(Ring(names, scheme))),
    ]:
        with client:
            client.flushall()
            client.mset(dict.fromkeys(keys, 1))
            assert holders(client) == {key: ring.get(key) for key in keys}
            assert client.ring == ring


def test_a_blocking_command_keeps_its_own_timeout(client):
    assert client.blpop("list", 1.5) is None
    assert client.pipeline(transaction=False).blpop("list", 1.2).execute() == [None]
    assert all(health.up and not health.failures for health in client.health().values())


@pytest.mark.parametrize("way", ["single", "pipeline", "watch"])
def test_a_clients_own_retries_run_nothing_twice(start, way):
    server = start(Redis())
    relay = start(Relay(server))
    connect = lambda name: redis.Redis(*loopback(name))  # noqa: E731

    def lose_reply(pipeline):
        pipeline.multi()
        pipeline.incr("count")
        relay.replies_to_lose = 1

    with ShardedRedis([relay.name], "balanced", connect=connect) as client:
        client.incr("count")
        with pytest.raises(OutcomeUnknownError) as raised:
            relay.replies_to_lose = int(way != "watch")
            if way == "watch":
                client.transaction(lose_reply, "count")
            elif way == "pipeline":
                client.pipeline().incr("count").execute()
            client.incr("count")
        assert isinstance(pickle.loads(pickle.dumps(raised.value)), redis.ConnectionError)
        assert client.get("count") == b"2"


def test_no_password_is_shown(servers, caplog):
    url = f"redis://me:sesame@{servers[0].name}"
    servers[0].stop()
    client = ShardedRedis([url], "django-redis", connect=redis.from_url)
    with client, pytest.raises(redis.ConnectionError, match="refused") as raised:
        client.get("key")
    assert "is down" in caplog.text and "sesame" not in caplog.text + str(raised.value)


def test_an_old_redis_py_is_named():
    code = "import redis; redis.__version__ = '4.6.0'; import anyring.clients.redis"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "redis 5.0 or later is needed, not 4.6.0" in done.stderr


def test_watch_and_transactions(client):
    first, second, _ = one_key_on_each_node(client)
    client.set(first, 1)
    seen = []

    def double(pipeline):
        seen.append(int(pipeline.get(first)))
        if len(seen) == 1:
            client.set(first, 10)
        pipeline.multi()
        pipeline.set(first, seen[-1] * 2).get(first)

    assert client.transaction(double, first) == [True, b"20"]
    assert seen == [1, 10]

    with client.pipeline() as pipeline:
        pipeline.watch(first)
        with pytest.raises(CrossNodeError):
            pipeline.get(second)
        pipeline.multi()
        with pytest.raises(CrossNodeError):
            pipeline.set(second, 1).execute()
        pipeline.watch(first)
        pipeline.unwatch()
        assert pipeline.set(second, 1).get(first).execute() == [True, b"20"]


def test_scripts_and_locks(client):
    keys = one_key_on_each_node(client)
    script = client.register_script("return redis.call('incrby', KEYS[1], ARGV[1])")
    assert [script([key], [2]) for key in keys] == [2, 2, 2]
    client.script_flush()
    assert client.script_exists(script.sha) == [False]
    pipeline = client.pipeline()
    for key in keys:
        script([key], [3], pipeline)
    assert pipeline.execute() == [5, 5, 5]
    with client.lock("lock", timeout=60):
        assert not client.lock("lock").acquire(blocking=False)
    assert not client.exists("lock")


def test_a_dead_node_is_an_error_and_moves_no_key(client, servers):
    lost, kept, _ = one_key_on_each_node(client)
    servers[0].stop()
    assert client.set(kept, 1)
    for call in (
        lambda: client.set(lost, 1),
        lambda: client.mget(lost, kept),
        lambda: client.pipeline().get(lost).execute(),
        client.dbsize,
    ):
        with pytest.raises(redis.ConnectionError):
            call()
    servers[0].start()
    assert client.set(lost, 1)
    assert holders(client) == {lost: servers[0].name, kept: servers[1].name}


def watched_increment(client, key):
    return client.transaction(lambda pipeline: (pipeline.multi(), pipeline.incr(key)), key)[0]


@pytest.mark.parametrize("way", ["single", "pipeline", "watch"])
def test_a_cache_fails_over_and_gives_the_keys_back(weights, servers, monkeypatch, way):
    def count(client):
        if way == "single":
            return [client.incr(key) for key in VALUES]
        if way == "watch":
            return [watched_increment(client, key) for key in VALUES]
        pipeline = client.pipeline()
        for key in VALUES:
            pipeline.incr(key)
        return pipeline.execute()

    ring = Ring(weights, "balanced")
    with ShardedRedis(ring, failover=True, dead_timeout=1000) as client:
        count(client)
        servers[1].stop()
        # No healthy node may run its share twice.
        assert count(client) == [1 if ring.get(key) == servers[1].name else 2 for key in VALUES]
        assert client.ring == ring.with_down([servers[1].name])
        assert client.dbsize() == len(VALUES)

        servers[1].start()
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 1001)
        client.flushall()
        count(client)
        assert holders(client) == {key: ring.get(key) for key in VALUES}


def test_a_cache_that_loses_nodes_in_the_middle_of_a_command(weights, servers):
    with ShardedRedis(weights, "balanced", failover=True) as client:
        client.mset(VALUES)
        last = {key for key, name in holders(client).items() if name == servers[2].name}
        lost = sum(name == servers[0].name for name in holders(client).values())
        servers[0].stop()
        assert client.dbsize() == len(VALUES) - lost
        assert len(list(client.scan_iter())) == len(VALUES) - lost
        servers[1].stop()
        assert client.mget(VALUES) == [VALUES[key] if key in last else None for key in VALUES]
        servers[2].stop()
        for call in (client.ping, lambda: client.get("key")):
            with pytest.raises(redis.ConnectionError):
                call()


def test_a_slow_command_or_a_missing_password_is_not_a_death(weights, start):
    with ShardedRedis(weights, "balanced", failover=True, socket_timeout=0.5) as client:
        with pytest.raises(redis.TimeoutError):
            client.blpop("list", 0)
        assert not client.ring.down
    locked = start(Redis(arguments=["--requirepass", "secret"]))
    with ShardedRedis([locked.name], "balanced", failover=True) as client:
        with pytest.raises(redis.AuthenticationError):
            client.get("key")
        assert not client.ring.down


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(client.incr, KEYS[:20] * 50))
    assert client.mget(KEYS[:20]) == [b"50"] * 20


def test_connect_makes_each_nodes_client(servers):
    urls = {f"shard{n}": f"redis://{server.name}/{n}" for n, server in enumerate(servers)}
    with ShardedRedis(list(urls), "ketama", connect=lambda n: redis.from_url(urls[n])) as client:
        client.mset(VALUES)
        assert holders(client) == {key: Ring(list(urls), "ketama").get(key) for key in VALUES}


@pytest.mark.parametrize(
    ("servers", "arguments", "cause"),
    [
        ([], {}, "empty"),
        (["127.0.0.1:1"], {"scheme": None}, "scheme"),
        (["127.0.0.1:1"], {"port": 1}, "`port`"),
        (["127.0.0.1:1"], {"cache": True}, "`failover`"),
        (["127.0.0.1:1"], {"hash_tag": "{"}, "`hash_tag`"),
        (["127.0.0.1:1"], {"vnodes": 3}, "vnodes"),
        (["127.0.0.1:1"], {"db": 1, "connect": redis.from_url}, "`db`"),
        (["redis://me:secret@127.0.0.1:port"], {}, r"redis://me:\*\*\*@127"),
    ],
)
def test_refusals(servers, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ShardedRedis(servers, **{"scheme": "ketama", **arguments})
