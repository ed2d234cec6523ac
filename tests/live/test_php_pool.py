"""Real PHP fills five memcached servers; C, Python and Node each find every key."""

from pathlib import Path

import pytest

from anyring import Ring
from drivers.common import run
from drivers.php import run_memcache, run_memcached

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
KEYS = [f"user:{number}:profile" for number in range(5000)]

WRITERS = {
    "php-memcache": lambda case: run_memcache("set", case, "consistent"),
    "php-memcache-standard": lambda case: run_memcache("set", case, "standard"),
    "libmemcached": lambda case: run_memcached("set", case, "ketama"),
    "libmemcached-consistent": lambda case: run_memcached("set", case, "consistent"),
    "libmemcached-modula": lambda case: run_memcached("set", case, "modula"),
}


@pytest.fixture(scope="module")
def locators(tmp_path_factory):
    """For each language, a function from a scheme, nodes and down nodes to each key's server."""
    program = tmp_path_factory.mktemp("c") / "locate"
    library = ROOT / "build" / "lib"
    flags = [f"-I{ROOT / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lanyring"]
    run(["cc", "-Wall", "-Werror", HERE / "locate.c", "-o", program, *flags])

    def by_command(*command):
        def locate(scheme, names, down):
            states = [word for name in names for word in (name, "down" if name in down else "up")]
            return run([*command, scheme, *states], "".join(f"{key}\n" for key in KEYS)).split()

        return locate

    def in_python(scheme, names, down):
        return [name or "-" for name in Ring(names, scheme).with_down(down).get_many(KEYS)]

    return {
        "C": by_command(str(program)),
        "Python": in_python,
        "Node": by_command("node", HERE / "locate.cjs"),
    }


def count_hits(servers, locations):
    """Fetch each key from the one server named for it, and count those that hold PHP's value."""
    hits = 0
    for server in servers:
        with server.connect() as connection, connection.makefile("rb") as replies:
            for number, (key, name) in enumerate(zip(KEYS, locations, strict=True)):
                if name == server.name:
                    connection.sendall(f"get {key}\r\n".encode())
                    lines = list(iter(replies.readline, b"END\r\n"))
                    hits += lines[1:] == [b"key|i:%d;\r\n" % number]
    return hits


@pytest.mark.parametrize("scheme", WRITERS)
def test_every_language_finds_what_php_wrote(scheme, memcached_pool, locators):
    names = [server.name for server in memcached_pool]
    # PHP is never told that a server is down. It has to find out.
    nodes = [{"name": name, "weight": 1} for name in names]
    case = {"nodes": nodes, "options": {}, "down": [], "keys": KEYS}

    def hits(servers, down):
        return {
            language: count_hits(servers, locate(scheme, names, down))
            for language, locate in locators.items()
        }

    assert all(WRITERS[scheme](case))
    assert hits(memcached_pool, []) == dict.fromkeys(locators, len(KEYS))

    stopped = memcached_pool.pop(2)
    lost = len(stopped.items())
    stopped.stop()
    for server in memcached_pool:
        server.restart()
    # The modulo mode of libmemcached is the one that does not fail over.
    written = len(KEYS) - lost if scheme == "libmemcached-modula" else len(KEYS)
    assert sum(WRITERS[scheme](case)) == written
    assert sum(len(server.items()) for server in memcached_pool) == written
    assert hits(memcached_pool, [stopped.name]) == dict.fromkeys(locators, written)
