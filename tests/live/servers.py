"""Real server processes on loopback, for root and plain users alike."""

import collections
import contextlib
import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from urllib.parse import unquote_to_bytes

LOCALHOST = "127.0.0.1"
TIMEOUT = 30

# The kernel may offer a port again before its server has bound it, or while that is stopped.
_promised_ports = collections.deque(maxlen=256)


class NotLocal(ValueError):
    """An address that the tests may hash but must never bind or connect to."""


def program(name):
    """The path of an installed program. Debian leaves sbin off a plain user's PATH."""
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        raise FileNotFoundError(f"{name} is not installed; see .ci/debian-packages.txt")
    return path


def loopback(name):
    """The (host, port) of `name`, which must be an IPv4 loopback literal with a port."""
    host, _, port = name.rpartition(":")
    with contextlib.suppress(ValueError):
        if ipaddress.IPv4Address(host).is_loopback:
            return host, int(port)
    raise NotLocal(f"{name} is not a loopback address with a port")


def reserve(name):
    """A socket bound to `name` but not listening, so connections to it are refused.

    Fails if another process listens there.
    """
    address = loopback(name)
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        holder.bind(address)
    except OSError as error:
        holder.close()
        raise OSError(error.errno, f"cannot bind {name}: {error.strerror}") from None
    return holder


def free_port(host=LOCALHOST):
    while True:
        with reserve(f"{host}:0") as holder:
            port = holder.getsockname()[1]
        if port not in _promised_ports:
            _promised_ports.append(port)
            return port


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)


class Server:
    """A foreground process that listens on host:port. As a context manager it runs for the block.

    The command must itself bind loopback only. It runs in an empty directory of its own.
    """

    def __init__(self, command, port, host=LOCALHOST):
        self.command = [program(str(command[0])), *map(str, command[1:])]
        self.host = host
        self.port = port
        self.name = f"{host}:{port}"
        self._process = None

    def start(self):
        """Start the process and return once it accepts connections."""
        # Otherwise a stranger on this port would pass for our server.
        reserve(self.name).close()
        self._directory = tempfile.TemporaryDirectory(prefix="anyring-")
        self._log = os.path.join(self._directory.name, "output.log")
        with open(self._log, "ab") as log:
            self._process = subprocess.Popen(
                self.command,
                cwd=self._directory.name,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._accepts, f"{self.command[0]} on {self.name}")
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        """End the process, if it runs, and wait until it has gone."""
        if self._process is None:
            return
        self._end(self._process)
        self._process.wait()
        self._process = None
        self._directory.cleanup()

    def restart(self):
        """Start afresh on the same address, with no data kept."""
        self.stop()
        return self.start()

    @contextlib.contextmanager
    def frozen(self):
        """For the block, the kernel accepts connections but nothing answers them."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def output(self):
        """All that the running process has printed."""
        with open(self._log, errors="replace") as log:
            return log.read()

    def connect(self):
        return socket.create_connection((self.host, self.port), TIMEOUT)

    def _end(self, process):
        # SIGTERM first, so that a server with workers takes them along.
        process.terminate()
        try:
            process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            process.kill()

    def _accepts(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} exited at start:\n{self.output()}")
        try:
            self.connect().close()
        except ConnectionRefusedError:
            return False
        return True

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


class Memcached(Server):
    """memcached, on a free port unless given one. `arguments` go on its command line."""

    def __init__(self, port=None, host=LOCALHOST, arguments=(), path="memcached"):
        port = port or free_port(host)
        user = ["-u", "nobody"] if os.geteuid() == 0 else []
        command = [path, "-l", host, "-p", port, "-U", 0, "-t", 1, *user, *arguments]
        super().__init__(command, port, host)

    def items(self):
        """Every stored key and its value, as bytes."""
        with self.connect() as connection, connection.makefile("rb") as replies:

            def crawler_starts():
                connection.sendall(b"lru_crawler metadump hash\r\n")
                return not (replies.peek().startswith(b"BUSY") and replies.readline())

            wait_until(crawler_starts, "memcached's crawler")
            lines = iter(replies.readline, b"END\r\n")
            keys = [unquote_to_bytes(line.split()[0].removeprefix(b"key=")) for line in lines]
            items = {}
            for key in keys:
                connection.sendall(b"get %b\r\n" % key)
                for header in iter(replies.readline, b"END\r\n"):
                    items[key] = replies.read(int(header.split()[-1]) + 2)[:-2]
            return items

    def flush(self):
        with self.connect() as connection:
            connection.sendall(b"flush_all\r\n")
            assert connection.recv(16) == b"OK\r\n"

    def _end(self, process):
        # memcached looks for SIGTERM only once a second, and has nothing to clean up.
        process.kill()


class Redis(Server):
    """redis-server with no persistence. With `cluster`, an empty Redis Cluster node."""

    def __init__(self, port=None, host=LOCALHOST, arguments=(), cluster=False, path="redis-server"):
        port = port or free_port(host)
        command = [path, "--bind", host, "--port", port, "--save", ""]
        if cluster:
            command += ["--cluster-enabled", "yes", "--cluster-port", free_port(host)]
            command += ["--bind-source-addr", host, "--cluster-announce-ip", host]
        super().__init__([*command, *arguments], port, host)

    def _end(self, process):
        process.kill()
