"""The wheel, the npm tarball and the C tarball, with no Rust on PATH."""

import json
import re

import pytest

from pages import ROOT

OLDEST_GLIBC = (2, 17)


def test_the_wheel_on_the_oldest_python_and_glibc(user_without_rust):
    user = user_without_rust
    user.use_runtime("oldest")
    user.enter_virtual_environment()
    user.follow("--find-links")
    python = user.on_old_glibc("python", "venv/bin/old-python")
    glibc = user.run(f"{python} -c 'import platform; print(*platform.libc_ver())'")
    assert glibc.stdout == "glibc 2.17\n"
    user.check_answers(f"{python} replay.py")


def test_the_wheel_on_the_newest_python(user_without_rust):
    user = user_without_rust
    user.use_runtime("newest")
    user.enter_virtual_environment()
    user.follow("--find-links")
    user.check_answers("python replay.py")
    user.check_command("anyring")
    user.check_command("python -m anyring")
    user.run("cd venv/lib/python3.??/site-packages/anyring; ls py.typed _anyring.pyi")


def test_the_npm_tarball_on_the_oldest_node_and_glibc(user_without_rust):
    user = user_without_rust
    user.use_runtime("oldest")
    user.follow("dist/anyring-*.tgz")
    node = user.on_old_glibc("node", "old-node")
    glibc = user.run(f"{node} --print 'process.report.getReport().header.glibcVersionRuntime'")
    assert glibc.stdout == "2.17\n"
    user.check_answers(f"{node} replay.mjs")


def test_the_npm_tarball_on_the_newest_node(user_without_rust):
    user = user_without_rust
    user.use_runtime("newest")
    user.follow("dist/anyring-*.tgz")
    user.check_answers("node replay.mjs")
    user.check_command("npx --no -- anyring")


def test_the_npm_tarball_installs_quietly_under_strict_settings(user_without_rust):
    user = user_without_rust
    user.environment["npm_config_strict_allow_scripts"] = "true"
    assert "anyring" not in user.follow("dist/anyring-*.tgz").stderr
    package = user.home / "node_modules/anyring"
    manifest = json.loads((package / "package.json").read_bytes())
    assert "scripts" not in manifest
    for entry in manifest["exports"].values():
        files = entry.values() if isinstance(entry, dict) else [entry]
        assert all((package / file).is_file() for file in files), entry


def test_a_missing_addon_says_what_to_do(user_without_rust):
    user = user_without_rust
    user.follow("dist/anyring-*.tgz")
    (user.home / "node_modules/anyring/bindings-node/anyring.linux-x64.node").unlink()
    message = user.run("node replay.mjs", succeeds=False).stderr
    for advice in ("addon is missing", "`make dist`", "install Rust", "--ignore-scripts"):
        assert advice in message


@pytest.mark.parametrize("linking", ["-Wl,-rpath", "libanyring.a"])
def test_the_c_tarball_on_the_oldest_glibc(user_without_rust, linking):
    user = user_without_rust
    user.use_old_c_library()
    user.follow("dist/libanyring-")
    user.follow(linking)
    user.check_answers(user.on_old_glibc("./main", "old-main"))
    user.check_command(user.on_old_glibc("./anyring-c/bin/anyring", "old-anyring"))


@pytest.fixture(
    params=[
        (package.format(cpu=cpu), library.format(arch=arch))
        for cpu, arch in [("x86_64", "x64"), ("aarch64", "arm64")]
        for package, library in [
            ("*manylinux*{cpu}.whl", "*.so"),
            ("*.tgz", "*.linux-{arch}.node"),
            ("libanyring-*-linux-{cpu}.tar.gz", "*.so.0"),
        ]
    ],
    ids=" ".join,
)
def shipped_library(request, user_without_rust):
    [package] = (ROOT / "dist").glob(request.param[0])
    unpack = "python3 -m zipfile --extract {} ." if package.suffix == ".whl" else "tar -xzf {}"
    user_without_rust.run(unpack.format(package))
    [path] = user_without_rust.home.rglob(request.param[1])
    return lambda flag: user_without_rust.run(f"readelf --wide {flag} {path}").stdout


def test_no_symbol_is_from_a_newer_glibc(shipped_library):
    versions = re.findall(r"Name: GLIBC_([\d.]+)", shipped_library("--version-info"))
    assert max(tuple(map(int, version.split("."))) for version in versions) <= OLDEST_GLIBC


def test_no_call_can_go_to_another_libanyring(shipped_library):
    assert " anyring_" not in shipped_library("--relocs")
