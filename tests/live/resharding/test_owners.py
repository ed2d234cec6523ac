"""Other programs' keys on the same servers, what a pool's file says, and passwords in names."""

import hashlib
import json
import os

import pytest

from anyring import Ring
from anyring.clients.redis import ShardedRedis
from cli.command import output, refusal, report, run, save
from drivers.common import run as run_program
from outages.faces import REDIS_FACES
from resharding.changes import KEYS, MemcachedPool, RedisPool, change, connect, only, placed
from servers import Memcached, Redis

SESSIONS = """
$ids = json_decode(stream_get_contents(STDIN));
$found = [];
foreach ($ids ?: array_fill(0, 1000, null) as $id) {
    session_id($id ?? session_create_id());
    session_start(['use_cookies' => 0, 'cache_limiter' => '']);
    if ($id === null) $_SESSION['user'] = 7;
    if (isset($_SESSION['user'])) $found[] = session_id();
    session_write_close();
}
echo json_encode($found);
"""
HANDLERS = {
    "memcached": (MemcachedPool, "{}", []),
    "memcache": (MemcachedPool, "tcp://{}", []),
    "redis": (RedisPool, "tcp://{}", []),
    "memcached with a prefix": (MemcachedPool, "{}", ["-dmemcached.sess_prefix=site.s."]),
    "redis with a prefix": (RedisPool, "tcp://{}?prefix=s_", []),
}


def php(handler, names, ids=()):
    """Logs 1,000 users in, or tells which of these still are."""
    _, form, more = HANDLERS[handler]
    path = ",".join(map(form.format, names))
    settings = [f"-dsession.save_handler={handler.split()[0]}", f'-dsession.save_path="{path}"']
    return json.loads(run_program(["php", *settings, *more, "-r", SESSIONS], json.dumps(ids)))


def shared(start, handler, count, keys):
    """A cache and a site's sessions on so many servers, and one more server."""
    kind = HANDLERS[handler][0]
    pool = kind([start(kind.server()) for _ in range(count + 1)])
    old, new = (Ring(names, "ketama") for names in (pool.names[:count], pool.names))
    pool.fill(keys, old)
    return pool, old, new, php(handler, list(old))


def check_only_the_cache_moves(pool, old, new, keys):
    def contents():
        # PHP's locks expire within seconds.
        return {at: value for at, value in pool.contents().items() if not at[1].endswith(".lock")}

    others = {at: value for at, value in contents().items() if at[1] != value}
    command = change(pool.flag, old, new)
    output(*command, "--prepare", "--apply")
    assert report(*command, "--apply")["families"]
    run(*command, "--prepare", "--apply")
    assert contents() == placed(new, keys) | others


@pytest.mark.parametrize("handler", HANDLERS)
def test_sessions_stay_and_identify_names_their_ring(start, handler):
    keys = [f"user:{number}:profile" for number in range(5000)]
    pool, old, new, ids = shared(start, handler, 3, keys)
    answer = " ".join(output("identify", pool.flag, ",".join(old), "--sample", 3000).split())
    ring = {"memcached": "libmemcached-consistent", "memcache": "php-memcache"}
    assert f"a second ring: {ring.get(handler.split()[0], 'phpredis-session')}" in answer
    assert "stale" not in answer and not any(each in answer for each in ids)
    check_only_the_cache_moves(pool, old, new, keys)
    assert php(handler, list(old), ids) == ids


@pytest.mark.parametrize(
    ("handler", "count"), [("memcached", 1), ("memcache", 1), ("redis", 1), ("memcache", 3)]
)
def test_sessions_stay_where_their_places_tell_nothing(start, handler, count):
    length = int(run_program(["php", "-r", "echo strlen(session_create_id());"], ""))
    keys = [hashlib.sha256(b"%d" % number).hexdigest()[:length] for number in range(5000)]
    pool, old, new, _ = shared(start, handler, count, keys)
    check_only_the_cache_moves(pool, old, new, keys)


def test_a_family_is_left_or_taken_on_the_users_word(pool):
    jobs, other = [f"job:{number}" for number in range(300)], Ring(pool.old.nodes, "nginx")
    carts = [f"app:cart:{number}" for number in range(300)]
    pages = [f"app:page:{number}" for number in range(300)]
    pool.fill(KEYS + jobs + pages)
    pool.fill(carts, other)
    done = report(*pool.command, "--apply", "--exclude-prefix", "job:")
    assert [(each["pattern"], each["reason"], each["keys"]) for each in done["families"]] == [
        ("job:*", "excluded", 300),
        ("app:cart:*", "another-owner", 300),
    ]
    expected = placed(pool.new, KEYS + pages) | placed(pool.old, jobs) | placed(other, carts)
    assert pool.contents() == expected
    assert report(*pool.command, "--include-prefix", "app:cart:")["to_move"] > len(
        pool.moving(jobs)
    )


def test_a_family_that_is_mostly_stale_is_not_guessed_at(pool):
    pool.fill()
    pool.fill(
        [f"user:{number}:profile" for number in range(2000, 6000)], Ring(pool.old.nodes, "nginx")
    )
    before, done = pool.contents(), run(*pool.command, "--apply")
    assert (done.returncode, b"--allow-strays" in done.stderr, pool.contents()) == (1, True, before)
    output(*pool.command, "--apply", "--allow-strays")
    assert placed(pool.new).items() <= pool.contents().items()


def twemproxy(path, names, settings):
    lines = ["pool:", "  listen: 127.0.0.1:1", *(f"  {each}" for each in settings), "  servers:"]
    return save(path, "\n".join([*lines, *(f"   - {name}:1" for name in names), ""]))


def test_a_files_database_and_password_are_used(start, tmp_path):
    servers = [start(Redis(arguments=["--requirepass", "sesame"])) for _ in range(3)]
    names = [server.name for server in servers]
    clients = {server.name: connect(server, db=3, password="sesame") for server in servers}
    settings = ["redis: true", "redis_db: 3", "redis_auth: sesame"]
    old = twemproxy(tmp_path / "old.yml", names[:2], settings)
    for name, keys in Ring.parse(old.read_text()).group(KEYS).items():
        clients[name].mset(dict.fromkeys(keys, 1))
    assert "twemproxy" in output("identify", "--redis", ",".join(names[:2]), "--file", old)

    command = ["migrate", "--redis", old, "--add", names[2]]
    assert "--db says 4" in refusal(*command, "--db", 4)
    assert "Redis, not memcached" in refusal("migrate", "--memcached", *command[2:])
    elsewhere = twemproxy(tmp_path / "new.yml", names, [settings[0], "redis_db: 5", settings[2]])
    assert "database 3 and the new one 5" in refusal("migrate", "--redis", old, elsewhere)
    assert report(*command, "--apply")["moved"] == clients[names[2]].dbsize() > 400


def test_what_a_file_asks_and_the_command_cannot_do_is_refused(start, tmp_path):
    name = start(Memcached()).name
    ini = f'session.save_handler = memcached\nsession.save_path = "{name}"\n'
    command = ["migrate", "--memcached", save(tmp_path / "php.ini", ini), "--add", "127.0.0.1:1"]
    assert "sessions" in refusal(*command)
    assert "one prefix" in refusal(*command, "--prefix", "other.")
    assert "TLS" in refusal(*change("--redis", [f"rediss://{name}"], [name]))


@pytest.mark.parametrize("face", REDIS_FACES)
def test_a_password_that_would_be_hashed_is_refused(start, face):
    names = [start(Redis()).name for _ in range(2)]
    urls = [f"redis://app:sesame@{name}" for name in names]
    client = start(face(dict.fromkeys(names, 1), "balanced"))
    with pytest.raises(Exception, match="holds a password") as raised:
        client.set_servers(urls)
    assert "sesame" not in str(raised.value)


@only(RedisPool)
def test_data_that_passwords_have_placed_is_read_and_moved(pool):
    names = pool.names[:2]
    urls = [f"redis://app:old@{name}" for name in names]
    for name in names:
        pool.clients[name].execute_command("acl setuser app on >old ~* +@all")
    old, new = Ring(urls, "balanced"), Ring(names, "balanced")
    for url, keys in old.group(KEYS).items():
        pool.store(url.split("@")[1], {key: key for key in keys})
    for servers in [urls, old]:
        with pytest.raises(ValueError, match="`username` and `password`"):
            ShardedRedis(servers, "balanced")
    assert "holds a password" in refusal(*change("--redis", names, urls, "balanced"))

    client = ShardedRedis(new, username="app", password="old")
    for ring, previous in [(old, new), (new, old)]:
        client.set_servers(ring, previous)
        assert client.mget(KEYS) == [key.encode() for key in KEYS]
        assert all(client.set(key, key) for key in KEYS[:20])

    # The command can do it even after the password has been changed.
    for name in names:
        pool.clients[name].execute_command("acl setuser app resetpass >new")
    command = [*change("--redis", urls, names, "balanced"), "--user", "app", "--apply"]
    output(*command, env=os.environ | {"REDISCLI_AUTH": "new"})
    assert pool.contents() == placed(new)
