"""Reads and writes a value under caps on memory, in child processes, and prints how each ended.

The arguments are the format's class, its options, the value's name and the step in kB.
"""

import json
import os
import resource
import sys
from pathlib import Path

from anyring.clients import values

VALUES = {
    "rows": lambda: [{"id": n * 1000, "name": f"user {n}", "tags": [n + 0.5]} for n in range(8000)],
    "keys": lambda: {f"key {n}": -(2**62) - n for n in range(30_000)},
    "objects": lambda: [values.PhpObject("stdClass", {"n": n}) for n in range(10_000)] * 2,
    "text": lambda: ["é\n" + os.urandom(500_000).hex()],
}
SUCCEEDED, REFUSED = 0, 3


def ending(work, room):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, used + room))
    try:
        work()
        os._exit(SUCCEEDED)
    except MemoryError:
        os._exit(REFUSED)
    except ValueError as error:
        os._exit(REFUSED if "memory" in str(error) else 1)
    finally:
        os._exit(1)


def sweep(work, step):
    endings = [ending(work, 0)]
    while endings[-1] != SUCCEEDED and len(endings) < 500:
        endings.append(ending(work, len(endings) * step))
    return endings


def main(name, options, value, step):
    format, value, step = (
        getattr(values, name)(**json.loads(options)),
        VALUES[value](),
        int(step) << 10,
    )
    writes = sweep(lambda: format.serialize("key", value), step)
    stored = format.serialize("key", value)
    print(json.dumps([writes, sweep(lambda: format.deserialize("key", *stored), step)]))


main(*sys.argv[1:])
