"""The packages for ARM Linux, run under QEMU, and those for macOS, which can only be read."""

import os
import re
import subprocess

import pytest

from pages import ROOT

ARM_SYSTEM = ROOT / "build/runtimes/arm"
# This CPU does not sign pointers, which QEMU does very slowly.
QEMU = f"qemu-aarch64 -cpu cortex-a72 -L {ARM_SYSTEM}"
MACS = {"darwin-arm64": ("arm64", "aarch64"), "darwin-x64": ("x86_64", "x86_64")}


def test_the_c_tarball_on_arm(user_without_rust):
    user = user_without_rust
    user.environment["CC"] = "aarch64-linux-gnu-gcc"
    user.environment["PLATFORM"] = "linux-aarch64"
    user.follow("dist/libanyring-")
    user.follow("-Wl,-rpath")
    user.check_answers(f"{QEMU} ./main")
    user.check_command(f"{QEMU} anyring-c/bin/anyring")


def test_the_wheel_on_arm(user_without_rust):
    user = user_without_rust
    choice = "--platform manylinux2014_aarch64 --only-binary :all: --target ."
    user.run(f'python3 -m pip install --no-index --find-links "$ANYRING/dist" {choice} anyring')
    user.check_answers(f"{QEMU} {ARM_SYSTEM}/usr/bin/python3 replay.py")


def test_the_npm_package_picks_the_addon_for_arm(user_without_rust):
    user = user_without_rust
    user.follow("dist/anyring-*.tgz")
    user.check_answers(f"{QEMU} {ARM_SYSTEM}/usr/bin/node replay.mjs")


def objdump(*arguments):
    return subprocess.check_output(["llvm-objdump", "--macho", *arguments], text=True)


@pytest.mark.parametrize("platform", sorted(MACS.keys() & os.environ["PLATFORMS"].split()))
def test_the_libraries_for_macos_need_only_the_system(user_without_rust, platform):
    user, (cpu, rusts_cpu) = user_without_rust, MACS[platform]
    user.follow("dist/anyring-*.tgz")
    user.run(f'python3 -m zipfile --extract "$ANYRING"/dist/*-macosx_11_0_{cpu}.whl .')
    user.run(f'tar -xzf "$ANYRING"/dist/libanyring-*-macos-{rusts_cpu}.tar.gz --strip-components=1')
    entry_points = {
        f"node_modules/anyring/bindings-node/anyring.{platform}.node": "_napi_register_module_v1",
        "anyring/_anyring.abi3.so": "_PyInit__anyring",
        "lib/libanyring.dylib": "_anyring_ring_get",
    }
    for file, entry_point in entry_points.items():
        headers = objdump("--private-headers", user.home / file)
        assert cpu.upper() in headers and "minos 11.0" in headers
        # macOS on ARM loads no code that is not signed.
        assert cpu != "arm64" or "LC_CODE_SIGNATURE" in headers
        needed = re.findall(r"LC_LOAD_DYLIB\n.*\n\s*name (\S+)", headers)
        assert needed and all(library.startswith("/usr/lib/") for library in needed)
        assert entry_point in objdump("--exports-trie", user.home / file).split()
    assert "@rpath/libanyring.0.dylib" in objdump("--dylib-id", user.home / "lib/libanyring.dylib")
