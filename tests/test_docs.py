"""The manual's examples run and print what it says, and its links lead somewhere.

The pages on clients, PHP, the command and installing are run by the tests of those parts.
"""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

from anyring import schemes
from pages import ROOT, blocks

PATTERNS = "*.md", "[!.]*/README.md", "docs/**/*.md", "examples/*/README.md", "tests/*/README.md"
PAGES = [page for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/config.md",
        "docs/python.md",
        "docs/choosing.md",
        "docs/routing.md",
        "docs/analysis.md",
        "docs/document.md",
        *(f"docs/schemes/{page.name}" for page in sorted(ROOT.glob("docs/schemes/*.md"))),
        "docs/values.md",
    ],
)
def test_python(page):
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(
        optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    ).run(test)
    assert attempted and not failed


def test_the_packages_docstring():
    failed, attempted = doctest.testmod(sys.modules["anyring"])
    assert attempted and not failed


def assert_prints_its_comments(command, source):
    """What a program prints must be the comments that end its lines with `// prints`."""
    printed = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert printed and printed == re.findall(r"// prints (.*)", source)


@pytest.mark.parametrize("page", ["docs/node.md", "docs/values.md"])
def test_javascript(page):
    source = "".join(blocks(page, "js"))
    assert_prints_its_comments(["node", "-e", source], source)


@pytest.mark.parametrize("page", ["docs/c.md", "docs/values.md"])
def test_c(page, tmp_path):
    # A client needs servers, and is among the live tests.
    source = "".join(block for block in blocks(page, "c") if "anyring_client_new" not in block)
    library = ROOT / "build" / "lib"
    flags = ["-std=c99", "-Wall", "-Werror", f"-I{ROOT / 'include'}", "-o", tmp_path / "example"]
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lanyring"]
    subprocess.run(["cc", *flags, "-x", "c", "-", *linking], input=source.encode(), check=True)
    assert_prints_its_comments([tmp_path / "example"], source)


def test_the_readmes_commands():
    sessions = re.split(r"^\$ ", "".join(blocks("README.md", "console")), flags=re.MULTILINE)[1:]
    assert sessions
    for session in sessions:
        command, _, shown = session.partition("\n")
        environment = {"PATH": str(Path(sys.executable).parent)}
        printed = subprocess.check_output(command, shell=True, env=environment, text=True)
        assert printed.split() == shown.split()


def test_every_scheme_and_option_has_a_page():
    texts = [page.read_text(encoding="utf-8") for page in ROOT.glob("docs/schemes/[a-z]*.md")]
    for scheme in schemes():
        names = [f"`{name}`" for name in (scheme.name, *scheme.options)]
        assert any(all(name in text for name in names) for text in texts), scheme.name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(
        r"\]\(([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
