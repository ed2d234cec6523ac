"""Redis Cluster: a key's slot from a server, and the default split from redis-cli's plan."""

import contextlib
import re
import subprocess

from servers import Redis, loopback, program

from .common import names


def ask(case):
    if any("slots" in node for node in case["nodes"]):
        ranges = [node.get("slots", []) for node in case["nodes"]]
    else:
        ranges = planned_ranges(names(case))
    owners = {
        slot: index
        for index, pairs in enumerate(ranges)
        for first, last in pairs
        for slot in range(first, last + 1)
    }
    return [owners.get(slot) for slot in key_slots(case["keys"])]


def key_slots(keys):
    with (
        Redis(cluster=True) as redis,
        redis.connect() as connection,
        connection.makefile("rb") as replies,
    ):
        for key in map(str.encode, keys):
            command = b"*3\r\n$7\r\nCLUSTER\r\n$7\r\nKEYSLOT\r\n$%d\r\n%b\r\n"
            connection.sendall(command % (len(key), key))
            yield int(replies.readline().removeprefix(b":"))


def planned_ranges(masters):
    """redis-cli prints its plan and then asks for consent. It gets none, so no cluster forms."""
    with contextlib.ExitStack() as stack:
        for host, port in map(loopback, masters):
            stack.enter_context(Redis(port, host, cluster=True))
        command = [program("redis-cli"), "--cluster", "create", *masters]
        plan = subprocess.run(command, input="no\n", capture_output=True, text=True).stdout
    found = re.findall(r"M: \w+ (\S+)\s+slots:\[(\d+)-(\d+)\]", plan)
    ranges = {name: [(int(first), int(last))] for name, first, last in found}
    assert ranges.keys() == set(masters), plan
    return [ranges[name] for name in masters]
