"""Runs the examples of docs/cli.md."""

import re
import shlex
import subprocess

from cli.command import COMMAND
from pages import ROOT, blocks

PAGE = "docs/cli.md"


def test_the_examples_print_what_the_page_shows(tmp_path):
    (tmp_path / "docs/images").mkdir(parents=True)
    function = f'anyring() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    examples = re.split(r"^\$ ", "".join(blocks(PAGE, "console")), flags=re.MULTILINE)[1:]
    assert examples
    for example in examples:
        command, shown = re.split(r"(?<!\\)\n", example, maxsplit=1)
        if command.startswith("cat "):
            (tmp_path / command.removeprefix("cat ")).write_text(shown, encoding="utf-8")
            continue
        printed = subprocess.check_output(
            function + command, shell=True, cwd=tmp_path, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        assert printed.expandtabs() == shown, command
    picture = "docs/images/diff.svg"
    assert (tmp_path / picture).read_bytes() == (ROOT / picture).read_bytes()
