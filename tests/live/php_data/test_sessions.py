"""`PhpSessions` beside PHP's own handlers: places, copies, ids, paths and locks."""

import contextlib
import os
import ssl
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from anyring.clients.sessions import SessionError, SessionLockedError
from anyring.clients.values import UnreadableValueError
from php_data.programs import (
    FACES,
    HANDLERS,
    PATIENT,
    Asyncio,
    Blocking,
    Node,
    Site,
    ask,
    counters,
    ids,
)
from servers import Redis, free_port, program, wait_until

each_face = pytest.mark.parametrize("face", FACES)
each_handler = pytest.mark.parametrize("handler", HANDLERS)
(ID,) = ids(1)


def locking_site(start, handler):
    # In a pool, phpredis 5.3 sends its unlock to the wrong server.
    return Site(start, handler, (1,) if handler == "redis" else (1, 1, 1), PATIENT)


@pytest.mark.parametrize(
    ("handler", "ini"),
    [
        ("memcached", {}),
        ("memcached", {"memcached.sess_consistent_hash_type": "ketama_weighted"}),
        ("memcached", {"memcached.sess_consistent_hash": "Off", "memcached.sess_prefix": "app."}),
        ("memcached", {"memcached.sess_number_of_replicas": 2}),
        (
            "memcached",
            {"memcached.sess_number_of_replicas": 1, "memcached.sess_binary_protocol": 0},
        ),
        ("memcache", {}),
        ("memcache", {"memcache.hash_strategy": "standard", "memcache.session_redundancy": 3}),
        ("memcache", {"memcache.hash_function": "fnv", "memcache.session_prefix_static_key": "a:"}),
        ("redis", {}),
    ],
)
def test_every_copy_is_where_php_keeps_it(start, handler, ini):
    site, names = Site(start, handler, (1, 3, 2, 1), ini), ids(100)
    php, service = site.php(), site.service(Blocking)

    def stored():
        if handler == "redis":
            return site.keys()
        items = (server.items().items() for server in site.servers)
        return [{key: data for key, data in each if b".lock" not in key} for each in items]

    php.store(counters(names, 1))
    as_php_has_it = stored()
    php.store(counters(names))
    assert {id: service.get(id) for id in names} == counters(names)
    assert all(service.increment(id) == 1 for id in names)
    assert php.fetch(names) == counters(names, 1)
    assert stored() == as_php_has_it
    assert all(map(service.destroy, names))
    assert not any(stored())


@each_face
@each_handler
def test_an_unknown_id_gives_nothing_and_makes_nothing(start, handler, face):
    site = Site(start, handler)
    service = site.service(face)
    assert (service.get(ID), service.increment(ID), service.destroy(ID)) == (None, None, False)
    assert not any(site.keys())
    site.php().store({ID: {}})
    assert service.get(ID) == {}


@each_face
def test_a_malformed_id_reaches_no_server(start, face):
    for handler in HANDLERS:
        service = start(face(handler, f"127.0.0.1:{free_port()}", {}, 10))
        own = {
            "memcached": [f"lock.{ID}", f"lock%2E{ID}", "a\0b", "a" * 232],
            "memcache": [f"{ID}.lock", "a" * 246],
            "redis": [f"{ID}_LOCK"],
        }
        for id in (None, "", "a b", "a\r\nflush_all", "a%0D%0Aflush_all", "<b>", *own[handler]):
            assert (service.get(id), service.increment(id), service.destroy(id)) == (
                None,
                None,
                False,
            )
        assert [health["failures"] for health in service.health().values()] == [0]
        with pytest.raises(SessionError, match=r"(?i)refused|Connect call failed") as error:
            service.get(ID)
        assert ID not in str(error.value)


@each_face
@each_handler
def test_a_sites_own_ids(start, handler, face):
    site = Site(start, handler)
    php, service = site.php(), site.service(face)
    names = [
        f"user_123_{ID}",
        "é日本",
        "a" * 231,
        *(f"{c}a{c}2C" for c in "!#$%&()*+./:;=?@[^`{|~\1\x7f"),
    ]
    names += {"memcached": [], "memcache": ["b" * 245, "c\0d"], "redis": ["b" * 4000, "c\0d"]}[
        handler
    ]
    php.store(counters(names))
    for id in names:
        assert (service.increment(id), service.increment(quote(id, safe=""))) == (1, 2), id
    assert php.fetch(names) == counters(names, 2)
    assert all(map(service.destroy, names))
    assert php.fetch(names) == dict.fromkeys(names)


@pytest.mark.parametrize(
    ("handler", "forms"),
    [
        ("memcached", ["{}?persistent=1&weight=5", "{}/", "{}:heavy", "{} 3", "{}:4x"]),
        ("memcache", ["tcp://{}/0", "udp://{}?weight=2x", "tcp://me:pw@{}#a", "//{}", "{}/0"]),
        (
            "redis",
            [
                "tcp://{}/2",
                "tcp://{}/0?weight=2.5&database=1x",
                "tcp://me:pw@{}#a",
                "tcp://{}?database=-3",
            ],
        ),
    ],
)
def test_paths_are_read_as_php_reads_them(start, handler, forms):
    ini = {"memcached.sess_consistent_hash_type": "ketama_weighted"}
    site, names = Site(start, handler, [1] * len(forms), ini), ids(100)
    site.path = ",".join(map(str.format, forms, (server.name for server in site.servers)))
    site.php().store(counters(names))
    service = site.service(Blocking)
    assert {id: service.get(id) for id in names} == counters(names)


@each_face
def test_a_redis_user_who_may_run_no_script_leaves_no_lock(start, face):
    site = Site(start, "redis", (1,))
    assert ask(site.servers[0], "ACL SETUSER app on >pw ~* +@all -@scripting") == "+OK"
    site.path += "&auth[user]=app&auth[pass]=pw"
    php, service = site.php(), site.service(face)
    php.store(counters([ID]))
    with pytest.raises(SessionError, match=r"(?i)eval"):
        service.increment(ID)
    assert site.keys() == [{f"PHPREDIS_SESSION:{ID}"}] and php.fetch([ID]) == counters([ID])
    assert service.destroy(ID) and site.keys() == [set()]


@each_handler
def test_php_python_and_node_lose_no_update(start, handler):
    site = locking_site(start, handler)
    phps = [site.php(), site.php()]
    phps[0].store(counters([ID]))
    blocking, awaiting, node = (site.service(face) for face in FACES)
    loop = "async () => { for (let n = 0; n < 150; n++) await increment(data) }"
    works = [
        *(lambda php=php: php.run("increment($data, 150)", ID) for php in phps),
        *(
            lambda service=service: [service.increment(ID) for _ in range(100)]
            for service in (blocking, blocking)
        ),
        lambda: [awaiting.increment(ID) for _ in range(200)],
        lambda: node.run(f"Promise.all([1, 2].map({loop}))", ID),
    ]
    with ThreadPoolExecutor(len(works)) as threads:
        list(threads.map(lambda work: work(), works))
    assert phps[0].fetch([ID]) == counters([ID], 1000)


@each_face
@each_handler
def test_phps_lock_keeps_an_edit_out_but_not_a_read(start, handler, face):
    site = locking_site(start, handler)
    php = site.php()
    php.store(counters([ID]))
    site.ini = PATIENT | {
        "memcached.sess_lock_retries": 5,
        "redis.session.lock_retries": 2,
        "memcache.lock_timeout": 1,
    }
    service = site.service(face)
    php.run("session_start() && ++$_SESSION['count']")
    assert service.get(ID)["count"] == 0
    if handler != "memcache" or face is Blocking:
        with pytest.raises(SessionLockedError, match="holds the session's lock"):
            service.increment(ID)
    php.run("session_write_close()")
    assert service.increment(ID) == 2


@each_handler
def test_a_block_that_raises_saves_nothing_and_unlocks(start, handler):
    site = Site(start, handler, ini={"memcached.sess_lock_retries": 0})
    site.php().store(counters([ID]))
    sessions, node = site.service(Blocking).sessions, site.service(Node)
    for value, error in [(1, KeyError), ({1}, TypeError)]:
        with pytest.raises(error), sessions.edit(ID) as session:
            session["count"] = value
            if error is KeyError:
                raise KeyError
    for change in ("s.count = 1; throw new Error()", "s.count = new Date()"):
        with pytest.raises(RuntimeError):
            node.run(f"sessions.edit(data, (s) => {{ {change} }})", ID)
    assert node.increment(ID) == 1


def test_an_edit_that_outlasts_its_lock_is_not_saved(start):
    site = Site(start, "redis", ini={"redis.session.lock_expire": 1})
    site.php().store(counters([ID]))
    service = site.service(Blocking)
    with pytest.raises(SessionLockedError, match="not saved"), service.sessions.edit(ID) as session:
        session["count"] = 1
        time.sleep(1.1)
    assert service.get(ID)["count"] == 0


@pytest.mark.parametrize(
    ("handler", "ini", "logout"),
    [
        ("redis", {}, "$_SESSION = []"),
        ("redis", {}, "session_destroy()"),
        ("memcached", {"memcached.sess_locking": 0}, "session_destroy()"),
    ],
)
def test_where_php_takes_no_lock_an_edit_undoes_no_logout(start, handler, ini, logout):
    site = Site(start, handler, ini=ini)
    php, service = site.php(), site.service(Blocking)
    php.store(counters([ID]))
    with pytest.raises(SessionError, match="not saved"), service.sessions.edit(ID):
        php.run(f"visit($data, fn () => {logout})", ID)
    assert not service.get(ID)


def test_the_wrong_encoding_is_named_and_left_alone(start):
    site = Site(start, "memcached", ini={"session.serialize_handler": "igbinary"})
    php = site.php()
    php.store(counters([ID]))
    site.ini = {}
    for face in FACES:
        with pytest.raises(
            (UnreadableValueError, RuntimeError), match=r"session\.serialize_handler"
        ):
            site.service(face).increment(ID)
    assert php.fetch([ID]) == counters([ID])


@each_face
def test_redis_with_a_password_a_database_and_a_prefix(start, face):
    site = Site(start, "redis", ())
    server = start(Redis(arguments=["--requirepass", "open&sesame"]))
    site.path = f"tcp://{server.name}?auth=open%26sesame&database=3&prefix=app:"
    php = site.php()
    php.store(counters([ID]))
    assert site.service(face).increment(ID) == 1
    assert php.fetch([ID]) == counters([ID], 1)
    site.path = f"tcp://{server.name}?auth=guess"
    with pytest.raises(SessionError, match="did not accept the user and password") as error:
        site.service(face).get(ID)
    assert "guess" not in str(error.value)


@contextlib.contextmanager
def listening(handler, path):
    """A server on a Unix socket alone."""
    name, *arguments = (
        ["redis-server", "--port", "0", "--save", "", "--unixsocket", path]
        if handler == "redis"
        else ["memcached", "-u", "nobody", "-t", "1", "-s", path]
    )
    with subprocess.Popen([program(name), *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: os.path.exists(path), path)
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("handler", "form"), [("memcached", "{}"), ("memcache", "unix://{}:0"), ("redis", "unix://{}")]
)
def test_unix_sockets(start, handler, form):
    site, names = Site(start, handler, ()), ids(30)
    folder = start(tempfile.TemporaryDirectory())
    # memcached runs as nobody.
    os.chmod(folder, 0o777)
    paths = [f"{folder}/{number}.sock" for number in range(3)]
    for path in paths:
        start(listening(handler, path))
    site.path = ",".join(map(form.format, paths))
    php = site.php()
    php.store(counters(names))
    for face in FACES:
        assert all(map(site.service(face).increment, names))
    assert php.fetch(names) == counters(names, len(FACES))


def test_redis_over_tls(start, tmp_path, monkeypatch):
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = (
        "openssl req -x509 -nodes -newkey ed25519 -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server = start(Redis(arguments=["--tls-port", port, *files]))
    assert ask(server, f"SET PHPREDIS_SESSION:{ID} count|i:0;") == "+OK"
    path = f"tls://127.0.0.1:{port}"
    for face in FACES:
        with pytest.raises(SessionError, match="certificate"):
            start(face("redis", path, {}, 10)).get(ID)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    trusting = {"tls": ssl.create_default_context(cafile=certificate)}
    services = [start(face("redis", path, {}, 10, **trusting)) for face in (Blocking, Asyncio)]
    services.append(start(Node("redis", path, {}, 10)))
    assert [service.increment(ID) for service in services * 2] == [1, 2, 3, 4, 5, 6]
