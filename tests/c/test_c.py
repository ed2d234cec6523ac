"""The C library, through C programs. `make test-c` builds them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import c_programs

IS_MAC = sys.platform == "darwin"
HERE = Path(__file__).parent
HEADER = HERE.parents[1] / "include" / "anyring.h"
LIBRARY = c_programs.BUILD / "lib" / f"libanyring.{'dylib' if IS_MAC else 'so'}"
SYMBOLS = (HERE / "exported-symbols.txt").read_text().split()


def test_every_recorded_answer():
    c_programs.replay_vectors()


@pytest.mark.parametrize("program", c_programs.SELF_CHECKING)
def test_program(program):
    c_programs.run(program)


def test_the_library_exports_the_listed_symbols_and_no_others():
    flags = ["-gU"] if IS_MAC else ["--dynamic", "--defined-only"]
    listing = subprocess.check_output(["nm", *flags, LIBRARY], text=True)
    assert sorted(line.split()[-1].removeprefix("_") for line in listing.splitlines()) == SYMBOLS
    assert sorted(set(re.findall(r"\b(anyring_\w+)\(", HEADER.read_text()))) == SYMBOLS


def test_every_entry_point_is_misused():
    called = set(re.findall(r"anyring_\w+", "".join(map(Path.read_text, HERE.glob("misuse*.c")))))
    assert set(SYMBOLS) - called == {"anyring_version"}


def test_the_header_is_clean_c99():
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wstrict-prototypes", "-Werror"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, "-fsyntax-only", HEADER], check=True)
