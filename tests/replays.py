"""Checks a program that replays the vectors. As a script, it runs the command that it is given."""

import json
import subprocess
import sys

import recorded

NO_NODE = 2**32 - 1


def cases():
    """Those that ask for one node, by a key of text."""
    return [
        case for case in recorded.cases() if isinstance(case.keys[0], str) and not case.replicas
    ]


def line(case):
    """A replay program's input: the ring's JSON document, then each key in hex, between tabs."""
    ring = {field: getattr(case, field) for field in ("scheme", "options", "nodes", "down")}
    keys = (key.encode().hex() for key in case.keys)
    return "\t".join([json.dumps({"version": 1, **ring}), *keys]) + "\n"


def check(run):
    """`run(text)` gives what the program prints for that input: a line of indices for each."""
    asked = cases()
    answers = run("".join(map(line, asked))).splitlines()
    assert answers
    for case, answer in zip(asked, answers, strict=True):
        indices = map(int, answer.split())
        names = [[] if index == NO_NODE else [case.nodes[index]["name"]] for index in indices]
        assert names == case.expected, case.title


if __name__ == "__main__":
    check(lambda text: subprocess.check_output(sys.argv[1:], input=text.encode()).decode())
