"""The recorded vectors, for the tests that replay them."""

import json
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "vectors"


@dataclass
class Case:
    title: str
    scheme: str
    nodes: list
    options: dict
    down: list
    keys: list
    """Text, or integers where the scheme takes those."""
    replicas: int | None
    expected: list
    """For each key, the names that the program chose, without nulls and repeats."""


def _case(file, case):
    def names(answer):
        indices = answer if isinstance(answer, list) else [answer]
        return list(dict.fromkeys(case["nodes"][i]["name"] for i in indices if i is not None))

    keys = case.get("keys", file["keys"])
    return Case(
        title=f"{file['scheme']}: {case['name']}",
        scheme=file["scheme"],
        nodes=case["nodes"],
        options=case.get("options") or {},
        down=case.get("down") or [],
        keys=list(map(int, keys)) if file.get("key_type") == "u64" else keys,
        replicas=case.get("replicas"),
        expected=list(map(names, case["expect"])),
    )


def cases():
    files = [json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))]
    return [_case(file, case) for file in files for case in file["cases"]]
