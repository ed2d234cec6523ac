"""A user's machine: an empty folder, and the commands of docs/platforms.md."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import replays
from pages import ROOT, blocks

OLDEST = ROOT / "build/runtimes/oldest"
OLD_SYSTEM = OLDEST / "x86_64-conda-linux-gnu/sysroot"


class User:
    def __init__(self, home, path):
        self.home = home
        self.environment = {**os.environ, "PATH": path, "ANYRING": str(ROOT)}
        self.environment["PLATFORM"] = "linux-x86_64"
        for leak in ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "MAKEFLAGS"):
            self.environment.pop(leak, None)
        shutil.copy(Path(__file__).with_name("replay.py"), home)
        shutil.copy(Path(__file__).with_name("replay.mjs"), home)
        shutil.copy(Path(__file__).with_name("replay.c"), home / "main.c")
        (home / "package.json").write_text('{"private": true}')

    def run(self, script, stdin="", succeeds=True):
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.home,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == succeeds, f"{script}\n{done.stdout}\n{done.stderr}"
        return done

    def follow(self, words, **options):
        """Runs the one example of the manual that has these words."""
        [example] = [block for block in blocks("docs/platforms.md", "sh") if words in block]
        return self.run(example, **options)

    def prefer(self, folder):
        self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def use_runtime(self, name):
        self.prefer(ROOT / "build/runtimes" / name / "bin")

    def enter_virtual_environment(self):
        self.run("python3 -m venv venv")
        self.prefer(self.home / "venv/bin")

    def use_old_c_library(self):
        self.environment["CC"] = (
            f"cc --sysroot={OLD_SYSTEM} -B{OLD_SYSTEM}/usr/lib64 -L{OLDEST}/lib"
        )

    def on_old_glibc(self, program, copy):
        """The command that runs a copy of a program with glibc 2.17, loader and all."""
        loader = OLD_SYSTEM / "lib64/ld-linux-x86-64.so.2"
        patch = f"{OLDEST}/bin/patchelf --set-interpreter {loader}"
        self.run(f'{patch} --output {copy} "$(command -v {program})"')
        return f"LD_LIBRARY_PATH={loader.parent}:{OLDEST}/lib ./{copy}"

    def check_command(self, command):
        where = f"{command} where --scheme libmemcached --nodes 127.4.0.1,127.4.0.2,127.4.0.3"
        assert self.run(where, stdin="user:0:profile\n").stdout == "user:0:profile\t127.4.0.3\n"
        assert self.run(f"{where} --bad || echo $?").stdout == "2\n"

    def check_answers(self, command):
        replays.check(lambda text: self.run(command, stdin=text).stdout)


@pytest.fixture(scope="session")
def path_without_rust(tmp_path_factory):
    """Links to every other program, since Rust may share its folder with them."""
    links = tmp_path_factory.mktemp("bin")
    names = {program.name for folder in os.get_exec_path() for program in Path(folder).glob("*")}
    for name in names:
        if not name.startswith(("cargo", "rust")) and (program := shutil.which(name)):
            (links / name).symlink_to(program)
    return str(links)


@pytest.fixture
def user_without_rust(tmp_path, path_without_rust):
    return User(tmp_path, path_without_rust)


@pytest.fixture
def user_with_rust(tmp_path):
    """One who has other people's crates compiled already, and none of anyring's."""
    user = User(tmp_path, os.environ["PATH"])
    user.environment |= {
        "CARGO_TARGET_DIR": str(ROOT / "build/dist/users-target"),
        "PIP_NO_CACHE_DIR": "1",
        # Optimising takes minutes for each install, and the binary packages have it.
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
        "CARGO_PROFILE_RELEASE_LTO": "off",
        "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "16",
    }
    user.run('cargo clean --release --workspace --manifest-path "$ANYRING/Cargo.toml"')
    return user
