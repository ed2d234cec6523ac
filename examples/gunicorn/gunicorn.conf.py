"""Has each worker publish its metrics for as long as it lives."""

import threading
from typing import Any

import shop


def post_worker_init(worker: Any) -> None:
    threading.Thread(target=shop.publish, daemon=True).start()


def child_exit(server: Any, worker: Any) -> None:
    (shop.FOLDER / f"{worker.pid}.prom").unlink(missing_ok=True)
