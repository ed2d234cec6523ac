"""The crate, as a project outside the checkout uses it."""

import re

from pages import ROOT, blocks


def test_the_manuals_examples_by_git_url(user_with_rust):
    user = user_with_rust
    # The last example needs servers, and is among the live tests.
    [adding], examples = blocks("docs/rust.md", "sh"), "".join(blocks("docs/rust.md", "rust")[:-1])
    user.run(f"cargo new --vcs none program; cd program; {adding}")
    source = f"fn main() -> anyring_core::Result<()> {{\n{examples}Ok(())\n}}\n"
    (user.home / "program/src/main.rs").write_text(source)
    printed = user.run("cd program; cargo run").stdout.splitlines()
    assert printed and printed == re.findall(r"// prints (.*)", source)


def test_the_packaged_crate_builds_on_its_own(user_with_rust):
    """Cargo unpacks what it packed and builds that, here without the optional features."""
    user_with_rust.run(
        f"cargo package --manifest-path '{ROOT}/core/Cargo.toml' "
        "--locked --allow-dirty --no-default-features"
    )
