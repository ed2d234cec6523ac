"""`anyring migrate` between two files of PHP's settings, judged by PHP's own handlers."""

import json

import pytest

from cli.command import output, refusal, report, run, save
from php_data.programs import Php, counters, ids
from resharding.changes import KEYS, MemcachedPool, RedisPool, placed

IDS = ids(300)
SITES = {
    "memcached": {},
    "memcached with replicas": {"memcached.sess_number_of_replicas": 1},
    "memcache": {},
    "memcache with igbinary": {"session.serialize_handler": "igbinary"},
    "redis": {},
}
each_site = pytest.mark.parametrize("name", SITES)
each_handler = pytest.mark.parametrize("name", ["memcached", "memcache", "redis"])


class Site:
    """Four servers, and the settings of a site that uses some of them."""

    def __init__(self, start, folder, name):
        self.start, self.folder, self.handler, self.ini = (
            start,
            folder,
            name.split()[0],
            SITES[name],
        )
        kind = RedisPool if self.handler == "redis" else MemcachedPool
        self.pool = kind([start(kind.server()) for _ in range(6)])
        self.old, self.new = self.pool.names[:3], self.pool.names[:4]

    def settings(self, names):
        form = "{}" if self.handler == "memcached" else "tcp://{}"
        path = ",".join(map(form.format, names))
        return {"session.save_handler": self.handler, "session.save_path": path, **self.ini}

    def php(self, names):
        return self.start(Php(self.settings(names)))

    def file(self, label, settings):
        text = "".join(f'{name} = "{value}"\n' for name, value in settings.items())
        return save(self.folder / label, text)

    def command(self, old=None, new=None):
        old, new = self.settings(old or self.old), self.settings(new or self.new)
        return ["migrate", self.file("old.ini", old), self.file("new.ini", new)]

    def keys(self):
        """Each key with its server. PHP leaves the locks of `memcache` behind."""
        found = set()
        for server in self.pool.servers.values():
            redis = self.pool.clients[server.name] if self.handler == "redis" else None
            keys = map(bytes.decode, redis.keys() if redis else server.items())
            found |= {(server.name, key) for key in keys if "lock" not in key}
        return found


@pytest.fixture
def site(start, tmp_path, name):
    return Site(start, tmp_path, name)


@each_site
def test_every_copy_moves_and_the_cache_stays(site):
    site.pool.fill(KEYS)
    cache = site.keys()
    site.php(site.old).store(counters(IDS, 7))
    for old, new in [(site.old, site.new), (site.new, site.new[1:])]:
        command, before = site.command(old, new), site.keys()
        count = report(*command)["to_move"]
        assert report(*command, "--prepare", "--apply")["cleared"] == 0
        assert (site.keys(), count > 30) == (before, True)
        done = output(*command, "--apply")
        assert done.startswith(f"Moved {count} sessions.")
        assert report(*command)["to_move"] == 0

        moved, php = site.keys(), site.php(new)
        assert (len(moved), cache <= moved) == (len(before), True)
        assert php.fetch(IDS) == counters(IDS, 7)
        # PHP itself now writes every copy, and makes none that was missing.
        php.store(counters(IDS, 8))
        php.store(counters(IDS, 7))
        assert site.keys() == moved
    assert cache == set(placed(site.pool.old))


@each_handler
@pytest.mark.parametrize("cure", [["--prepare"], ["--keep", "old"]], ids=["prepare", "keep"])
def test_leftovers_are_a_conflict_until_they_are_cleared(site, cure):
    site.php(site.new).store(counters(IDS, 1))
    site.php(site.old).store(counters(IDS, 2))
    command = site.command()
    assert report(*command, "--prepare")["leftovers"] > 30
    for mode in [[]] if "--prepare" in cure else [[], ["--apply"]]:
        done = run(*command, *mode, "--json")
        assert (done.returncode, json.loads(done.stdout)["conflicts"] > 10) == (1, True), done
        assert not any(id.encode() in done.stdout + done.stderr for id in IDS)
    output(*command, "--apply", *cure)
    output(*command, "--apply")
    assert site.php(site.new).fetch(IDS) == counters(IDS, 2)


@each_handler
def test_a_late_preparation_deletes_no_session(site):
    site.php(site.old).store(counters(IDS))
    output(*site.command(), "--apply")
    moved, prepare = site.keys(), [*site.command(), "--prepare", "--apply"]
    done = run(*prepare)
    assert (done.returncode, b"--not-begun" in done.stderr, site.keys()) == (1, True, moved)
    assert report(*prepare, "--not-begun")["cleared"] > 30
    assert site.keys() < moved


@pytest.mark.parametrize("name", ["memcache"])
def test_a_caches_marks_and_locks_are_no_sessions(site):
    """They are empty and long, as a session with no prefix may be."""
    ours = {f"anyring-lock:{kind}{n:032x}" for kind in ("", "begun:") for n in range(50)}
    holders = [site.pool.servers[name] for name in (site.old[0], site.new[-1])]
    for server in holders:
        with server.connect() as connection, connection.makefile("rb") as replies:
            for key in ours:
                connection.sendall(f"set {key} 0 0 0\r\n\r\n".encode())
                assert replies.readline() == b"STORED\r\n"
    done = report(*site.command(), "--prepare", "--apply")
    assert (done["leftovers"], done["kept"], done["to_move"]) == (0, 0, 0)
    assert report(*site.command(), "--apply")["moved"] == 0
    for server in holders:
        assert set(map(bytes.decode, server.items())) == ours


@each_handler
def test_one_server_under_two_names_loses_nothing(site):
    old, new = site.old[:1], [site.old[0].replace("127.0.0.1", "localhost")]
    site.php(old).store(counters(IDS))
    output(*site.command(old, new), "--prepare", "--not-begun", "--apply")
    output(*site.command(old, new), "--apply")
    assert site.php(old).fetch(IDS) == counters(IDS)


@pytest.mark.parametrize("name", ["memcached"])
def test_anyrings_own_handler_is_read_and_other_changes_are_refused(site):
    site.php(site.old).store(counters(IDS))
    _, old, _ = site.command()

    def command(more):
        return ["migrate", old, site.file("other.ini", site.settings(site.new) | more), "--apply"]

    assert "sess_prefix alike" in refusal(*command({"memcached.sess_prefix": "other."}))
    assert "needs --memcached" in refusal(*command({}), "--redis")
    assert "two files" in refusal(*command({}), "--remove", site.new[0])
    output(*command({"session.save_handler": "anyring", "anyring.session_handler": "memcached"}))
    assert site.php(site.new).fetch(IDS) == counters(IDS)
