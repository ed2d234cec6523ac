"""examples/dask on a real local cluster, against `moves` in this process."""

import json
import subprocess
import sys
from collections import Counter

from anyring import Ring
from pages import ROOT

OLD = Ring([f"10.0.0.{host}:11211" for host in range(1, 6)], "libmemcached")
NEW = Ring([f"10.0.0.{host}:11211" for host in range(1, 7)], "libmemcached")


def run_example(*folders):
    script = ROOT / "examples/dask/plan_migration.py"
    command = [sys.executable, script, *folders]
    return subprocess.run(command, capture_output=True, text=True, timeout=180)


def test_the_workers_plan_what_moves_gives(tmp_path):
    partitions = [[f"user:{part}:{n}:é" for n in range(5_000)] for part in range(8)]
    for part, keys in enumerate(partitions):
        # Every other file is as Windows saves it.
        style = {"encoding": "utf-8-sig", "newline": "\r\n"} if part % 2 else {"encoding": "utf-8"}
        (tmp_path / f"{part}.txt").write_text("\n".join(keys) + "\n\n", **style)

    result = run_example(tmp_path, tmp_path / "plan")

    assert result.returncode == 0, result.stderr
    flows = Counter()
    for part, keys in enumerate(partitions):
        moves = OLD.moves(NEW, keys)
        assert moves
        plan = (tmp_path / f"plan/{part}.jsonl").read_text().splitlines()
        assert list(map(json.loads, plan)) == [move._asdict() for move in moves]
        flows.update((move.old, move.new) for move in moves)
    totals = [f"{old} -> {new}: {count} keys" for (old, new), count in flows.items()]
    assert sorted(result.stdout.splitlines()) == sorted(totals)


def test_a_folder_without_keys_is_refused(tmp_path):
    result = run_example(tmp_path, tmp_path / "plan")
    assert result.returncode != 0
    assert "holds no file named *.txt" in result.stderr
