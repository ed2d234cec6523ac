"""Fails unless memory stays flat over a million ring builds and a hundred million lookups."""

import contextlib
import pickle
import resource
import sys
from collections import deque

from anyring import Balancer, Ring

NAMES = [f"127.4.0.{number}:11211" for number in range(1, 6)]
KEYS = [f"user:{number}:profile" for number in range(4000)] + [*range(990), *[bytearray(9)] * 10]
RING = Ring(NAMES, "ketama")
BALANCER = Balancer(RING)
ALLOWED_GROWTH = 4 << 20


def build_four():
    ring = Ring(NAMES, "ketama").with_removed(NAMES[:1]).with_down(NAMES[1:2])
    assert pickle.loads(pickle.dumps(ring.with_down([]))).nodes


def look_up():
    deque(map(RING.get, KEYS), maxlen=0)
    RING.get_many(KEYS), RING.index_many(iter(KEYS)), RING.group(KEYS)


def lease_and_fail():
    with BALANCER.acquire("key"), contextlib.suppress(TypeError):
        RING.get(RING.replicas("key", 2))


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def soak(what, total, step, each):
    peaks = []
    for _ in range(10):
        for _ in range(total // each // 10):
            step()
        peaks.append(peak_bytes())
    first, last = peaks[0] >> 20, peaks[-1] >> 20
    print(f"Python, {total:,} {what}: {first} MiB after a tenth, {last} at the end")
    if peaks[-1] - peaks[0] > ALLOWED_GROWTH:
        sys.exit("memory grew")


soak("ring builds", 10**6, build_four, 4)
soak("lookups", 10**8, look_up, 4 * len(KEYS))
soak("leases and errors", 10**6, lease_and_fail, 1)
