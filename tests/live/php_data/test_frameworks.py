"""The recipes in examples/frameworks, and what `PhpSessions` says of each framework's layout."""

import base64
import json
import subprocess

import pytest

from anyring.clients.pymemcache import HashClient
from anyring.clients.sessions import PhpSessions
from anyring.clients.values import PhpMemcached, PhpRedis
from pages import ROOT
from php_data.programs import FACES, HERE, Blocking, Php, Site, counters, ids

KEY, USERS = "k" * 32, list(range(1, 41))


def log_in(start, call, data):
    php = start(Php())
    php.run("require $data", str(HERE / "frameworks.php"))
    return php.run(f"array_map(fn ($user) => {call}, range(1, {len(USERS)}))", data)


def ports(site):
    return [server.port for server in site.servers]


def assert_recipes_find_the_users(name, site, cookies, strangers):
    def recipe(suffix):
        text = (ROOT / f"examples/frameworks/{name}.{suffix}").read_text()
        text = text.replace("6379", str(ports(site)[0]))
        return text.replace(
            "127.0.0.1:11211,127.0.0.1:11212", ",".join(each.name for each in site.servers)
        )

    cookies, expected = [*cookies, *strangers], USERS + [None] * len(strangers)
    exec(recipe("py"), scope := {})
    assert [scope["user"](cookie) for cookie in cookies] == expected
    scope["store"].close()
    ask = f"Promise.all({json.dumps(cookies)}.map(user))"
    tell = "(users) => process.stdout.write(JSON.stringify(users), () => process.exit())"
    command = ["node", "-e", f"{recipe('js')} {ask}.then({tell})"]
    assert json.loads(subprocess.check_output(command, cwd=ROOT, timeout=60)) == expected


def assert_is_named(name, site, names):
    """No user seems logged out."""
    for face in FACES:
        service, errors = site.service(face), []
        for id in names:
            try:
                assert service.get(id)
            except (OSError, ValueError, RuntimeError) as error:
                errors.append(str(error))
        assert errors and all(name in error and "frameworks.md" in error for error in errors)
        assert not any(id in error for id in names for error in errors)


def test_laravel_on_redis(start, monkeypatch):
    site = Site(start, "redis", (1,))
    made = log_in(start, f"laravel(laravel_redis($data), '{KEY}', $user)", ports(site)[0])
    (forged, _), *_ = log_in(
        start, f"laravel(laravel_redis($data), '{KEY.upper()}', $user)", ports(site)[0]
    )
    cookies, names = zip(*made, strict=True)
    monkeypatch.setenv("APP_KEY", f"base64:{base64.b64encode(KEY.encode()).decode()}")
    assert_recipes_find_the_users("laravel", site, cookies, ["", "W10=", "é%", names[0], forged])
    site.path += "&prefix=laravel_database_laravel_cache:"
    for encoding in ("php", "php_serialize"):
        site.ini = {"session.serialize_handler": encoding}
        assert_is_named("Laravel", site, names)


def test_laravel_on_memcached(start):
    site = Site(start, "memcached", ini={"memcached.sess_prefix": "laravel_cache:"})
    names = [
        id
        for _, id in log_in(
            start, f"laravel(laravel_memcached($data), '{KEY}', $user)", ports(site)
        )
    ]
    servers = [server.name for server in site.servers]
    store = HashClient(servers, scheme="libmemcached-modula", values=PhpMemcached(text=False))
    found = [PhpRedis("php").deserialize(id, store.get(f"laravel_cache:{id}")) for id in names]
    store.close()
    assert [each["login_web_59ba36addc2b2f9401580f014c7f58ea4e30989d"] for each in found] == USERS
    assert_is_named("Laravel", site, names)


def test_symfony_on_memcached(start):
    site = Site(start, "memcached")
    names = log_in(start, "symfony(symfony_memcached($data, 'sf2s'), $user)", ports(site))
    assert_recipes_find_the_users("symfony", site, names, ["", "a b\r\n", "a" * 26])
    with pytest.raises(ValueError, match="Symfony"):
        PhpSessions("memcached", site.path, {"memcached.sess_prefix": "sf2s"})
    names = log_in(start, "symfony(symfony_memcached($data, 'shop'), $user)", ports(site))
    site.ini = {"memcached.sess_prefix": "shop"}
    assert_is_named("Symfony", site, names)


def test_a_prefix_alone_is_not_taken_for_a_framework(start):
    site, names = Site(start, "memcached", ini={"memcached.sess_prefix": "shop"}), ids(40)
    site.php().store(counters(names[20:]))
    service = site.service(Blocking)
    assert [bool(service.get(id)) for id in names] == [False] * 20 + [True] * 20


def test_symfony_on_redis_needs_only_its_prefix(start):
    site = Site(start, "redis", (1,))
    names = log_in(start, "symfony(symfony_redis($data), $user)", ports(site)[0])
    site.path += "&prefix=sf_s"
    service = site.service(Blocking)
    assert [service.get(id)["_sf2_attributes"]["user_id"] for id in names] == USERS


def test_magento(start):
    site = Site(start, "redis", (1,))
    names = log_in(start, "magento($data, $user)", ports(site)[0])
    assert_recipes_find_the_users("magento", site, names, ["", "a" * 26])
    site.path += "&database=2&prefix=sess_"
    assert_is_named("Magento", site, names)
