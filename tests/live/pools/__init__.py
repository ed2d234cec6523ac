"""Seeded random cases in the vector format, within what each real program accepts."""

import ipaddress
import itertools
import tempfile

from . import routers, services, sharded_redis
from .draw import KEYS, case, unweighted


def php_memcache(draw):
    action = draw.in_turn("find", "copies", "find", "session")
    options = draw.options(hash=["crc32", "fnv"], prefix=["app:", "my app:", "é/"])
    if action == "find":
        options |= draw.options(allow_failover=[True, False], max_failover_attempts=[1, 2, 5, 40])
        forms = ["Cache{}.test", "[::{}]:11212", "unix:///run/mc{}.sock", "tcp://mc{}.test:11211"]
        nodes = draw.repeat(draw.nodes(draw.mixed_names(draw.size(), *forms)))
        return case(nodes, ["", *draw.keys(longest=300, extra=" \t\n")], options, draw.down(nodes))
    nodes = draw.nodes(draw.addresses(draw.randint(2, 8)))
    if action == "session":
        options["session"] = True
        keys = [draw.randbytes(draw.randint(11, 32)).hex() for _ in range(200)]
    else:
        options |= draw.options(max_failover_attempts=[3, 5, 40])
        keys = draw.keys(200, longest=240)
    return case(nodes, keys, options, draw.down(nodes, 0.5), draw.randint(1, 4))


def libmemcached(draw):
    hashes = ["default", "md5", "crc", "fnv1_32", "fnv1a_32", "fnv1_64", "fnv1a_64", "murmur"]
    options = draw.options(prefix=["app:", "ns0:"], hash_with_prefix=[True, False])
    if chosen := draw.in_turn(None, *hashes, "murmur3", "jenkins"):
        options["hash"] = chosen
    action = draw.in_turn("find", "eject", "find", "copies")
    if action == "copies":
        nodes = draw.nodes(draw.addresses(draw.randint(2, 7)))
        if draw.chance():
            nodes.insert(-1, dict(nodes[0]))
        return case(nodes, draw.keys(100, 240), options, draw.down(nodes, 0.5), draw.randint(2, 4))
    if action == "eject":
        nodes = draw.nodes(draw.addresses(draw.size(2, 26)))
        return case(nodes, draw.keys(), options, draw.down(nodes))
    forms = ["Cache{}.test", "mc{}.test:11212", "[::{}]:11211", "[::{}]:11212", "/run/mc{}.sock"]
    nodes = draw.nodes(draw.mixed_names(draw.size(), *forms), 0, draw.choice([1, 9, 5000]))
    if len(nodes) < 100:  # A ring of 101 aborts libmemcached.
        draw.repeat(nodes)
    return case(nodes, draw.keys(), options)


def ketama(draw):
    names = draw.mixed_names(draw.size(most=110), "shard-{}", "mc{}.test:11211")
    return case(draw.nodes(names, 1, draw.choice([9, 4096, 10**8])), draw.keys(longest=600))


def twemproxy(draw):
    hashes = ["fnv1a_64", "fnv1_64", "fnv1a_32", "fnv1_32", "md5", "crc32a", "crc32", "crc16"]
    options = draw.options(hash_tag=["{}", "::", "x}"])
    if chosen := draw.in_turn(None, *hashes, "one_at_a_time", "murmur", "hsieh", "jenkins"):
        options["hash"] = chosen
    sockets = f"{tempfile.gettempdir()}/anyring-{draw.randrange(10**9)}-{{}}.sock"
    nodes = draw.nodes(draw.mixed_names(draw.size(), sockets), 1, draw.choice([9, 500]))
    draw.alias(nodes, (f"server{number}" for number in itertools.count(1)))
    return case(nodes, ["", *draw.keys(longest=600, extra="{{}} ")], options, draw.down(nodes))


def nginx(draw, heaviest=3, keys=None):
    forms = ["127.9.0.{}", "127.9.1.{}:080", "[::ffff:127.9.2.{}]:8080", "unix:/run/app{}.sock"]
    nodes = draw.repeat(draw.nodes(draw.mixed_names(draw.size(), *forms), 1, heaviest))
    # With more backups, or more of the weight down, nginx would turn to round robin.
    down = draw.backups(nodes, 1) or draw.down(nodes, 0.2)
    return case(nodes, keys or draw.keys(longest=600), down=down)


def nginx_modula(draw):
    return nginx(draw, draw.in_turn(3, 3, 5000))


def client_addresses(draw):
    """These addresses are only sent in a header."""
    families = [(ipaddress.IPv4Address, 32), (ipaddress.IPv6Address, 128)] * (KEYS // 2)
    keys = [str(family(draw.getrandbits(bits))) for family, bits in families]
    return [*keys, "::ffff:192.0.2.1"]


def nginx_ip_hash(draw):
    keys = [*client_addresses(draw), "unix:"]
    return nginx(draw, draw.in_turn(3, 3, 300), keys)


def haproxy(draw):
    options = draw.options(avalanche=[True, False])
    if chosen := draw.in_turn(None, "sdbm", "djb2", "wt6", "crc32"):
        options["hash"] = chosen
    nodes = draw.nodes(draw.addresses(draw.size()), 0, draw.choice([4, 256]))
    draw.alias(nodes, draw.sample(range(1, draw.choice([150, 2**31])), len(nodes)))
    options |= draw.options(all_backups=[True, False])
    down = {*draw.backups(nodes, 6), *draw.down(nodes, 1)}
    if draw.in_turn(False, False, False, True):
        return case(nodes, client_addresses(draw), options | {"source": True}, sorted(down))
    return case(nodes, ["", *draw.keys(longest=600)], options, sorted(down))


def varnish(draw):
    options = draw.options(points=[1, 7, 25, 150])
    if chosen := draw.in_turn(None, "all", "chosen", "ignore"):
        options["healthy"] = chosen
    # Numbered names share points: cache1's point 10 is cache11's point 0.
    nodes = draw.nodes([f"cache{number}" for number in range(1, draw.size() + 1)], 0)
    for node in nodes:
        node["weight"] += draw.choice([0, 0, 0.25, 0.7])
    draw.alias(nodes, draw.addresses(len(nodes)))
    on_points = [f"cache{draw.randint(1, 12)}{draw.randint(0, 30)}" for _ in range(100)]
    keys = ["", *on_points, *draw.keys(longest=600)]
    return case(nodes, keys, options, draw.down(nodes), draw.choice([None, 2, 4]))


def carp(draw):
    nodes = draw.nodes(draw.addresses(draw.size()), 0)
    draw.alias(nodes, (f"{draw.choice(['parent', 'süd'])}{n}" for n in itertools.count()))
    urls = [f"http://{draw.choice(['a.test', 'b.test:8080'])}/{key}" for key in draw.keys(500)]
    return case(nodes, urls, down=draw.down(nodes))


def python_memcached(draw):
    nodes = draw.nodes(draw.addresses(draw.size()), 0)
    return case(nodes, draw.keys(), down=draw.down(nodes, 1))


def pymemcache(draw):
    forms = ["Cache{}.test", "[::{}]", "[::{}]:011212", "unix:/run/{}.sock", "/run/nœud{}.sock"]
    nodes = unweighted(draw.mixed_names(draw.size(most=50), *forms))
    down = draw.down(nodes)
    if draw.in_turn(False, False, True):
        nodes += unweighted(["twice.test", "twice.test:11211"])
        down.append("twice.test")
    options = {"bytes_keys": draw.in_turn(False, True)}
    return case(nodes, draw.keys(200, extra="'\"\\\x7f"), options, down)


def python_ring(draw, **choices):
    nodes = draw.nodes(draw.mixed_names(draw.size(most=61), "nœud-{}", "节点{}"), 0)
    # uhashring cannot remove a node of weight 0, nor the last one that has weight.
    down = draw.down([node for node in nodes[1:] if node["weight"]])
    on_points = [f"{draw.choice(nodes)['name']}-{draw.randrange(20)}" for _ in range(50)]
    keys = ["", *on_points, *draw.keys(500, longest=600)]
    return case(nodes, keys, draw.options(**choices), down, draw.in_turn(None, 3, None, 10))


def hash_ring(draw):
    drawn = python_ring(draw)
    if draw.chance(0.25):
        drawn["nodes"].append({**drawn["nodes"][0], "weight": 3})
    return drawn


def uhashring(draw):
    return python_ring(draw, vnodes=[1, 40, 200])


def uhashring_ketama(draw):
    return python_ring(draw, vnodes=[10, 20, 100], points_per_digest=[1, 2, 3, 4])


def node_hashring(draw):
    return python_ring(
        draw,
        vnodes=[10, 20, 100],
        points_per_digest=[1, 2, 3, 4],
        compatibility=["ketama", "hash_ring"],
        default_port=[11211, 6379],
    )


def spymemcached(draw):
    weighted = draw.in_turn(False, True)
    names = draw.addresses(draw.size())
    nodes = draw.nodes(names, 1, draw.choice([9, 5000])) if weighted else unweighted(names)
    mode = draw.in_turn("redistribute", "redistribute", "redistribute", "retry", "cancel")
    # With every node down the client still queues on one, where we name none.
    down = draw.down(nodes[1:], 1)
    return case(nodes, draw.keys(), {"weighted": weighted, "failure_mode": mode}, down)


def dalli(draw):
    forms = ["Cache{}.test", "[::{}]", "[::{}]:11212", "/run/mc{}.sock"]
    nodes = draw.nodes(draw.mixed_names(draw.size(), *forms), 0)
    options = draw.options(failover=[True, False])
    return case(nodes, draw.keys(longest=900, extra=" "), options, draw.down(nodes, 1))


def redis_cluster(draw):
    hosts = [address.partition(":")[0] for address in draw.addresses(draw.randint(1, 6))]
    nodes = unweighted(f"{draw.choice(hosts)}:{7001 + n}" for n in range(draw.size(3, 50)))
    if draw.in_turn(False, True):
        edges = [0, *sorted(draw.sample(range(1, 16384), 4 * len(nodes))), 16384]
        for node in nodes:
            node["slots"] = []
        for number, (first, end) in enumerate(itertools.pairwise(edges)):
            if number < len(nodes) or draw.chance(0.9):
                owner = nodes[number] if number < len(nodes) else draw.choice(nodes)
                owner["slots"].append([first, end - 1])
    return case(nodes, ["", *draw.keys(longest=600, extra="{{}} \n\0")])


def cassandra(draw):
    strategy = draw.in_turn("simple", "network_topology")
    nodes = unweighted(address.partition(":")[0] for address in draw.addresses(draw.size(most=30)))
    racks, tokens = draw.randint(1, 4), draw.choice([1, 4, 16])
    for node in nodes:
        node["tokens"] = [str(draw.getrandbits(64) - 2**63) for _ in range(tokens)]
        node["zone"] = f"rack{draw.randrange(racks)}"
    # With two replicas more than there are racks, the driver can list a node twice.
    most = 5 if strategy == "simple" else len({node["zone"] for node in nodes}) + 1
    replicas = draw.choice([None, draw.randint(1, most), most])
    return case(nodes, draw.keys(longest=600), {"strategy": strategy}, replicas=replicas)


def numbered_buckets(draw):
    count = draw.in_turn(draw.size(), draw.randint(100, 5000))
    keys = [0, 2**63, 2**64 - 1, *(draw.getrandbits(draw.randint(1, 64)) for _ in range(KEYS))]
    return case(unweighted(f"shard{number}" for number in range(count)), list(map(str, keys)))


# For each scheme: how to draw a case, and how many to draw.
POOLS = {
    "caddy": (routers.caddy, 6),
    "carp": (carp, 6),
    "cassandra": (cassandra, 16),
    "dalli": (dalli, 12),
    "django-redis": (sharded_redis.django_redis, 6),
    "gomemcache": (services.gomemcache, 6),
    "groupcache": (services.groupcache, 6),
    "grpc": (services.grpc, 5),
    "guava": (numbered_buckets, 6),
    "haproxy": (haproxy, 20),
    "hash_ring": (hash_ring, 12),
    "jump": (numbered_buckets, 12),
    "kafka": (services.partitions, 4),
    "ketama": (ketama, 24),
    "libmemcached": (libmemcached, 22),
    "libmemcached-consistent": (libmemcached, 22),
    "libmemcached-modula": (libmemcached, 22),
    "librdkafka": (services.librdkafka, 7),
    "memcached-proxy": (routers.memcached_proxy, 8),
    "memcached-proxy-ring": (routers.memcached_proxy_ring, 6),
    "memjs": (routers.memjs, 6),
    "nginx": (nginx, 12),
    "nginx-ip-hash": (nginx_ip_hash, 9),
    "nginx-modula": (nginx_modula, 9),
    "node-hashring": (node_hashring, 16),
    "php-memcache": (php_memcache, 24),
    "php-memcache-standard": (php_memcache, 16),
    "phpredis": (sharded_redis.phpredis, 10),
    "phpredis-consistent": (sharded_redis.phpredis, 10),
    "phpredis-session": (sharded_redis.phpredis_session, 3),
    "predis": (sharded_redis.predis, 12),
    "predis-ketama": (sharded_redis.predis, 12),
    "pymemcache": (pymemcache, 8),
    "python-memcached": (python_memcached, 12),
    "redis-cluster": (redis_cluster, 8),
    "redis-rb-4": (sharded_redis.redis_rb, 6),
    "sarama": (services.sarama, 6),
    "spymemcached": (spymemcached, 10),
    "twemproxy": (twemproxy, 26),
    "twemproxy-modula": (twemproxy, 13),
    "uhashring": (uhashring, 8),
    "uhashring-ketama": (uhashring_ketama, 12),
    "varnish": (varnish, 12),
}
