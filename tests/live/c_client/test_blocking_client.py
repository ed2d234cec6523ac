"""The blocking client, from C and from Rust, on real servers."""

import contextlib
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from anyring import Ring
from pages import ROOT, blocks
from relay import Relay
from servers import LOCALHOST, TIMEOUT, Memcached, free_port, program, reserve


def build(source, folder):
    built, library = folder / source.stem, ROOT / "build/lib"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-L{library}"]
    link = ["-lanyring", "-lpthread", f"-Wl,-rpath,{library}", "-o", built]
    subprocess.run(["cc", *flags, source, *link], check=True)
    return built


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=4 * TIMEOUT)


def printed(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def listed(servers):
    return ",".join(server.name for server in servers)


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    return build(Path(__file__).with_name("scenarios.c"), tmp_path_factory.mktemp("c"))


@contextlib.contextmanager
def conversation(*command):
    """Gives a function that lets the program go on, and gives the next line that it prints."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", str(2 * TIMEOUT), *command], **pipes) as process:
        assert process.stdout.readline() == "freeze\n"

        def go_on():
            print(file=process.stdin, flush=True)
            return process.stdout.readline()

        yield go_on
    assert process.returncode == 0


def test_every_command_leaks_nothing_and_finds_the_rings_server(scenarios, memcached_pool):
    valgrind = [program("valgrind"), "--quiet", "--error-exitcode=1", "--leak-check=full"]
    printed(*valgrind, scenarios, "commands", listed(memcached_pool))
    ring = Ring([server.name for server in memcached_pool], "php-memcache")
    places = {key.decode(): server.name for server in memcached_pool for key in server.items()}
    assert len(places) > 150 and places == {key: ring.get(key) for key in places}


def test_a_set_that_a_proxy_did_not_store_is_an_error(scenarios, start):
    relay = start(Relay(start(Memcached())))
    relay.before(b"set word", lambda: setattr(relay, "garbage", b"NOT_STORED\r\n"))
    done = run(scenarios, "commands", relay.name)
    assert done.returncode == 1 and "refused the command: NOT_STORED" in done.stderr


def test_threads_share_a_client(scenarios, memcached_pool):
    printed(scenarios, "threads", listed(memcached_pool))


def test_forks_while_the_clients_thread_runs(scenarios, start):
    dead = f"{LOCALHOST}:{free_port()}"
    with reserve(dead):
        printed(scenarios, "forks", f"{start(Memcached()).name},{dead}")


def test_a_signal_ends_a_call_and_its_reply_goes_to_no_other(scenarios, start):
    server = start(Memcached())
    with conversation(scenarios, "interrupt", server.name) as go_on:
        with server.frozen():
            assert go_on() == "thaw\n"
        go_on()


def test_a_server_returns_to_an_idle_client_and_loses_its_old_value(scenarios, start):
    servers = [start(Memcached()) for _ in range(2)]
    with conversation(scenarios, "idle", listed(servers)) as go_on:
        [home] = (server for server in servers if server.items() == {b"key": b"old"})
        with home.frozen():
            change = json.loads(go_on())
        assert (change["name"], change["up"]) == (home.name, False)
        assert "timed out" in change["line"]
        assert json.loads(go_on())["up"] and home.items() == {}
        go_on()


@pytest.fixture(scope="module")
def pem():
    """`pem[name]` is a file with a key and its certificate, which memcached's user can read."""
    with tempfile.TemporaryDirectory(prefix="anyring-") as name:
        folder, files = Path(name), {}
        folder.chmod(0o755)
        for name, host in [
            ("authority", None),
            ("stranger", None),
            ("server", LOCALHOST),
            ("client", LOCALHOST),
            ("elsewhere", "127.0.0.2"),
        ]:
            command = [program("openssl"), "req", "-x509", "-nodes", "-subj", f"/CN={name}"]
            command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "-"]
            if host:
                command += ["-CA", files["authority"], "-addext", f"subjectAltName=IP:{host}"]
                command += ["-addext", "basicConstraints=CA:FALSE"]
            files[name] = folder / f"{name}.pem"
            files[name].write_text("\n".join(printed(*command)))
            files[name].chmod(0o644)
        yield files


def with_tls(pem, name, asks_for_certificate):
    options = f"ssl_chain_cert={pem[name]},ssl_key={pem[name]}"
    if asks_for_certificate:
        options += f",ssl_ca_cert={pem['authority']},ssl_verify_mode=2"
    return Memcached(arguments=["-Z", "-o", options])


@pytest.mark.parametrize("scenario", ["commands", "threads"])
@pytest.mark.parametrize("has_certificate", [False, True])
def test_tls(scenarios, start, pem, scenario, has_certificate):
    servers = [start(with_tls(pem, "server", has_certificate)) for _ in range(2)]
    own = [pem["client"]] if has_certificate else []
    printed(scenarios, scenario, listed(servers), pem["authority"], *own)


@pytest.mark.parametrize(
    ("served", "given", "cause"),
    [
        ("server", ["stranger", "client"], "UnknownIssuer"),
        ("elsewhere", ["authority", "client"], "not valid for name"),
        # The server's alert and its hanging up race each other.
        ("server", ["authority"], "CertificateRequired|reset|pipe"),
        ("server", ["authority", "stranger"], "UnknownCA|reset|pipe"),
    ],
)
def test_tls_without_trust(scenarios, start, pem, served, given, cause):
    server = start(with_tls(pem, served, asks_for_certificate=True))
    done = run(scenarios, "commands", server.name, *map(pem.get, given))
    assert done.returncode == 1 and re.search(cause, done.stderr), done.stderr


def test_asking_for_tls_never_gives_clear_text(scenarios, start, pem):
    server = start(Memcached())
    assert run(scenarios, "commands", server.name, pem["authority"]).returncode == 1
    assert server.items() == {}


def test_the_example(memcached_pool, tmp_path):
    example = build(ROOT / "examples/c/count_visits.c", tmp_path)
    pages = ["home", "about", "home"]
    assert printed(example, "php-memcache", listed(memcached_pool), *pages) == ["1", "1", "2"]


def on_real_servers(source, start):
    return re.sub(r"127\.0\.0\.1:\d+", lambda _: start(Memcached()).name, source)


def test_the_manual_for_c(start, tmp_path):
    source = tmp_path / "manual.c"
    source.write_text(on_real_servers(blocks("docs/c.md", "c")[1], start))
    assert printed(build(source, tmp_path)) == re.findall(r"// prints (.*)", source.read_text())


def test_the_manual_for_rust(start):
    """The page shows the body of an example, which Cargo builds."""
    shown = blocks("docs/rust.md", "rust")[-1]
    example = (ROOT / "net/examples/greeting.rs").read_text()
    assert "".join(shown.split()) in "".join(example.split())
    cargo = ["cargo", "run", "--quiet", "--locked", "--package=anyring-net", "--example=greeting"]
    servers = [start(Memcached()).name for _ in range(2)]
    lines = subprocess.check_output([*cargo, *servers], cwd=ROOT, text=True).splitlines()
    assert lines == re.findall(r"// prints (.*)", shown)
