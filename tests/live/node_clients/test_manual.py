"""The recipes and hit rates of docs/clients-node.md."""

import subprocess

import pytest

from node_clients.node_app import EXTENSIONS, LIBRARIES, NodeApp, profiles, weighted
from pages import ROOT, blocks
from php_site import PhpSite
from servers import TIMEOUT, Memcached, program

PAGE = "docs/clients-node.md"
NETWORK = "127.4.2."


@pytest.fixture
def pool(start):
    """Fixed addresses, since the stock clients' hit rates depend on them."""
    return [start(Memcached(11211, f"{NETWORK}{number}")) for number in range(1, 6)]


def recipe(module):
    (source,) = (block for block in blocks(PAGE, "js") if f"'anyring/{module}'" in block)
    return source.replace("10.0.0.", NETWORK)


def run(source):
    kind = "module" if source.startswith("import") else "commonjs"
    command = [program("node"), f"--input-type={kind}", "--eval", source]
    return subprocess.check_output(command, cwd=ROOT, text=True, timeout=TIMEOUT)


def recipe_weights(pool):
    return {pool[0].name: 1, pool[1].name: 1, pool[2].name: 2}


def test_the_memjs_recipe(pool):
    site = PhpSite("php-memcache", recipe_weights(pool))
    site.store({"user:1": {"name": "Zoë", "visits": 1}})
    run(recipe("memjs"))
    assert site.fetch(["user:1"]) == {"user:1": {"name": "Zoë", "visits": 2}}


def test_the_memcached_recipe(pool):
    site = PhpSite("php-memcached", recipe_weights(pool), options={"OPT_PREFIX_KEY": "shop:"})
    site.store({"motto": "Always open"})
    assert run(recipe("memcached")) == "Always open\n"


def test_the_hashring_recipe():
    source = recipe("hashring")
    assert run(source) == run(source.replace("anyring/hashring", "hashring"))


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_hit_rates(pool, start, extension):
    site = PhpSite(extension, weighted(pool))
    values = profiles(5000, "php")
    site.store(values)

    def hit_rate(library, scheme):
        found = start(NodeApp(library, site.weights, scheme)).fetch(values)
        return f"{len(found.items() & values.items()) / len(values):.1%}"

    page = (ROOT / PAGE).read_text(encoding="utf-8")
    for library in LIBRARIES:
        stock, attached = hit_rate(library, None), hit_rate(library, site.scheme)
        assert f"| `{extension}` | `{library}` | {stock} | {attached} |" in page
