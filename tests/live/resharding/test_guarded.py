"""The command on servers that ask for TLS or a login."""

import os
import socket
import ssl

import pymemcache
import pytest
import redis

import guarded_servers
from anyring import Ring
from cli.command import output, refusal, report, run, save
from guarded_servers import PASSWORD, USERNAME
from resharding.changes import KEYS, change
from servers import LOCALHOST, Redis, free_port

SECRET = os.environ | {"ANYRING_PASSWORD": PASSWORD}
WRONG = os.environ | {"ANYRING_PASSWORD": "not-sesame"}


def certificate(directory, name):
    return guarded_servers.certificate(directory, name, "basicConstraints=CA:FALSE")


def redis_with_tls(start, cert, *more):
    """Its name over TLS, and a client on its plain port."""
    port, files = free_port(), ["--tls-cert-file", cert, "--tls-key-file", cert.with_suffix(".key")]
    server = start(Redis(arguments=["--tls-port", port, *files, *more]))
    return f"{LOCALHOST}:{port}", redis.Redis(server.host, server.port)


def check_move(flag, clients, *arguments, **settings):
    """Fills two servers of three, has the command find their ring, and adds the third."""
    names = list(clients)
    old, new = Ring(names[:2], "ketama"), Ring(names, "ketama")
    for key in KEYS:
        clients[old.get(key)].set(key, key)
    found = report("identify", flag, ",".join(old), *arguments, **settings)
    assert found[0]["agreement"] == 1
    done = report(*change(flag, old, new), "--apply", *arguments, **settings)
    assert done["moved"] == len(old.moves(new, KEYS)) > 0
    assert [clients[new.get(key)].get(key) for key in KEYS] == [key.encode() for key in KEYS]


def test_memcached_over_tls(start, open_directory):
    cert = certificate(open_directory, "server")
    names = [start(guarded_servers.with_tls(cert)).name for _ in range(3)]
    options = {"tls_context": ssl.create_default_context(cafile=cert), "default_noreply": False}
    clients = {name: pymemcache.Client(name, no_delay=True, **options) for name in names}
    check_move("--memcached", clients, "--tls", "--cacert", cert)
    stranger = certificate(open_directory, "stranger")
    assert "certificate" in refusal("identify", "--memcached", names[0], "--cacert", stranger)
    assert "--tls" in refusal("identify", "--memcached", names[0])


def test_a_self_signed_authority_is_trusted_only_as_itself(start, open_directory):
    cert, stranger = (guarded_servers.certificate(open_directory, n) for n in ("own", "other"))
    servers = [start(guarded_servers.with_tls(cert)) for _ in range(3)]
    options = {"tls_context": ssl.create_default_context(cafile=cert), "default_noreply": False}
    clients = {
        each.name: pymemcache.Client(each.name, no_delay=True, **options) for each in servers
    }
    check_move("--memcached", clients, "--cacert", cert)
    name, alias = servers[0].name, f"localhost:{servers[0].port}"
    assert "UnknownIssuer" in refusal("identify", "--memcached", name, "--cacert", stranger)
    assert "not valid for name" in refusal("identify", "--memcached", alias, "--cacert", cert)


def test_redis_that_wants_a_certificate_and_a_user(start, open_directory):
    cert, own = certificate(open_directory, "server"), certificate(open_directory, "client")
    clients = dict(redis_with_tls(start, cert, "--tls-ca-cert-file", own) for _ in range(3))
    for client in clients.values():
        client.execute_command(f"acl setuser {USERNAME} on >{PASSWORD} ~* +@all")
    anonymous = ["--tls", "--cacert", cert, "--user", USERNAME]
    arguments = [*anonymous, "--cert", own, "--key", own.with_suffix(".key")]
    check_move("--redis", clients, *arguments, env=SECRET | {"REDISCLI_AUTH": "other"})
    sample = ["identify", "--redis", next(iter(clients))]
    assert "cannot sample" in refusal(*sample, *anonymous, env=SECRET)
    message = refusal(*sample, *arguments, env=WRONG)
    assert "did not accept" in message and "sesame" not in message


def test_names_and_files_ask_for_tls_server_by_server(start, open_directory):
    cert, plain = certificate(open_directory, "server"), start(Redis())
    name, guarded = redis_with_tls(start, cert, "--tls-auth-clients", "no")
    source = redis.Redis(plain.host, plain.port)
    source.mset(dict.fromkeys(KEYS, 1))
    output(*change("--redis", [plain.name], [f"rediss://{name}"]), "--apply", "--cacert", cert)
    assert (source.dbsize(), guarded.dbsize()) == (0, len(KEYS))

    key = "PHPREDIS_SESSION:" + "a" * 26
    source.set(key, "user|i:7;", ex=1000)
    paths = {"old": f"tcp://{plain.name}", "new": f"tls://{name}?stream[cafile]={cert}"}
    form = 'session.save_handler = redis\nsession.save_path = "{}"\n'
    files = [save(open_directory / label, form.format(path)) for label, path in paths.items()]
    assert report("migrate", *files, "--apply")["moved"] == 1
    assert (source.get(key), guarded.get(key), guarded.ttl(key) > 900) == (None, b"user|i:7;", True)


@pytest.mark.parametrize("how", ["--tls", "--cacert", "rediss://"])
def test_asking_for_tls_never_gives_clear_text(how, open_directory):
    with socket.create_server((LOCALHOST, 0)) as listener:
        name, cert = (
            f"{LOCALHOST}:{listener.getsockname()[1]}",
            certificate(open_directory, "server"),
        )
        asking = {"--tls": [name, how], "--cacert": [name, how, cert], "rediss://": [how + name]}
        env = SECRET | {"SSL_CERT_FILE": str(cert)}
        assert run("identify", "--redis", *asking[how], "--timeout", 1, env=env).returncode == 2
        listener.settimeout(10)
        with listener.accept()[0] as connection:
            sent = connection.recv(1 << 16)
    assert sent.startswith(b"\x16\x03") and PASSWORD.encode() not in sent


def test_memcacheds_text_login(start, open_directory):
    names = [start(guarded_servers.with_text_login(open_directory)).name for _ in range(3)]
    clients = {name: pymemcache.Client(name, default_noreply=False) for name in names}
    assert all(client.set("auth", f"{USERNAME} {PASSWORD}") for client in clients.values())
    check_move("--memcached", clients, "--user", USERNAME, env=SECRET)
    sample = ["identify", "--memcached", names[0]]
    assert "needs a login" in refusal(*sample)
    assert "needs both" in refusal(*sample, "--user", USERNAME)
    message = refusal(*sample, "--user", USERNAME, env=WRONG)
    assert "did not accept" in message and "sesame" not in message


def test_sasl_is_named_as_the_cause(start, open_directory):
    name = start(guarded_servers.with_sasl(open_directory)).name
    for command in [["identify", "--memcached", name], change("--memcached", [name], [name])]:
        assert "SASL" in refusal(*command, "--user", USERNAME, env=SECRET)
