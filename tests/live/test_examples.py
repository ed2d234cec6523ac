"""The C and PHP examples, built by the commands on their pages and judged by PHP's extensions."""

import http.client
import json
import os
import pwd
import re
import subprocess

import pytest

from drivers import php
from pages import ROOT, blocks
from servers import LOCALHOST, Server, free_port

PAGE, FFI_PAGE = "docs/php.md", "examples/php-ffi/README.md"
FFI = ROOT / "examples/php-ffi"
WEIGHTS = {"10.0.0.1:11211": 1, "10.0.0.2:11211": 2, "cache-3:11311": 3, "10.0.0.4:11211": 5}
KEYS = [f"user:{number}:profile" for number in range(500)] + ["naïve", "日本語"]

# Answers a JSON question, from a request's body or from standard input.
LOCATE = """<?php
$case = json_decode(file_get_contents(PHP_SAPI === 'cli' ? 'php://stdin' : 'php://input'), true);
try {
    $ring = new Anyring\\Ring($case['weights'], $case['scheme'], $case['options']);
    echo json_encode(array_map($ring->withDown(...$case['down'])->get(...), $case['keys']));
} catch (Error $error) {
    echo json_encode($error::class . ': ' . $error->getMessage());
}
"""


def run(command, text="", **arguments):
    done = subprocess.run(command, input=text, capture_output=True, text=True, **arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder in which the page's commands ran, against a fresh install of the library."""
    folder = tmp_path_factory.mktemp("examples")
    prefix = folder / "prefix"
    as_built = [f"--old-file={file.relative_to(ROOT)}" for file in ROOT.glob("build/lib/*")]
    run(["make", *as_built, "install", f"PREFIX={prefix}"], cwd=ROOT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANYRING", str(ROOT))
        pages = PAGE, FFI_PAGE, "examples/c/README.md"
        commands = "".join(block for page in pages for block in blocks(page, "sh"))
        run(["sh", "-e"], f"PREFIX='{prefix}'\n{commands}", cwd=folder)
        patch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
        yield folder


def web_server(folder, *flags):
    port = free_port()
    return Server(["php", *flags, "-S", f"{LOCALHOST}:{port}", "-t", folder], port)


def post(server, path, text=""):
    connection = http.client.HTTPConnection(server.host, server.port)
    try:
        connection.request("POST", path, text, {"Content-Type": "application/json"})
        return connection.getresponse().read().decode()
    finally:
        connection.close()


@pytest.fixture(scope="module", params=["ffi", "ffi in a web request", "extension"])
def run_php(request, built):
    """`run_php(source, text)` runs a script that has Anyring\\Ring, and gives what it prints."""
    script = built / "script.php"

    def runner(send):
        def run_script(source, text=""):
            script.write_text(source)
            return send(text)

        return run_script

    if request.param == "ffi in a web request":
        settings = built / "php.ini"
        user = pwd.getpwuid(os.geteuid()).pw_name
        settings.write_text(blocks(FFI_PAGE, "ini")[0].replace("www-data", user))
        uncached = f"-dopcache.file_update_protection={2**30}"
        with web_server(built, "-c", settings, uncached) as server:
            yield runner(lambda text: post(server, "/script.php", text))
    else:
        flag = {
            "ffi": f"-dauto_prepend_file={FFI}/Ring.php",
            "extension": f"-dextension={built}/bindings-php/modules/anyring.so",
        }[request.param]
        yield runner(lambda text: run(["php", flag, script], text))


def question(scheme="php-memcache", weights=WEIGHTS, keys=KEYS, options=None, down=()):
    return dict(scheme=scheme, weights=weights, keys=keys, options=options or {}, down=list(down))


def php_answers(asked):
    """Where the PHP extension behind the question's scheme puts its keys."""
    names = list(asked["weights"])
    nodes = [{"name": name, "weight": weight} for name, weight in asked["weights"].items()]
    case = asked | {"nodes": nodes, "replicas": None}
    if asked["scheme"] == "php-memcache":
        indices = php.ask_memcache(case, "consistent")
    else:
        indices = php.ask_memcached(case, "ketama")
    return [None if index is None else names[index] for index in indices]


@pytest.mark.parametrize(
    "asked",
    [
        question(),
        question("libmemcached"),
        question(keys=["a b", "nul\0inside", "k" * 300, ""]),
        question(options={"hash": "fnv", "max_failover_attempts": 1}, down=list(WEIGHTS)[1::2]),
        question(options={"allow_failover": False}, down=["cache-3:11311"]),
    ],
    ids=["memcache", "memcached", "odd keys", "failover", "no failover"],
)
def test_the_class_agrees_with_php(run_php, asked):
    assert json.loads(run_php(LOCATE, json.dumps(asked))) == php_answers(asked)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (question("php-memcached"), "ValueError: .*libmemcached"),
        (question(weights={"a": -1}), "ValueError: .*-1"),
        (question(weights={"a": "b"}), "TypeError: .*weight.*string"),
        (question(weights={"a\0b": 1}), "ValueError: .*NUL"),
        (question(options={"colour": "red"}), "ValueError: .*colour"),
        (question(options={"hash": []}), "TypeError: .*option.*array"),
        (question(down=["stranger"]), "ValueError: .*stranger"),
        (question(down=["cache-3:11311\0"]), "ValueError: .*NUL"),
    ],
)
def test_the_class_names_bad_input(run_php, asked, message):
    assert re.match(message, json.loads(run_php(LOCATE, json.dumps(asked))), re.DOTALL)


def test_the_page_shows_what_its_example_prints(run_php):
    example = "use Anyring\\Ring;" + next(it for it in blocks(PAGE, "php") if "withDown" in it)
    assert run_php(f"<?php {example}").split() == re.findall(r"// prints (\S+)", example)


def test_a_web_request_needs_the_preloading(built, start):
    script = f"<?php require '{FFI}/Ring.php'; ?>{LOCATE}"
    (built / "plain.php").write_text(script)
    answer = post(start(web_server(built)), "/plain.php", json.dumps(question()))
    assert "ffi.enable" in answer


@pytest.mark.parametrize("scheme", ["php-memcache", "libmemcached"])
def test_the_c_program_agrees_with_php_and_frees_everything(built, scheme):
    servers = "\n".join(f"{name} {weight}" for name, weight in WEIGHTS.items())
    valgrind = ["valgrind", "--error-exitcode=1", "--leak-check=full"]
    printed = run([*valgrind, built / "find_server", scheme, servers, *KEYS])
    assert printed.split() == php_answers(question(scheme))


def test_the_c_program_names_bad_input(built):
    done = subprocess.run([built / "find_server", "ketema", "a", "k"], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"ketema" in done.stderr
