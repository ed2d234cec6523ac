"""Cases for Caddy, memcached's proxy and memjs."""

from .draw import case, unweighted


def pool(draw, most=100):
    """Now and then a server is listed twice."""
    names = draw.addresses(draw.size(most=most))
    return unweighted(names + names[:1] * draw.chance(0.25))


def caddy(draw):
    nodes = unweighted(draw.addresses(draw.size(most=50)))
    options = {"hash": draw.in_turn("xxh64", "fnv")}
    return case(nodes, draw.keys(300, longest=600), options, draw.down(nodes, 1))


def memcached_proxy(draw):
    options = draw.options(hash=["xxh3", "md5"], seed=["", "pepper"])
    options |= draw.in_turn({}, {"hash_tag": "{}"}, {"hash_stop": "|#|"}, {"hash_stop": "::"})
    keys = [*draw.keys(400, extra="{{}}||#:"), *(f"{key}|#|rest" for key in draw.keys(40, 99))]
    nodes = pool(draw)
    return case(nodes, keys, options, draw.down(nodes, 0.3))


def memcached_proxy_ring(draw):
    """Before 1.6.45 the mode `default` has no ring."""
    drawn = memcached_proxy(draw)
    drawn["options"] |= draw.options(points=[4, 40, 200])
    drawn["options"]["mode"] = draw.in_turn("ketama", "twemproxy", "evcache")
    return drawn


def memjs(draw):
    nodes = pool(draw)
    keys = ["", "polygenelubricants", *draw.keys(longest=600)]
    return case(nodes, keys, down=draw.down(nodes, 1))
