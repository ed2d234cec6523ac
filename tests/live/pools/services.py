"""Cases for Go's packages, Kafka's producers and gRPC."""

from .draw import case, unweighted


def groupcache(draw):
    # Names that begin with a digit spell each other's labels.
    names = ["cache", "1cache", *(f"http://{name}" for name in draw.addresses(draw.size()))]
    on_points = [f"{draw.randrange(30)}{draw.choice(names)}" for _ in range(100)]
    options = draw.options(vnodes=[1, 20, 500]) | {"hash": draw.in_turn("crc32", "fnv1a")}
    return case(unweighted(names), ["", "11cache", *on_points, *draw.keys(longest=600)], options)


def gomemcache(draw):
    nodes = draw.repeat(draw.nodes(draw.mixed_names(draw.size(), "/run/mc{}.sock"), 0))
    return case(nodes, ["", *draw.keys(longest=600)])


def partitions(draw, options=None, empty_key=True):
    nodes = unweighted(map(str, range(draw.choice([draw.size(), draw.randint(100, 3000)]))))
    return case(nodes, [""] * empty_key + draw.keys(longest=600), options)


def librdkafka(draw):
    hashes = ["consistent", "murmur2", "fnv1a"]
    chosen = draw.in_turn(None, *hashes, *(f"{name}_random" for name in hashes))
    options = {"partitioner": chosen} if chosen else {}
    return partitions(draw, options, empty_key=chosen not in (None, "consistent_random"))


def sarama(draw):
    """Debian's release has only these two partitioners."""
    return partitions(draw, {"partitioner": draw.in_turn("hash", "reference")})


def grpc(draw):
    nodes = draw.repeat(draw.nodes(draw.addresses(draw.randint(2, 9))))
    options = draw.in_turn(
        {},
        {"min_ring_size": 4, "max_ring_size": 13},
        {"min_ring_size": 5000, "max_ring_size": 9000},
        {"min_ring_size": 5000, "max_ring_size": 9000, "ring_size_cap": 6000},
    )
    keys = [draw.randbytes(draw.randint(1, 40)).hex() for _ in range(200)]
    return case(nodes, keys, options, dict.fromkeys(draw.down(nodes, 0.4)))
