"""`anyring where` as a quick Python script would do it, on the library's batch lookup."""

import sys

from anyring import Ring

scheme, nodes, path = sys.argv[1:]
ring = Ring(nodes.split(","), scheme)
endings = {name: f"\t{name}\n".encode() for name in ring} | {None: b"\t-\n"}
with open(path, "rb") as file:
    while lines := file.readlines(1 << 16):
        keys = [line.rstrip(b"\r\n") for line in lines]
        placed = zip(keys, ring.get_many(keys), strict=True)
        sys.stdout.buffer.write(b"".join([key + endings[name] for key, name in placed]))
