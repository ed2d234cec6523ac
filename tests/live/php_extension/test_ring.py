"""Anyring\\Ring on the command line."""

import dataclasses
import json
import subprocess
from pathlib import Path

import recorded
from pages import ROOT
from servers import program

HERE = Path(__file__).parent


def test_every_recorded_answer(php):
    def signed(key):
        return key - 2**64 if isinstance(key, int) and key >= 2**63 else key

    cases = recorded.cases()
    given = [dataclasses.asdict(case) | {"keys": list(map(signed, case.keys))} for case in cases]
    answers = php.run(["-dmemory_limit=1G", HERE / "replay.php"], json.dumps(given))
    for case, answer in zip(cases, json.loads(answers), strict=True):
        assert answer == case.expected, case.title


def test_what_earlier_releases_stored(php):
    stored = json.loads((ROOT / "tests/stored/version-1.json").read_bytes())
    source = """
        $rings = array_map(Ring::fromJson(...), array_column($given['rings'], 'document'));
        return array_map(fn ($r) => [$r->fingerprint(), $r->getMany($given['keys'])], $rings);"""
    expected = [[ring["fingerprint"], ring["nodes"]] for ring in stored["rings"]]
    assert php.evaluate(source, stored) == expected


def test_every_call_under_valgrind(php):
    assert php.run(["-n", HERE / "calls.php"], under=php.valgrind) == "done"


def test_parse_takes_the_scheme_and_pool_from_a_configuration(php):
    upstream = "upstream %s { hash $uri consistent; server %s; }\n"
    source = "$ring = Ring::parse($given, options: ['pool' => 'b']);"
    source += "return [$ring->scheme(), $ring->names()];"
    text = upstream % ("a", "127.0.0.1:81") + upstream % ("b", "127.0.0.1:82")
    assert php.evaluate(source, text) == ["nginx", ["127.0.0.1:82"]]


def test_the_cache_is_bounded_in_bytes(php):
    source = """
        foreach ([1, 2, 3, 10] as $millions) {
            new Anyring\\Ring(['a', 'b'], 'maglev', ['table_size' => 65537]);
            Anyring\\Ring::parse('a #' . str_repeat("$millions", 25 << 20), 'ketama');
        }
        Anyring\\Ring::parse('a #' . str_repeat('x', 65 << 20), 'ketama');
        (new ReflectionExtension('anyring'))->info();"""
    lines = php.run(["-dmemory_limit=1G", "-r", source]).splitlines()
    counters = dict(line.split(" => ") for line in lines if " => " in line)
    assert (counters["Rings built"], counters["Rings kept"]) == ("6", "2")
    assert 50 << 20 < int(counters["Bytes kept"]) <= 64 << 20


def test_the_source_compiles_with_no_warning():
    includes = subprocess.check_output([program("php-config"), "--includes"], text=True)
    flags = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror", "-D_GNU_SOURCE"]
    flags += [f"-I{ROOT / 'include'}", f"-I{ROOT / 'build/php/source'}"]
    flags += includes.replace("-I", "-isystem").split()
    subprocess.run(["cc", "-fsyntax-only", *flags, *ROOT.glob("bindings-php/*.c")], check=True)


def test_the_stub_describes_the_class(php, tmp_path):
    stub = (ROOT / "bindings-php/stubs/Ring.php").read_text()
    (tmp_path / "stub.php").write_text(stub.replace("namespace Anyring;", "namespace Stub;"))
    source = """
        require $given;
        $parameter = fn ($it) => [(string) $it, count($it->getAttributes())];
        $method = fn ($it) => [$it->name, $it->getModifiers(), (string) $it->getReturnType(),
            array_map($parameter, $it->getParameters())];
        $class = fn ($it) => [$it->getInterfaceNames(), array_map($method, $it->getMethods())];
        return array_map(fn ($name) => json_encode($class(new \\ReflectionClass($name))),
            [Ring::class, \\Stub\\Ring::class]);"""
    real, described = php.evaluate(source, str(tmp_path / "stub.php"))
    assert json.loads(real) == json.loads(
        described.replace("Stub", "Anyring").replace("NULL", "null")
    )
