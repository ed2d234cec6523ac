"""Each way to install that compiles anyring on the user's machine."""

import pytest


@pytest.mark.parametrize("source", ['pip install "git+', "dist/anyring-*.tar.gz"])
def test_pip(user_with_rust, source):
    user_with_rust.enter_virtual_environment()
    user_with_rust.follow(source)
    user_with_rust.check_answers("python replay.py")


@pytest.mark.parametrize("source", ['npm install "git+', "npm pack"])
def test_npm(user_with_rust, source):
    user_with_rust.follow(source)
    user_with_rust.check_answers("node replay.mjs")


def test_npm_without_rust_says_that_it_needs_it(user_without_rust):
    refusal = user_without_rust.follow("npm pack", succeeds=False)
    assert "needs Rust's cargo on PATH" in refusal.stderr


def test_make_install_linked_shared_and_static(user_with_rust):
    user = user_with_rust
    user.follow("PREFIX=")
    user.check_command("anyring-c/bin/anyring")

    user.follow("-Wl,-rpath")
    assert f"{user.home}/anyring-c/lib/libanyring.so.0" in user.run("ldd main").stdout
    user.check_answers("./main")

    user.follow("libanyring.a")
    user.run("rm -r anyring-c")
    user.check_answers("./main")
