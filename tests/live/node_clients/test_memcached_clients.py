"""Runs the tests of memjs and npm memcached that are written in JavaScript."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from servers import LOCALHOST, Memcached, program


def run(name, **environment):
    command = [program("node"), Path(__file__).with_name(name)]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=180)


@pytest.fixture
def public_path():
    """A folder that memcached can read, even when it runs as nobody."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.parametrize("name", ["stock.test.js", "turns.test.js"])
def test_on_plain_servers(start, name):
    run(name, SERVERS=" ".join(start(Memcached()).name for _ in range(3)))


def test_tls_and_logins(start, public_path):
    key, certificate = public_path / "key.pem", public_path / "certificate.pem"
    make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    names = ["-subj", "/CN=cache", "-addext", f"subjectAltName=IP:{LOCALHOST}"]
    subprocess.run([program("openssl"), *make, *names], check=True, capture_output=True)
    key.chmod(0o644)
    arguments = [["-Z", "-o", f"ssl_chain_cert={certificate},ssl_key={key}"]]
    for user in ("ann", "bob"):
        (public_path / user).write_text(f"{user}:{user}-secret\n")
        arguments.append(["-Y", public_path / user])
    servers = " ".join(start(Memcached(arguments=each)).name for each in arguments)
    run("secure.test.js", SERVERS=servers, CERTIFICATE=certificate.read_text())
