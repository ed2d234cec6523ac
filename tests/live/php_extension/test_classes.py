"""Anyring\\Memcached and Anyring\\Memcache, judged by the classes that they stand in for."""

import contextlib
import random
from pathlib import Path

import pytest

from servers import Memcached

HERE = Path(__file__).parent
MEMCACHE_SETTINGS = {
    "hash_strategy": ["consistent", "standard"],
    "hash_function": ["crc32", "fnv"],
    "prefix_static_key": ["", "site:"],
    "compress_threshold": [20000, 500],
    "protocol": ["ascii", "ascii", "binary"],
}


@pytest.fixture(scope="module")
def servers():
    # Whether a counter that shrinks is padded depends on whether that thread is looking at it.
    calm = ["-o", "no_lru_maintainer"]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Memcached(arguments=calm)) for _ in range(3)]


def transcript(php, servers, name, seed, flags=(), under=(), calls=300):
    for server in servers:
        server.flush()
    names = [server.name for server in servers]
    return php.run([*flags, HERE / "random_calls.php", name, seed, calls, *names], under=under)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("name", ["Memcached", "Memcache"])
def test_random_calls_give_and_store_what_the_original_does(php, servers, name, seed):
    choose = random.Random(seed).choice
    flags = [f"-dmemcache.{entry}={choose(values)}" for entry, values in MEMCACHE_SETTINGS.items()]
    theirs = transcript(php, servers, name, seed, flags).splitlines()
    ours = transcript(php, servers, f"Anyring\\{name}", seed, flags).splitlines()
    assert len(theirs) >= 300
    for our_line, their_line in zip(ours, theirs, strict=True):
        assert our_line == their_line, flags
