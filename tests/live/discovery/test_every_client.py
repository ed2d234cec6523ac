"""Each client follows its pool under traffic. The scheme is one in which the order counts."""

import ssl

import pytest

from discovery.mocks import App, AppError, Endpoint, host_of
from guarded_servers import PASSWORD, USERNAME, certificate, with_sasl, with_text_login, with_tls
from servers import Memcached, Redis, free_port, wait_until

# As text they would sort otherwise.
HOSTS = ["127.25.0.9", "127.25.0.10", "127.25.0.11"]
NAME, INTERVAL = "cache.test", 0.02


def pool_of(start, client):
    port = free_port(HOSTS[0])
    return [start((Redis if "redis" in client else Memcached)(port, host)) for host in HOSTS]


def names(*servers):
    return [server.name for server in servers]


def hosts(*servers):
    return [f"{host_of(server)}:{server.port}" for server in servers]


def following(endpoint, pool="address"):
    return {"endpoint": endpoint.name, "pool": pool, "interval": INTERVAL}


def settles_on(app, servers):
    app.await_servers(servers)
    app.await_traffic()
    assert (app.run("servers()"), app.run("failures")) == (servers, [])


@pytest.mark.parametrize(
    "client",
    ["pymemcache", "python-memcached", "django", "gevent", "asyncio", "memjs", "memcached"],
)
def test_elasticache_grows_shrinks_and_loses_its_endpoint(start, resolver, client):
    a, b, c = pool_of(start, client)
    endpoint = start(Endpoint([b, a]))
    app = start(App(resolver, client, following(endpoint, "host")))
    app.run("traffic()")
    settles_on(app, hosts(b, a))

    endpoint.list([b, c, a])
    settles_on(app, hosts(b, c, a))
    assert c.items()
    app.await_line(f"now lists 3 servers; added {hosts(c)[0]}")
    # Keys return to where their old values lay.
    endpoint.list([b, a])
    settles_on(app, hosts(b, a))
    c.stop()
    settles_on(app, hosts(b, a))

    with endpoint.slow():
        settles_on(app, hosts(b, a))
    endpoint.list([a], version=2)
    app.await_line("its version 2 is older than 3 .keeping the last list, of 2 servers")
    endpoint.list([], version=4)
    app.await_line("its answer is empty")
    endpoint.refusal = b"ERROR\r\n"
    app.await_line('it answered "ERROR" to `config get cluster`')
    endpoint.refusal = b"HTTP/1.1 400 Bad Request\r\n"
    app.await_line("garbage")
    endpoint.stop()
    app.await_line("from the endpoint .*(refused|ECONNREFUSED)")
    settles_on(app, hosts(b, a))

    endpoint.refusal = None
    endpoint.list([a], version=5)
    endpoint.start()
    settles_on(app, hosts(a))
    # The answer's addresses were enough, until the server that had left was found down.
    assert set(resolver.lookups()) <= {host_of(c)}


@pytest.mark.parametrize(
    "client",
    [
        *["pymemcache", "gevent", "asyncio", "memjs"],
        *["redis", "django-redis", "asyncio-redis", "ioredis", "node-redis"],
    ],
)
def test_a_name_grows_shrinks_and_stops_resolving(start, resolver, client):
    a, b, c = pool_of(start, client)
    resolver.set(NAME, c.host, a.host)
    app = start(App(resolver, client, {"name": NAME, "port": a.port, "interval": INTERVAL}))
    app.run("traffic()")
    settles_on(app, names(a, c))

    resolver.set(NAME, b.host, "::1", c.host, a.host, b.host)
    settles_on(app, names(a, b, c))
    resolver.set(NAME, a.host, c.host)
    settles_on(app, names(a, c))
    b.stop()
    settles_on(app, names(a, c))

    with resolver.slow(NAME):
        settles_on(app, names(a, c))
    resolver.set(NAME)
    app.await_line("cannot get the servers from the name cache.test")
    settles_on(app, names(a, c))
    resolver.set(NAME, c.host)
    settles_on(app, names(c))


@pytest.mark.parametrize("client", ["pymemcache", "asyncio", "memjs"])
@pytest.mark.parametrize("guard", ["tls", "text", "sasl"])
def test_tls_and_the_login_apply_to_the_endpoint(start, resolver, open_directory, client, guard):
    if guard == "tls":
        cert = certificate(open_directory, "cache")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cert, cert.with_suffix(".key"))
        server, options, guards = with_tls(cert), {"cacert": str(cert)}, {"tls": context}
    else:
        server = (with_sasl if guard == "sasl" else with_text_login)(open_directory)
        options = {"username": USERNAME, "password": PASSWORD}
        guards = {"login": (guard, USERNAME, PASSWORD)}
    endpoint = start(Endpoint([start(server)], **guards))
    app = start(App(resolver, client, following(endpoint), **options))
    app.run("set('key', 'value')")
    wait_until(lambda: endpoint.questions > 2, "more questions")
    assert (app.run("get('key')"), app.run("log")) == ("value", [])


@pytest.mark.parametrize("client", ["pymemcache", "asyncio", "memjs", "asyncio-redis", "ioredis"])
def test_calls_fail_with_the_cause_until_there_is_a_list(start, resolver, client):
    server = start(Redis() if "redis" in client else Memcached())
    app = start(App(resolver, client, {"name": NAME, "port": server.port, "interval": INTERVAL}))
    for _ in range(2):
        with pytest.raises(AppError, match=r"cannot get the servers from the name cache\.test: \S"):
            app.run("set('key', 'value')")
    resolver.set(NAME, server.host)
    if client != "pymemcache":
        app.await_servers([server.name])
    app.run("set('key', 'value')")
    assert app.run("get('key')") == "value"


@pytest.mark.parametrize("client", ["asyncio", "memjs"])
def test_the_hashed_name_must_be_chosen(start, resolver, client):
    endpoint = start(Endpoint([Memcached()]))
    with pytest.raises(AppError, match="choose with `pool` from host, address"):
        start(App(resolver, client, {"endpoint": endpoint.name})).run("get('key')")
