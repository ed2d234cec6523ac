"""Ask the real programs for the answers in vector files again.

Each file keeps its nodes, options and keys and gets fresh `expect` lists. A case that would need
an address that is not ours keeps its recorded answers, and is named.
"""

import argparse
import json
import sys
from pathlib import Path

import drivers
from servers import NotLocal


def record(vectors):
    """Renew the answers in a parsed vector file, and return the names of the cases that changed."""
    changed = []
    for case in vectors["cases"]:
        try:
            answers = drivers.ask(vectors["scheme"], {"keys": vectors["keys"], **case})
        except NotLocal as reason:
            print(f"{vectors['scheme']}: kept '{case['name']}': {reason}")
            continue
        if answers != case.get("expect"):
            changed.append(case["name"])
            print(f"{vectors['scheme']}: new answers for '{case['name']}'")
        case["expect"] = answers
    return changed


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--check", action="store_true", help="write nothing; fail on a change")
    arguments = parser.parse_args(arguments)
    status = 0
    for path in arguments.files:
        vectors = json.loads(path.read_text(encoding="utf-8"))
        changed = record(vectors)
        print(f"{path}: {len(changed)} of {len(vectors['cases'])} cases changed")
        if changed and arguments.check:
            status = 1
        elif changed:
            text = json.dumps(vectors, ensure_ascii=False, separators=(",", ":"))
            path.write_text(text + "\n", encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
