"""The loop of `anyring where` in release 0.1.0, which was Python on the library's batch lookup."""

import sys

from anyring import Ring

scheme, nodes, path = sys.argv[1:]
ring, pending, unplaced = Ring(nodes.split(","), scheme), b"", 0
with open(path, "rb") as file:
    while chunk := file.read1(1 << 16):
        pending += chunk
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
        keys, pending = list(filter(bytes.strip, pending[:end].splitlines())), pending[end:]
        answers = list(zip(ring.get_many(keys)))
        unplaced += answers.count((None,))
        cells = {each: [name or "-" for name in each] for each in set(answers)}
        ends = {each: "\t".join(["", *cells[each]]).encode() + b"\n" for each in cells}
        rows = zip(keys, answers, strict=True)
        sys.stdout.buffer.write(b"".join([key + ends[each] for key, each in rows]))
        sys.stdout.flush()
sys.exit(unplaced > 0)
