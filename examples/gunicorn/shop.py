"""A service whose /metrics has every worker's counts. Run `mkdir metrics; gunicorn shop:app`."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from prometheus_client import Metric, make_wsgi_app
from prometheus_client.parser import text_string_to_metric_families

from anyring.clients.pymemcache import HashClient

FOLDER = Path("metrics")  # Empty when the server starts.
cache = HashClient(["127.0.0.1:11211", "127.0.0.1:11212"], scheme="ketama")


def publish() -> None:
    draft = FOLDER / f"{os.getpid()}.draft"
    while True:
        draft.write_text(cache.prometheus({"worker": os.getpid()}))
        draft.replace(draft.with_suffix(".prom"))
        time.sleep(1)


class Workers:
    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for path in FOLDER.glob("*.prom"):
            with suppress(FileNotFoundError):  # Its worker has just ended.
                for family in text_string_to_metric_families(path.read_text()):
                    if families.setdefault(family.name, family) is not family:
                        families[family.name].samples += family.samples
        return families.values()


def app(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if environ["PATH_INFO"] == "/metrics":
        return make_wsgi_app(Workers())(environ, start_response)
    start_response("200 OK", [])
    return [cache.get("motto", b"Closed")]
