"""One driver for each real program.

A driver takes a case in the vector format (see tests/vectors/README.md) and returns what belongs
in its `expect`. It raises `servers.NotLocal` if the program would have to reach an address that
is not the test's own.
"""

from functools import partial

from . import (
    caddy,
    go,
    grpc_core,
    haproxy,
    kafka_clients,
    libraries,
    memcached_proxy,
    nginx,
    php,
    php_sessions,
    redis_clients,
    redis_cluster,
    scripts,
    squid,
    twemproxy,
    varnish,
)

DRIVERS = {
    "caddy": caddy.ask,
    "carp": squid.ask,
    "cassandra": libraries.ask_cassandra,
    "dalli": scripts.ask_dalli,
    "django-redis": partial(redis_clients.ask, scheme="django-redis"),
    "gomemcache": partial(go.ask, package="gomemcache"),
    "groupcache": partial(go.ask, package="groupcache"),
    "grpc": grpc_core.ask,
    "guava": scripts.ask_guava,
    "haproxy": haproxy.ask,
    "hash_ring": libraries.ask_hashring,
    "jump": libraries.ask_jump,
    "kafka": kafka_clients.ask_kafka_python,
    "ketama": libraries.ask_libketama,
    "libmemcached": partial(php.ask_memcached, mode="ketama"),
    "libmemcached-consistent": partial(php.ask_memcached, mode="consistent"),
    "libmemcached-modula": partial(php.ask_memcached, mode="modula"),
    "librdkafka": kafka_clients.ask_librdkafka,
    "memcached-proxy": partial(memcached_proxy.ask, has_ring=False),
    "memcached-proxy-ring": partial(memcached_proxy.ask, has_ring=True),
    "memjs": scripts.ask_memjs,
    "nginx": partial(nginx.ask, method="hash $http_x_key consistent"),
    "nginx-ip-hash": partial(nginx.ask, method="ip_hash"),
    "nginx-modula": partial(nginx.ask, method="hash $http_x_key"),
    "node-hashring": scripts.ask_node_hashring,
    "php-memcache": partial(php.ask_memcache, strategy="consistent"),
    "php-memcache-standard": partial(php.ask_memcache, strategy="standard"),
    "phpredis": partial(redis_clients.ask, scheme="phpredis"),
    "phpredis-consistent": partial(redis_clients.ask, scheme="phpredis-consistent"),
    "phpredis-session": php_sessions.ask,
    "predis": partial(redis_clients.ask, scheme="predis"),
    "predis-ketama": partial(redis_clients.ask, scheme="predis-ketama"),
    "pymemcache": libraries.ask_pymemcache,
    "python-memcached": libraries.ask_python_memcached,
    "redis-cluster": redis_cluster.ask,
    "redis-rb-4": partial(redis_clients.ask, scheme="redis-rb-4"),
    "sarama": partial(go.ask, package="sarama"),
    "spymemcached": scripts.ask_spymemcached,
    "twemproxy": partial(twemproxy.ask, distribution="ketama"),
    "twemproxy-modula": partial(twemproxy.ask, distribution="modula"),
    "uhashring": libraries.ask_uhashring,
    "uhashring-ketama": partial(libraries.ask_uhashring, hash_fn="ketama"),
    "varnish": varnish.ask,
}


def ask(scheme, case):
    """The answers of the program behind `scheme`: per key a node index, None or a list of them."""
    # No setting gives `unsigned_char`: it describes the build that is first on PATH.
    options = {
        name: value for name, value in case.get("options", {}).items() if name != "unsigned_char"
    }
    return DRIVERS[scheme]({"down": [], "replicas": None, **case, "options": options})
