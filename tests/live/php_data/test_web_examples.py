"""The FastAPI and Express services, against a pool that PHP filled."""

import http.client
import json
import sys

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
