"""docs/go.md, docs/java.md and docs/dataframes.md: their examples, and the recorded vectors."""

import doctest
import os
import re
import shutil
import subprocess
from pathlib import Path

import polars
import pytest

import replays
from anyring import Ring
from pages import ROOT, blocks
from servers import program

HERE = Path(__file__).parent
LIBRARY = ROOT / "build/lib"
JNA = "/usr/share/java/jna.jar"


def build_go(folder, example):
    shutil.copytree(ROOT / "examples/go", folder, dirs_exist_ok=True)
    for name, source in {"Main": example, "Replay": (HERE / "replay.go").read_text()}.items():
        (folder / name).mkdir()
        (folder / name / "main.go").write_text(source)
    template = (ROOT / "ffi/anyring.pc.in").read_text()
    found_here = template.replace("${prefix}/lib", str(LIBRARY)).replace("@PREFIX@", str(ROOT))
    (folder / "anyring.pc").write_text(found_here)
    settings = os.environ | {"PKG_CONFIG_PATH": str(folder), "GOPROXY": "off"}
    command = [program("go"), "build", "-o", "bin/", "./..."]
    subprocess.run(command, cwd=folder, env=settings, check=True)
    return lambda name: ["env", f"LD_LIBRARY_PATH={LIBRARY}", folder / "bin" / name]


def build_java(folder, example):
    (folder / "Main.java").write_text(example)
    sources = [folder / "Main.java", HERE / "Replay.java", ROOT / "examples/java/Ring.java"]
    subprocess.run([program("javac"), "-cp", JNA, "-d", folder, *sources], check=True)
    java = [program("java"), "-cp", f"{JNA}:{folder}", f"-Djna.library.path={LIBRARY}"]
    return lambda name: [*java, name]


@pytest.fixture(scope="module", params=["go", "java"])
def language(request, tmp_path_factory):
    """The page's example, and a function that runs it as `Main`, or else `Replay`."""
    (example,) = blocks(f"docs/{request.param}.md", request.param)
    build = {"go": build_go, "java": build_java}[request.param]
    command = build(tmp_path_factory.mktemp(request.param), example)

    def run(name, text=""):
        return subprocess.run(command(name), input=text, capture_output=True, encoding="utf-8")

    return example, run


def test_the_example(language):
    example, run = language
    done = run("Main")
    assert done.stdout.splitlines() == re.findall(r"// prints (.*)", example), done.stderr


def test_the_vectors(language):
    _, run = language
    cases = replays.cases()
    done = run("Replay", "".join(map(replays.line, cases)))
    assert cases and done.returncode == 0, done.stderr
    for case, answer in zip(cases, done.stdout.splitlines(), strict=True):
        names = [bytes.fromhex(spelled).decode() for spelled in answer.split(",")[:-1]]
        assert [[name] if name else [] for name in names] == case.expected, case.title


def test_a_bad_document_gives_the_librarys_message(language):
    _, run = language
    done = run("Replay", '{"version": 1, "scheme": "no-such-scheme", "nodes": ["a"]}\t00\n')
    assert done.returncode == 1 and "no-such-scheme" in done.stderr


@pytest.fixture(scope="module")
def dataframes():
    """The names that the page's session leaves, once it has printed what the page says."""
    page = "docs/dataframes.md"
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner().run(test, clear_globs=False)
    assert attempted and not failed
    return test.globs


def test_polars_and_duckdb_give_the_vectors(dataframes):
    for case in replays.cases():
        dataframes["ring"] = Ring.from_json(replays.line(case).split("\t")[0])
        expected = [names[0] if names else None for names in case.expected]
        table = polars.LazyFrame({"key": case.keys}).select(dataframes["server"]).collect()
        assert table["key"].to_list() == expected, case.title
        rows = dataframes["db"].execute("SELECT server(unnest(?))", [case.keys]).fetchall()
        assert [name for (name,) in rows] == expected, case.title
