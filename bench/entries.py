"""What one figure measures, and the nodes and keys that it is measured on."""

import random
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple, TypeAlias

ROOT = Path(__file__).parents[1]
OUTPUT = ROOT / "build" / "bench"
RESULTS = OUTPUT / "results.json"

KEY_COUNT = 50_000
SIZES = (10, 100, 1_000, 10_000)
KEY_LENGTHS = {
    "20 bytes": (20, 20),
    "64 bytes": (64, 64),
    "200 bytes": (200, 200),
    "20 to 200 bytes": (20, 200),
}
ANY_LENGTH = "1 to 200 bytes"
# Work that is timed by the key, and work that is timed by the call.
LOOKUPS = ("get", "batch", "column", "replicas", "group", "acquire")
CALLS = ("build", "add", "remove", "mark_down", "shares", "diff", "to_json", "from_json")
REPLICAS = 3


class Entry(NamedTuple):
    language: str
    library: str
    scheme: str
    """The scheme whose answers the library must give; empty for a peer with a rule of its own."""
    work: str
    """One of LOOKUPS or CALLS, memory, or a measure in quality.py. A lookup may end in +down (the
    first node is down) or, in Python, +threads (two threads share the ring)."""
    nodes: int = 100
    keys: str = "20 bytes"
    """One of KEY_LENGTHS, ANY_LENGTH, "integers" or "addresses"."""
    key_count: int = KEY_COUNT

    @property
    def is_lookup(self) -> bool:
        return self.work.startswith(LOOKUPS)

    @property
    def is_timed(self) -> bool:
        return self.is_lookup or self.work in CALLS


Figures: TypeAlias = dict[Entry, float]
"""Nanoseconds a key for lookups, nanoseconds for calls, bytes for memory."""


def ours(language: str, scheme: str, work: str, nodes: int = 100, keys: str = "20 bytes") -> Entry:
    return Entry(language, "anyring", scheme, work, nodes, keys)


def node_names(count: int) -> list[str]:
    return [f"127.1.{index // 250}.{index % 250 + 1}:11211" for index in range(count)]


@cache
def keys_of(kind: str, count: int) -> list[str] | list[int]:
    """Keys in a fixed random order, distinct unless cut short. Long ones are padded with hex."""
    draws = random.Random(0)
    numbers = draws.sample(range(10**6, 10**7), count)
    if kind == "integers":
        return numbers
    if kind == "addresses":
        return [str(IPv4Address(number * 429)) for number in numbers]
    shortest, longest = (1, 200) if kind == ANY_LENGTH else KEY_LENGTHS[kind]
    return [
        f"user:{number}:profile{draws.randbytes(90).hex()}"[: draws.randint(shortest, longest)]
        for number in numbers
    ]
