"""A pool with cache and sessions grows and shrinks by the runbook, under PHP, Python and Node."""

import collections
import json
import random
import threading
from pathlib import Path

import pytest

from anyring import Ring
from anyring.clients.pymemcache import HashClient
from anyring.clients.sessions import PhpSessions
from cli.command import output
from fastcgi import Browser, Fpm
from interpreter import Interpreter
from servers import Memcached, Redis, program, wait_until

HERE = Path(__file__).parent
WORKERS = 8
TIMEOUT = 5
KEYS = [f"page:{number}" for number in range(1000)]
COUNTERS = [f"count:{number}" for number in range(40)]
USERS = [f"{number * 2654435761:x}user{number:020}" for number in range(1, 301)]
# Only `migrate` can move the rest, which nothing asks for until the change is over.
BUSY_KEYS, BUSY_USERS = KEYS[:600], USERS[:100]
INI = {
    "memcached.sess_lock_retries": 2000,
    "memcached.sess_lock_wait_min": 5,
    "memcached.sess_lock_wait_max": 10,
    "redis.session.locking_enabled": 1,
    "redis.session.lock_retries": 2000,
}


class Php:
    def __init__(self, browser):
        self._browser = browser

    def run(self, settings, work):
        answer = json.loads(
            self._browser({"job": json.dumps({"settings": settings, "round": work})})
        )
        assert "error" not in answer, answer["error"]
        return answer["value"]


class Node(Interpreter):
    error = AssertionError


class Python:
    settings = cache = sessions = None

    def apply(self, settings):
        scheme, previous = settings["scheme"], settings["previous"]
        ring = Ring(settings["servers"], scheme)
        self.cache = self.cache or HashClient(ring, values=settings["values"], timeout=TIMEOUT)
        self.cache.set_servers(ring, previous=previous and Ring(previous, scheme))
        options = {"previous": settings["previous_path"], "timeout": TIMEOUT}
        self.sessions = PhpSessions(settings["handler"], settings["path"], INI, **options)
        self.settings = settings

    def run(self, settings, work):
        if settings != self.settings:
            self.apply(settings)
        found = self.cache.get_many(work["reads"])
        for key, version in work["writes"].items():
            assert self.cache.set(key, {"version": version}, noreply=False)
        with self.sessions.edit(work["user"]) as session:
            if session is not None:
                session["visits"] += 1
        return {
            "versions": [found.get(key, {}).get("version") for key in work["reads"]],
            "count": self.cache.incr(work["counter"], 1),
            "visits": session and session["visits"],
        }


class Traffic:
    """A thread for each service, and a ledger of all that was acknowledged."""

    def __init__(self, services, settings):
        self.services = services
        self.settings = [settings] * len(services)
        self.rounds = [0] * len(services)
        self.versions = dict.fromkeys(KEYS, 0)
        self.counts, self.visits = collections.defaultdict(list), collections.defaultdict(list)
        self.hits, self.errors = [], []
        self._over = threading.Event()
        self._threads = [
            threading.Thread(target=self._drive, args=[n]) for n in range(len(services))
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self._over.set()
        for thread in self._threads:
            thread.join()

    def roll_out(self, settings):
        """Changes one service at a time, and waits until it has ended a round with the change."""
        for number in random.Random(str(settings)).sample(
            range(len(self.rounds)), len(self.rounds)
        ):
            self.settings[number] = settings
            goal = self.rounds[number] + 4
            wait_until(lambda n=number, g=goal: self.errors or self.rounds[n] >= g, "a round")
            assert self.errors == []

    def _drive(self, number):
        chance, own = random.Random(number), BUSY_KEYS[number :: len(self.services)]
        try:
            while not self._over.is_set():
                writes = {key: self.versions[key] + 1 for key in chance.sample(own, 2)}
                reads = chance.sample(BUSY_KEYS, 20)
                self.perform(
                    number, reads, writes, chance.choice(COUNTERS), chance.choice(BUSY_USERS)
                )
                self.rounds[number] += 1
        except Exception as error:
            self.errors.append((number, error))

    def perform(self, number, reads, writes, counter, user):
        least = [self.versions[key] for key in reads]
        work = {"reads": reads, "writes": writes, "counter": counter, "user": user}
        done = self.services[number].run(self.settings[number], work)
        self.versions.update(writes)
        for key, version, floor in zip(reads, done["versions"], least, strict=True):
            assert version is None or version >= floor, f"{key} had an old value"
            self.hits.append(version is not None)
        assert done["visits"], "a user was logged out"
        self.counts[counter].append(done["count"])
        self.visits[user].append(done["visits"])
        return done["versions"]


class Shop:
    """Four servers for the cache. They hold the sessions too, unless those are on Redis."""

    def __init__(self, handler, start):
        self.handler = handler
        self.caches = [start(Memcached()) for _ in range(4)]
        self.stores = [start(Redis()) for _ in range(4)] if handler == "redis" else self.caches
        self.scheme = {"memcache": "php-memcache", "redis": "balanced"}.get(handler, "libmemcached")

    def names(self, members):
        return [self.caches[number].name for number in members]

    def path(self, members):
        mark = "" if self.handler == "memcached" else "tcp://"
        return ",".join(mark + self.stores[number].name for number in members)

    def settings(self, members, previous=None):
        return {
            "scheme": self.scheme,
            "values": "php-memcache" if self.handler == "memcache" else "php-memcached",
            "servers": self.names(members),
            "previous": previous and self.names(previous),
            "handler": self.handler,
            "path": self.path(members),
            "previous_path": previous and self.path(previous),
            "ini": INI,
            "timeout": TIMEOUT,
        }

    def fill(self, php, members):
        """With the original extensions, as the site was before anyring."""
        source = """
            [$handler, $path, $ini, $names, $keys, $counters, $users] = $given;
            error_reporting(E_ALL & ~E_DEPRECATED);  // The original Memcache makes properties.
            $cache = match ($handler) {
                'memcache' => new \\Memcache(),
                'memcached' => new \\Memcached(),
                'redis' => new Memcached(),
            };
            if ($handler === 'memcached') $cache->setOption(Memcached::OPT_LIBKETAMA_COMPATIBLE, 1);
            foreach ($names as $name) $cache->addServer(...explode(':', $name));
            if ($handler === 'redis') $cache->setRing(new Ring($names, 'balanced'));
            foreach ($keys as $key) $cache->set($key, ['version' => 0]);
            foreach ($counters as $key) $cache->set($key, 0);
            foreach ($users as $user) {
                session_id($user);
                session_start(['save_handler' => $handler, 'save_path' => $path,
                    'use_cookies' => false]);
                $_SESSION['visits'] = 0;
                session_write_close();
            }"""
        given = [self.handler, self.path(members), INI, self.names(members), KEYS, COUNTERS, USERS]
        php.evaluate(source, given)

    def migrate(self, folder, old, new, *flags):
        for name, members in (("old", old), ("new", new)):
            (folder / f"{name}.json").write_text(Ring(self.names(members), self.scheme).to_json())
            (folder / f"{name}.ini").write_text(
                f"session.save_handler = {self.handler}\n"
                f'session.save_path = "{self.path(members)}"\n'
                + "".join(f"{entry} = {value}\n" for entry, value in INI.items())
            )
        output(
            "migrate", "--memcached", folder / "old.json", folder / "new.json", "--apply", *flags
        )
        output("migrate", folder / "old.ini", folder / "new.ini", "--apply", *flags)


@pytest.mark.parametrize("handler", ["memcached", "memcache", "redis"])
def test_a_live_site_grows_and_shrinks(php, start, tmp_path, handler):
    shop = Shop(handler, start)
    three, four, others = [0, 1, 2], [0, 1, 2, 3], [1, 2, 3]
    shop.fill(php, three)
    flags = ["-dsession.save_handler=anyring", f"-danyring.session_handler={handler}"]
    fpm = start(Fpm(php, tmp_path, HERE / "shop.php", WORKERS, flags))
    services = [Php(start(Browser(fpm))) for _ in range(WORKERS)]
    services += [Python(), start(Node(program("node"), HERE / "shop.js"))]

    with Traffic(services, shop.settings(three)) as traffic:
        for old, new in ((three, four), (four, others)):
            shop.migrate(tmp_path, old, new, "--prepare")
            traffic.roll_out(shop.settings(old, previous=new))
            traffic.roll_out(shop.settings(new, previous=old))
            shop.migrate(tmp_path, old, new)
            traffic.roll_out(shop.settings(new))
        shop.caches[0].stop()
        shop.stores[0].stop()
        traffic.roll_out(shop.settings(others))
    assert traffic.errors == []
    assert sum(traffic.hits) / len(traffic.hits) > 0.999

    for at, user in enumerate(USERS):
        keys, counter = KEYS[at :: len(USERS)], COUNTERS[at % len(COUNTERS)]
        found = traffic.perform(at % len(services), keys, {}, counter, user)
        assert found == [traffic.versions[key] for key in keys]
    for seen in (*traffic.counts.values(), *traffic.visits.values()):
        assert sorted(seen) == list(range(1, len(seen) + 1))
    print(f"{sum(traffic.rounds)} rounds, {sum(traffic.hits)} hits in {len(traffic.hits)} reads")
