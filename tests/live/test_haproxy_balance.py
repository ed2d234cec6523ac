"""With requests held open, Balancer picks the servers that `hash-balance-factor` picks."""

import contextlib
import re

import pytest

from anyring import Balancer, Node, Ring
from drivers import haproxy
from drivers.common import keyed_request
from pools.draw import Draw, case
from servers import LOCALHOST, TIMEOUT, reserve


class HeldRequest:
    """A request that HAProxy forwarded to `backend`, and that is unanswered until finished."""

    def __init__(self, proxy, backend, key, stack):
        self.client = stack.enter_context(proxy.connect())
        self.client.sendall(keyed_request(key).encode())
        self.upstream = stack.enter_context(backend.accept()[0])
        with self.upstream.makefile("rb") as lines:
            head = b"".join(iter(lines.readline, b"\r\n"))
        self.index = int(re.search(rb"x-node: (\d+)", head, re.IGNORECASE)[1])

    def finish(self):
        """HAProxy has stopped counting the request once it closes the client's connection."""
        self.upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        while self.client.recv(4096):
            pass
        self.upstream.close()
        self.client.close()


@pytest.mark.parametrize(
    ("weights", "percent"),
    [
        ([1] * 5, 125),
        ([1] * 16, 125),
        ([1, 2, 3, 1, 5], 125),
        ([100, 20, 256, 0, 7, 50], 125),
        ([3, 1, 4, 1, 5, 9, 2], 110),
        ([2, 2, 1], 200),
    ],
)
def test_balancer_follows_haproxy(weights, percent):
    draw = Draw("haproxy-balance", 0, (weights, percent))
    nodes = [{"name": f"web{index}", "weight": weight} for index, weight in enumerate(weights)]
    ring = Ring([Node(**node) for node in nodes], "haproxy")
    balancer = Balancer(ring, factor=percent / 100)
    settings = [
        f"hash-balance-factor {percent}",
        "http-send-name-header X-Node",
        "option httpclose",
    ]
    hot_keys = draw.keys(3)
    held, diverted = [], 0

    with contextlib.ExitStack() as stack:
        backend = stack.enter_context(reserve(f"{LOCALHOST}:0"))
        backend.listen()
        backend.settimeout(TIMEOUT)
        addresses = [f"{LOCALHOST}:{backend.getsockname()[1]}"] * len(nodes)
        proxy = stack.enter_context(haproxy.running(case(nodes, []), addresses, settings))

        for step, cold_key in enumerate(draw.keys(600)):
            key = draw.choice(hot_keys) if draw.chance() else cold_key
            request = HeldRequest(proxy, backend, key, stack)
            lease = balancer.acquire(key)
            assert lease.node == nodes[request.index]["name"], f"request {step}, {len(held)} open"
            diverted += lease.node != ring.get(key)
            held.append((request, lease))
            # The load climbs for 150 requests, then drains, twice over.
            while held and draw.chance(0.2 if step % 300 < 150 else 0.65):
                request, lease = held.pop(draw.randrange(len(held)))
                request.finish()
                lease.release()

    assert diverted > 0, "the bound never came into play"
