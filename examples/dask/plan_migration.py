"""Plans a migration on a Dask cluster: which keys move when a pool gains a server.

A ring is a small value that pickles, so it travels to the workers as any argument does. Each
worker reads its own files of keys and writes their moves, and only the totals come back.

    pip install 'dask[distributed]'
    python plan_migration.py KEYS_FOLDER PLAN_FOLDER

KEYS_FOLDER holds files named *.txt, with one key a line.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from distributed import Client, LocalCluster

from anyring import Ring

Flows = Counter[tuple[str | None, str | None]]

OLD = Ring([f"10.0.0.{host}:11211" for host in range(1, 6)], "libmemcached")
NEW = OLD.with_added(["10.0.0.6:11211"])


def plan_partition(keys_file: Path, old: Ring, new: Ring, plan_folder: Path) -> Flows:
    """Runs on a worker. Writes a line of JSON for each key that moves."""
    keys = filter(None, keys_file.read_text(encoding="utf-8-sig").split("\n"))
    moves = old.moves(new, keys)
    lines = "".join(json.dumps(move._asdict()) + "\n" for move in moves)
    (plan_folder / f"{keys_file.stem}.jsonl").write_text(lines)
    return Counter((move.old, move.new) for move in moves)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plans a migration on a local Dask cluster.")
    parser.add_argument("keys_folder", type=Path)
    parser.add_argument("plan_folder", type=Path)
    arguments = parser.parse_args()
    partitions = sorted(arguments.keys_folder.glob("*.txt"))
    if not partitions:
        parser.error(f"{arguments.keys_folder} holds no file named *.txt")
    arguments.plan_folder.mkdir(parents=True, exist_ok=True)

    # For a real cluster, give Client its scheduler's address, and use folders that all can reach.
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        old, new = client.scatter([OLD, NEW], broadcast=True)
        tasks = client.map(
            plan_partition, partitions, old=old, new=new, plan_folder=arguments.plan_folder
        )
        flows: Flows = sum(client.gather(tasks), Counter())

    for (source, target), count in flows.most_common():
        print(f"{source} -> {target}: {count} keys")


if __name__ == "__main__":
    main()
