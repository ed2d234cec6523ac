"""memcached servers that ask for TLS or a login, and a slow link to any server."""

import contextlib
import socket
import subprocess
import threading
import time

from servers import LOCALHOST, Memcached, free_port, program

USERNAME, PASSWORD = "app", "open-sesame"


def certificate(directory, name):
    """The path of a new self-signed certificate for loopback, with its key beside it."""
    cert, key = directory / f"{name}.pem", directory / f"{name}.key"
    command = [program("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    command += ["-addext", f"subjectAltName=IP:{LOCALHOST}", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    key.chmod(0o644)
    return cert


def with_tls(cert):
    options = f"ssl_chain_cert={cert},ssl_key={cert.with_suffix('.key')}"
    return Memcached(arguments=["-Z", "-o", options])


def with_text_login(directory):
    (directory / "users").write_text(f"{USERNAME}:{PASSWORD}\n")
    return Memcached(arguments=["-Y", directory / "users"])


def with_sasl(directory):
    """It speaks only the binary protocol."""
    database = directory / "sasldb"
    add = [program("saslpasswd2"), "-p", "-c", "-a", "memcached", "-f", database, USERNAME]
    subprocess.run(add, input=PASSWORD.encode(), check=True)
    database.chmod(0o644)
    (directory / "memcached.conf").write_text(f"mech_list: plain\nsasldb_path: {database}\n")
    server = Memcached(arguments=["-S"])
    server.command[:0] = [program("env"), f"SASL_CONF_PATH={directory}"]
    return server


class SlowLink:
    """Stands for `server`, and carries `rate` bytes a second each way on each connection."""

    def __init__(self, server, rate):
        self._server, self._rate = server, rate
        self._listener = socket.create_server((LOCALHOST, free_port()))
        self.name = f"{LOCALHOST}:{self._listener.getsockname()[1]}"

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], self._server.connect()
                for way in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, target):
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                time.sleep(len(data) / self._rate)
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
