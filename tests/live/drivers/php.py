"""PHP's two memcached extensions: `memcache`, and `memcached`, which wraps libmemcached."""

import contextlib
import json
import re

from servers import Memcached, loopback, reserve

from .common import HERE, as_indices, names, run

MEMCACHE_SETTINGS = {
    "hash": ["hash_function"],
    "prefix": ["prefix_static_key", "session_prefix_static_key"],
    "allow_failover": ["allow_failover"],
    "max_failover_attempts": ["max_failover_attempts"],
    "session": [],
}


def run_memcache(action, case, strategy, copies=1):
    """Run one action of memcache.php: `find`, `set` or `session`."""
    settings = {"hash_strategy": strategy, "redundancy": copies, "session_redundancy": copies}
    for option, value in case["options"].items():
        settings |= dict.fromkeys(MEMCACHE_SETTINGS[option], value)
    # An ini value has no \u escapes.
    texts = {name: json.dumps(value, ensure_ascii=False) for name, value in settings.items()}
    flags = [f"-dmemcache.{name}={text}" for name, text in texts.items()]
    return json.loads(run(["php", *flags, HERE / "memcache.php", action], json.dumps(case)))


def run_memcached(action, case, mode, copies=1):
    """Run one action of memcached.php: `find`, `eject-and-find` or `set`."""
    return json.loads(run(["php", HERE / "memcached.php", action, mode, copies], json.dumps(case)))


def ask_memcache(case, strategy):
    session = case["options"].get("session")
    if not session and not case["replicas"]:
        return run_memcache("find", case, strategy)
    action = "session" if session else "set"
    return holders(case, lambda copies: run_memcache(action, case, strategy, copies))


def ask_memcached(case, mode):
    if case["replicas"]:
        return holders(case, lambda copies: run_memcached("set", case, mode, copies))
    if not case["down"]:
        return run_memcached("find", case, mode)
    with pool(case):
        found = run_memcached("eject-and-find", case, mode)
    return [None if names(case)[index] in case["down"] else index for index in found]


def holders(case, write):
    """Neither extension tells where copies go, so write 1, 2, ... copies and look each time."""
    found = [[] for _ in case["keys"]]
    with pool(case) as servers:
        for copies in range(1, (case["replicas"] or 1) + 1):
            write(copies)
            for server in servers:
                for number in stored_numbers(server):
                    if server.name not in found[number]:
                        found[number].append(server.name)
                server.restart()
    return as_indices(case, found if case["replicas"] else [next(iter(f), None) for f in found])


def stored_numbers(server):
    """The positions, in the case's keys, of the values that the PHP scripts left on `server`."""
    matches = (re.fullmatch(rb"key\|i:(\d+);", value) for value in server.items().values())
    return [int(match[1]) for match in matches if match]


@contextlib.contextmanager
def pool(case):
    """A real memcached for each live node, and a closed port for each down one."""
    with contextlib.ExitStack() as stack:
        servers = []
        for name in dict.fromkeys(names(case)):
            host, port = loopback(name)
            if name in case["down"]:
                stack.enter_context(reserve(name))
            else:
                servers.append(stack.enter_context(Memcached(port, host)))
        yield servers
