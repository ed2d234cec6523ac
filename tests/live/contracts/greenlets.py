"""Calls under gevent. Its arguments are a way to use gevent, a frozen server and a live one."""

import sys

import gevent
import gevent.monkey
import gevent.socket

way, slow, quick = sys.argv[1:]
if way == "patched":
    gevent.monkey.patch_all()

from anyring.clients.pymemcache import HashClient  # noqa: E402

options = {"socket_module": gevent.socket} if way == "socket_module" else {}
client = HashClient([slow, quick], scheme="ketama", timeout=30, **options)
keys = {client.ring.get(f"key{number}"): f"key{number}" for number in range(100)}
client.set(keys[quick], b"0")
if way == "patched later":
    gevent.monkey.patch_all(ssl=False)

# A call that waits holds up no other greenlet, and can be timed out or killed.
stuck = gevent.spawn(client.get, keys[slow])
counters = [gevent.spawn(client.incr, keys[quick], 1) for _ in range(100)]
gevent.joinall(counters, raise_error=True)
assert sorted(each.value for each in counters) == list(range(1, 101))
assert not stuck.ready()
stuck.kill()
assert gevent.with_timeout(0.1, client.get, keys[slow], timeout_value="late") == "late"
assert client.get(keys[quick]) == b"100"
assert all(health.up for health in client.health().values())
