"""One driver for each real program.

A driver takes a case in the vector format (see tests/vectors/README.md) and returns what belongs
in its `expect`. It raises `servers.NotLocal` if the program would have to reach an address that
is not the test's own.
"""

from functools import partial

from . import haproxy, libraries, nginx, php, redis_cluster, scripts, squid, twemproxy, varnish

DRIVERS = {
    "carp": squid.ask,
    "cassandra": libraries.ask_cassandra,
    "dalli": scripts.ask_dalli,
    "guava": scripts.ask_guava,
    "haproxy": haproxy.ask,
    "hash_ring": libraries.ask_hashring,
    "jump": libraries.ask_jump,
    "ketama": libraries.ask_libketama,
    "libmemcached": partial(php.ask_memcached, mode="ketama"),
    "libmemcached-consistent": partial(php.ask_memcached, mode="consistent"),
    "libmemcached-modula": partial(php.ask_memcached, mode="modula"),
    "nginx": nginx.ask,
    "node-hashring": scripts.ask_node_hashring,
    "php-memcache": partial(php.ask_memcache, strategy="consistent"),
    "php-memcache-standard": partial(php.ask_memcache, strategy="standard"),
    "pymemcache": libraries.ask_pymemcache,
    "python-memcached": libraries.ask_python_memcached,
    "redis-cluster": redis_cluster.ask,
    "spymemcached": scripts.ask_spymemcached,
    "twemproxy": twemproxy.ask,
    "uhashring": libraries.ask_uhashring,
    "uhashring-ketama": partial(libraries.ask_uhashring, hash_fn="ketama"),
    "varnish": varnish.ask,
}


def ask(scheme, case):
    """The answers of the program behind `scheme`: per key a node index, None or a list of them."""
    return DRIVERS[scheme]({"options": {}, "down": [], "replicas": None, **case})
