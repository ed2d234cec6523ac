"""`PhpSessions` over TLS, behind a login, and short of descriptors."""

import contextlib
import os
import resource
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from anyring.clients.sessions import SessionError
from php_data.programs import FACES, Asyncio, Blocking, Node, Relay, Site, counters, ids
from servers import LOCALHOST, Memcached, program

each_face = pytest.mark.parametrize("face", FACES)
(ID,) = ids(1)


@pytest.fixture
def folder():
    """One that memcached can read, even when it runs as nobody."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def trusting(face, certificate):
    if face is Node:
        return {"ca": certificate.read_text()} if certificate else {}
    return ssl.create_default_context(cafile=certificate)


@each_face
def test_memcached_over_tls(start, folder, face):
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = f"req -x509 -nodes -newkey ed25519 -subj /CN=a -addext subjectAltName=IP:{LOCALHOST}"
    command = [program("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    key.chmod(0o644)
    path = start(Memcached(arguments=["-Z", "-o", f"ssl_chain_cert={certificate},ssl_key={key}"]))
    service = start(face("memcached", path.name, {}, 10, tls=trusting(face, certificate)))
    assert service.increment(service.create({"count": 0})) == 1
    with pytest.raises(SessionError, match=f"{path.name}.*certificate"):
        start(face("memcached", path.name, {}, 10, tls=trusting(face, None))).get(ID)


@each_face
@pytest.mark.parametrize("handler", ["memcached", "memcache", "redis"])
def test_asking_for_tls_never_gives_clear_text(start, handler, face):
    site, heard = Site(start, handler, (1,)), []
    site.path = start(Relay(site.servers[0], heard.append)).name
    services = [site.service(face, tls=trusting(face, None))]
    if handler != "memcached":
        site.path = f"tls://{site.path}"
        services.append(site.service(face))
    for service in services:
        with pytest.raises(SessionError):
            service.get(ID)
    assert heard and not any(ID.encode() in request for request in heard)


@each_face
def test_memcacheds_text_login(start, folder, face):
    (folder / "users").write_text("ann:sesame\n")
    path = start(Memcached(arguments=["-Y", folder / "users"])).name
    in_ini = {"memcached.sess_sasl_username": "ann", "memcached.sess_sasl_password": "sesame"}
    for ini, login in [({}, {"username": "ann", "password": "sesame"}), (in_ini, {})]:
        service = start(face("memcached", path, ini, 10, **login))
        assert service.increment(service.create({"count": 0})) == 1
    with pytest.raises(SessionError, match="did not accept") as error:
        start(face("memcached", path, {}, 10, username="ann", password="guess")).get(ID)
    assert "guess" not in str(error.value)


def test_the_binary_protocol_that_sasl_needs(start):
    site = Site(start, "memcached", ())
    first, second = (start(Memcached(arguments=["-B", "binary"])).name for _ in range(2))
    site.path = first
    site.php().store(counters([ID]))
    site.path = second
    site.ini = {"memcached.sess_sasl_username": "ann", "memcached.sess_sasl_password": "sesame"}
    service = site.service(Blocking, previous=first)
    assert service.get(ID) and service.increment(ID) == 1
    site.ini = {}
    assert site.php().fetch([ID]) == counters([ID], 1)


@pytest.mark.parametrize("face", [Blocking, Asyncio])
def test_our_own_shortage_marks_no_server_down(start, face):
    site = Site(start, "memcached", (1,))
    site.php().store(counters([ID]))
    service, limits = site.service(face), resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        with pytest.raises(SessionError, match="Too many open files"):
            service.get(ID)
    assert service.get(ID) and service.changes() == []


@each_face
def test_an_error_names_the_dead_server_and_the_cause(start, face):
    site, names = Site(start, "memcached"), ids(30)
    service, dead = site.service(face), site.servers[1]
    dead.stop()
    with pytest.raises(SessionError, match=f"(?i){dead.name} is down.*refused"):
        list(map(service.get, names))
