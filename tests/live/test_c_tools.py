"""The C library under valgrind, and its header under a C++ compiler."""

import subprocess

import pytest

import c_programs
from servers import program

ROOT = c_programs.BUILD.parent


@pytest.fixture
def valgrind():
    return [program("valgrind"), "--quiet", "--error-exitcode=1", "--leak-check=full"]


def test_the_vectors_replay_cleanly(valgrind):
    c_programs.replay_vectors(under=valgrind)


@pytest.mark.parametrize("name", c_programs.SELF_CHECKING)
def test_a_program_runs_cleanly(valgrind, name):
    c_programs.run(name, under=valgrind)


def test_the_header_is_clean_cpp_and_links(tmp_path):
    source = "#include <anyring.h>\nint main() { return anyring_version() == nullptr; }\n"
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT / 'include'}"]
    library = ["-x", "none", ROOT / "build/lib/libanyring.so", "-o", tmp_path / "program"]
    subprocess.run(
        [program("c++"), *flags, "-x", "c++", "-", *library], input=source.encode(), check=True
    )
