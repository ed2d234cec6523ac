"""The CPU time that tracing adds to a `get` from memcached on loopback, in Python and in Node."""

import subprocess
import time
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider

from anyring.clients.pymemcache import HashClient
from anyring.telemetry import AnyringInstrumentor
from servers import Memcached

ROUNDS, CALLS = 30, 2000
MODES = {
    "not instrumented": None,
    "instrumented, with no provider": {},
    "recording spans": {"tracer_provider": TracerProvider()},
}


def microseconds(client: HashClient, options: dict[str, TracerProvider] | None) -> float:
    if options is not None:
        AnyringInstrumentor().instrument(**options)  # type: ignore[no-untyped-call]
    began = time.process_time()
    for _ in range(CALLS):
        client.get("key")
    spent = time.process_time() - began
    if options is not None:
        AnyringInstrumentor().uninstrument()  # type: ignore[no-untyped-call]
    return 1e6 * spent / CALLS


with Memcached() as server:
    client = HashClient([server.name], scheme="ketama")
    client.set("key", b"v" * 100)
    rounds = [[microseconds(client, options) for options in MODES.values()] for _ in range(ROUNDS)]
    for mode, times in zip(MODES, zip(*rounds, strict=True), strict=True):
        print(f"Python, {mode}: {sorted(times)[ROUNDS // 2]:.1f} µs", flush=True)
    subprocess.run(["node", Path(__file__).with_name("cost.js"), server.name], check=True)
