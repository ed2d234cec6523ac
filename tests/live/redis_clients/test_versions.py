"""The Python clients' tests again: on the oldest Python and redis-py, and with hiredis."""

import os
import subprocess
import sys

import pytest

from pages import ROOT
from redis_clients.programs import TOOLS

FILES = ["redis_clients/test_commands.py", "redis_clients/test_python.py"]
# It takes ten seconds, and concerns no release.
LEFT_OUT = "not busy_loop"


@pytest.mark.parametrize(
    ("python", "path", "check"),
    [
        (TOOLS / "python3.10/bin/python", "bindings-python/python", "redis.VERSION == (5, 0, 0)"),
        (sys.executable, TOOLS / "hiredis", "redis.utils.HIREDIS_AVAILABLE"),
    ],
    ids=["oldest", "hiredis"],
)
def test_another_redis_py(python, path, check):
    settings = {"cwd": ROOT, "env": os.environ | {"PYTHONPATH": str(path)}, "check": True}
    subprocess.run([python, "-c", f"import redis; assert {check}"], **settings)
    files = [f"tests/live/{name}" for name in FILES]
    subprocess.run([python, "-m", "pytest", "-q", "--tb=short", "-k", LEFT_OUT, *files], **settings)
