"""The FastAPI and Express services, against a pool that PHP filled."""

import http.client
import json
import sys
from http.cookies import SimpleCookie

import pytest

from pages import ROOT
from php_data.programs import Site, ids
from php_site import PhpSite
from servers import LOCALHOST, TIMEOUT, Server, free_port

LOG_IN = """array_map(fn ($id) => visit($id, fn () => !$_SESSION = [
    'user' => new User(1, 'admin', "Zoë $id"), 'cart' => ['apple'],
]), $data)"""


def command(framework, port):
    if framework == "express":
        return ["node", ROOT / "examples/express/app.js"]
    where = ["--app-dir", ROOT / "examples/fastapi", "--host", LOCALHOST, "--port", port]
    return [sys.executable, "-m", "uvicorn", *where, "app:app"]


def request(server, method, path, id=None):
    connection = http.client.HTTPConnection(server.host, server.port, TIMEOUT)
    try:
        # As PHP writes the cookie.
        cookie = {"Cookie": f"PHPSESSID={id.replace(',', '%2C')}"} if id else {}
        connection.request(method, path, headers=cookie)
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else response.status
    finally:
        connection.close()


@pytest.mark.parametrize("framework", ["fastapi", "express"])
def test_the_service_shares_the_sites_users_and_cache(start, monkeypatch, framework):
    site, (stranger, *names), port = Site(start, "memcached"), ids(20), free_port()
    php = site.php()
    php.run(LOG_IN, names)
    weights = {server.name: 1 for server in site.servers}
    products = [{"name": f"Product {number}", "price": number + 0.5} for number in range(20)]
    PhpSite("php-memcached", weights).store(
        {f"product:{n}": each for n, each in enumerate(products)}
    )
    monkeypatch.setenv("SERVERS", ",".join(weights))
    monkeypatch.setenv("PORT", str(port))
    service = start(Server(command(framework, port), port))

    assert [request(service, "GET", f"/products/{n}") for n in range(21)] == [*products, 404]
    for id in names:
        assert request(service, "GET", "/me", id) == {"name": f"Zoë {id}", "cart": ["apple"]}
        assert request(service, "POST", "/cart/pear", id) == ["apple", "pear"]
    assert all(session["cart"] == ["apple", "pear"] for session in php.fetch(names).values())
    for id in (None, stranger, "../x"):
        assert request(service, "GET", "/me", id) == 401
        assert request(service, "POST", "/cart/pear", id) == 401


def log_in(server, id, password):
    """The status, and the new cookie's value."""
    connection = http.client.HTTPConnection(server.host, server.port, TIMEOUT)
    try:
        headers = {"Cookie": f"PHPSESSID={id}", "Content-Type": "application/json"}
        connection.request(
            "POST", "/login", json.dumps({"name": "Zoë", "password": password}), headers
        )
        response = connection.getresponse()
        cookie = SimpleCookie(response.getheader("Set-Cookie", "")).get("PHPSESSID")
        return response.status, cookie and cookie.value
    finally:
        connection.close()


@pytest.mark.parametrize("framework", ["fastapi", "express"])
def test_php_sees_the_user_whom_the_service_logs_in_and_out(start, monkeypatch, framework):
    site, old_id, port = Site(start, "memcached"), "visitor", free_port()
    site.php().store({old_id: {"seen": 1}})
    site.ini = {"session.use_strict_mode": 1}
    php = site.php()
    monkeypatch.setenv("SERVERS", ",".join(server.name for server in site.servers))
    monkeypatch.setenv("PORT", str(port))
    monkeypatch.setenv("PASSWORD", "sesame")
    service = start(Server(command(framework, port), port))

    assert log_in(service, old_id, "guess") == (401, None)
    status, id = log_in(service, old_id, "sesame")
    assert status == 200 and php.fetch([old_id]) == {old_id: None}
    who = "visit($data, fn () => [$_SESSION['user'] instanceof User, $_SESSION['user']->name])"
    assert php.run(who, id) == [True, "Zoë"]
    assert request(service, "GET", "/me", id) == {"name": "Zoë", "cart": []}
    assert request(service, "POST", "/logout", id) is True
    assert php.fetch([id]) == {id: None} and request(service, "GET", "/me", id) == 401
