"""Prints the share of a PHP site's keys that each Python client finds, stock and ours.

PYTHONPATH=tests/live python -m python_clients.hit_rates
"""

import contextlib

import memcache
import pymemcache

from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from php_site import PhpSite
from python_clients.adapters import EXTENSIONS, KEYS, django_cache, weights_of
from servers import Memcached

# Names decide placement, so fixed ones give the same figures on every run.
HOSTS = [f"127.4.2.{number}" for number in range(1, 6)]
STOCK_BACKEND = "django.core.cache.backends.memcached.PyMemcacheCache"
VALUES = {key: f"value of {key}" for key in KEYS}


def readers(site):
    """Each client's name, with the stock client and ours. Only python-memcached takes weights."""
    weights, names = site.weights, list(site.weights)
    ours = {"scheme": site.scheme, "values": site.extension}
    return {
        "pymemcache": (pymemcache.HashClient(names), HashClient(weights, **ours)),
        "python-memcached": (memcache.Client(weights.items()), Client(weights, **ours)),
        "Django": (django_cache(names, {}, STOCK_BACKEND), django_cache(weights, ours)),
    }


def hit_rate(client):
    hits = sum(client.get(key) in (value, value.encode()) for key, value in VALUES.items())
    (getattr(client, "close", None) or client.disconnect_all)()
    return f"{hits / len(VALUES):.1%}"


def table():
    rows = {}
    for extension in EXTENSIONS:
        with contextlib.ExitStack() as stack:
            servers = [stack.enter_context(Memcached(11211, host)) for host in HOSTS]
            site = PhpSite(extension, weights_of(servers))
            site.store(VALUES)
            for name, clients in readers(site).items():
                rows.setdefault(name, [name]).extend(map(hit_rate, clients))
    writers = ("`Memcache`", "`Memcached`")
    header = ["Reader", *(f"{php}: {kind}" for php in writers for kind in ("stock", "anyring"))]
    lines = [header, ["---"] * len(header), *rows.values()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


if __name__ == "__main__":
    print(table())
