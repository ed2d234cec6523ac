"""Prints the index of each key's node. tests/replays.py describes the input."""

import sys

from anyring import Ring

for line in sys.stdin.buffer:
    document, *spelled = line.decode().removesuffix("\n").split("\t")
    ring = Ring.from_json(document)
    keys = [bytes.fromhex(key) for key in spelled]
    assert ring.get_many(keys) == [ring.get(key) for key in keys]
    print(*ring.index_many(keys))
