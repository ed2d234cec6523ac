"""Living in someone else's process: threads, forks and a cap on memory."""

import contextlib
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from anyring import Ring
from pools_and_keys import KEYS, POOL

RING = Ring(POOL, "ketama")


@contextlib.contextmanager
def meanwhile(step):
    """Runs `step` over and over in another thread."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.0001):
            step()

    with ThreadPoolExecutor() as threads:
        repeating = threads.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repeating.result()


def test_lookups_during_a_swap_fit_the_old_ring_or_the_new():
    current = [RING]
    answers = [Ring(POOL[:count], "ketama").get_many(KEYS) for count in (4, 5)]

    def swap():
        current[0] = Ring(POOL[: 9 - len(current[0])], "ketama")

    with meanwhile(swap), ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda _: current[0].get_many(KEYS) in answers, range(200)))


@pytest.mark.parametrize(
    "work", [lambda: RING.index_many(KEYS * 20), lambda: Ring(POOL, "ring", vnodes=50_000)]
)
def test_long_work_lets_other_threads_run(work):
    ticks, interval = [], sys.getswitchinterval()
    with meanwhile(lambda: ticks.append(1)):
        # The other thread now runs only when this one lets go.
        sys.setswitchinterval(1000)
        try:
            before = len(ticks)
            assert any(work() and len(ticks) > before for _ in range(200))
        finally:
            sys.setswitchinterval(interval)


def test_keys_that_change_during_a_batch_do_no_harm():
    buffer, keys = bytearray(b"a"), []
    allowed = {RING.get("a"), RING.get("b" * 999)}

    def change():
        buffer[:] = b"a" if len(buffer) > 1 else b"b" * 999
        keys[:] = [buffer, "".join(["b"] * 999)] * (2000 + len(buffer))

    change()
    with meanwhile(change):
        for _ in range(30):
            assert set(RING.get_many(keys)) <= allowed


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_child_processes_agree(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as children:
        assert children.submit(RING.get_many, KEYS).result() == RING.get_many(KEYS)


PAST_A_LIMIT = r"""
import itertools, json, resource
from anyring import Ring, schemes

resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

def refused(build, *arguments, **options):
    try:
        build(*arguments, **options)
    except ValueError as error:
        assert "limit" in str(error), error
    else:
        raise AssertionError((arguments, options))

def refused_both_ways(nodes, scheme, **options):
    refused(Ring, nodes, scheme, **options)
    document = {"version": 1, "scheme": scheme, "options": options, "nodes": nodes}
    refused(Ring.from_json, json.dumps(document))

many = [{"name": str(number)} for number in range(65_536)]
for scheme in schemes():
    needed = {name: 1 for name, option in scheme.options.items() if option.default is None}
    refused_both_ways(many, scheme.name, **needed)
    refused_both_ways([{"name": "x" * 1025}], scheme.name, **needed)
    for option in scheme.options.values():
        if type(option.default) is int:
            refused_both_ways(many[:2], scheme.name, **{option.name: 2**40})
for scheme in "php-memcache", "nginx", "varnish", "uhashring", "ring":
    refused_both_ways([{"name": "a", "weight": 10**9}], scheme)
for scheme in "ring", "uhashring", "uhashring-ketama", "node-hashring":
    refused_both_ways(many[:2], scheme, vnodes=2**26)
refused_both_ways(many[:1], "uhashring", vnodes=2**26)
refused_both_ways(many[:2], "varnish", points=2**26)
refused(Ring, map(str, itertools.count()), "ketama")
refused(Ring.parse, "a:1\n" * 10**7, "nginx")
refused(Ring.parse, json.dumps(["a"] * 10**7), "nginx")
nodes = '{"name":"a"},' * 5_000_000
refused(Ring.from_json, '{"version":1,"scheme":"nginx","nodes":[%s"a"]}' % nodes)
"""


def test_each_limit_is_refused_under_a_cap_on_memory():
    subprocess.run([sys.executable, "-c", PAST_A_LIMIT], check=True)
