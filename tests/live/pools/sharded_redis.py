"""Cases for the clients that shard Redis."""

import string

from .draw import case, unweighted

SESSION_ALPHABET = string.digits + string.ascii_letters + ",-"


def tagged_keys(draw):
    """Each client finds tags in its own way, so braces come in every arrangement."""
    knots = {"".join(draw.choices("{{}}ab\n\0", k=draw.randint(1, 8))) for _ in range(400)}
    tagged = [f"{{user:{number}}}:cart" for number in range(50)]
    return ["", *sorted(knots), *tagged, *draw.keys(500, longest=600, extra="{}")]


def phpredis(draw):
    algorithm = draw.in_turn(None, "md5", "sha1", "sha256", "crc32b")
    forms = ["Cache{}.test", "tls://redis{}.test:6380", "/run/r{}.sock", "{:056}:6379"]
    nodes = unweighted(draw.mixed_names(draw.size(), *forms))
    nodes += draw.sample(nodes, draw.choice([0, 0, 1]))
    # RedisArray crashes on a hash of 0, which crc32b gives the empty text.
    keys = [key for key in tagged_keys(draw) if algorithm != "crc32b" or (key and "{}" not in key)]
    return case(nodes, keys, {"algorithm": algorithm} if algorithm else {})


def phpredis_session(draw):
    """Session IDs, of 4, 5 or 6 bits to a character."""
    alphabet = SESSION_ALPHABET[: draw.in_turn(16, 32, 64)]
    ids = ["".join(draw.choices(alphabet, k=26)) for _ in range(300)]
    return case(draw.repeat(draw.nodes(draw.addresses(draw.size(2, 25)))), ids)


def predis(draw):
    forms = [
        "Cache{}.test",
        "tcp://[::{}]:6390",
        "redis://app:sesame@r{}.test:06380/2",
        "tls://r{}.test?database=3",
        "tcp://r{}.test?port=7000",
        "unix:/run/r{}.sock",
        "unix:///run/r{}.sock?database=1",
    ]
    names = draw.mixed_names(draw.in_turn(draw.size(), draw.size(), 49), *forms)
    nodes = draw.repeat(draw.nodes(names, 0, draw.choice([9, 1000])))
    if draw.in_turn(False, False, False, True):
        names = draw.addresses(draw.size(2))
        nodes = unweighted(f"tcp://{name}?weight={draw.randint(0, 300)}" for name in names[1:])
        nodes += unweighted(names[:1])
    return case(nodes, tagged_keys(draw), draw.options(prefix=["app:", "a{", "{app}:", "é" * 99]))


def redis_rb(draw):
    forms = [
        "Cache{}.test",
        "redis://[::{}]:6390/0",
        "rediss://app:sesame@r{}.test:6380/3",
        "redis://r{}.test?db=2",
        "unix:///run/r{}.sock",
        "/run/r{}.sock",
    ]
    nodes = unweighted(draw.mixed_names(draw.size(), *forms))
    return case(
        draw.alias(nodes, (f"shard{draw.randrange(200)}" for _ in nodes)), tagged_keys(draw)
    )


def django_redis(draw):
    forms = ["redis://{}", "redis://{}/1", "rediss://:sesame@{}/0", "redis://{}?db=2"]
    names = [draw.choice(forms).format(address) for address in draw.addresses(draw.size())]
    prefix = draw.in_turn("", ":1:", "site:2:", "{site}:1:", "a{:1:", "}\n:1:")
    return case(unweighted(names), tagged_keys(draw), {"prefix": prefix})
