"""Every command does through one shard what it does through the stock client."""

import json
import os
import subprocess
import sys

import pytest

from pages import ROOT
from redis_clients.programs import TOOLS, newest, node_test

FILES = [f"tests/test_{name}.py" for name in ("commands", "hash", "scripting", "vsets")]
# They take the stock client apart, or need one of its members that belong to a connection.
OF_A_CONNECTION = {
    "test_response_callbacks",
    "test_case_insensitive_command_names",
    "test_interrupted_command",
}


def test_redis_pys_own_command_tests(start, tmp_path):
    server, report = start(newest()), tmp_path / "report.json"
    urls = [f"--redis-{each}url=redis://{server.name}/0" for each in ("", "mod-", "ssl-")]
    marks = "not onlycluster and not redismod and not fixed_client and not ssl and not replica"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "redis_clients.stock_suite",
        "-q",
        "--tb=short",
    ]
    subprocess.run(
        [*command, "-m", marks, *urls, *FILES],
        cwd=TOOLS / "redis-py-tests",
        env=os.environ
        | {"SERVER": server.name, "REPORT": str(report), "PYTHONPATH": str(ROOT / "tests/live")},
        timeout=300,
    )
    outcomes = json.loads(report.read_text())
    print({outcome: len(names) for outcome, names in outcomes.items()})
    assert set(outcomes.get("failed", ())) == OF_A_CONNECTION
    assert len(outcomes["passed"]) > 590


@pytest.mark.parametrize("oldest", [False, True], ids=["newest", "oldest"])
def test_every_command_in_node(start, oldest):
    node_test("commands.test.js", oldest, servers=[start(newest()) for _ in range(2)])
