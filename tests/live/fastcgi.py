"""php-fpm with the extension, and requests to it."""

import struct
from urllib.parse import urlencode

from servers import LOCALHOST, Server, free_port

BEGIN, END, PARAMETERS, INPUT, OUTPUT = 1, 3, 4, 5, 6
KEEP_CONNECTION = 1


def record(kind, content=b""):
    return struct.pack(">BBHHH", 1, kind, 1, len(content), 0) + content


class Fpm(Server):
    """Serves one script. It has no other extension than OPcache, unless `flags` add one."""

    def __init__(self, php, folder, script, workers=1, flags=()):
        port = free_port()
        self.script = script
        settings = folder / f"fpm-{port}.conf"
        settings.write_text(
            f"[global]\nerror_log = {folder}/log\n"
            f"[www]\nlisten = {LOCALHOST}:{port}\npm = static\npm.max_children = {workers}\n"
        )
        fpm = "php-fpm" + php.run(["-r", "echo PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION;"])
        flags = ["-dzend_extension=opcache", "-ddisplay_errors=0", "-dhtml_errors=0", *flags]
        flags += ["-dopcache.file_update_protection=0", "--allow-to-run-as-root", "--nodaemonize"]
        super().__init__([fpm, "-n", php.extension, *flags, "--fpm-config", settings], port)


class Browser:
    """One FastCGI connection, which keeps a worker to itself. It is a context manager."""

    def __init__(self, fpm):
        self._script = fpm.script
        self._connection = fpm.connect()
        self._replies = self._connection.makefile("rb")

    def send(self, query):
        given = {"SCRIPT_FILENAME": str(self._script), "REQUEST_METHOD": "GET"}
        given["QUERY_STRING"] = urlencode(query) if isinstance(query, dict) else str(query)
        pairs = b"".join(
            struct.pack(">II", 2**31 | len(name), 2**31 | len(value)) + (name + value).encode()
            for name, value in given.items()
        )
        begin = record(BEGIN, struct.pack(">HB5x", 1, KEEP_CONNECTION))
        end = record(PARAMETERS) + record(INPUT)
        self._connection.sendall(begin + record(PARAMETERS, pairs) + end)

    def receive(self):
        page, kind = b"", None
        while kind != END:
            kind, length, padding = struct.unpack(">xBxxHBx", self._replies.read(8))
            content = self._replies.read(length + padding)[:length]
            page += content if kind == OUTPUT else b""
        return page.decode().partition("\r\n\r\n")[2]

    def __call__(self, query):
        """The page's text."""
        self.send(query)
        return self.receive()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._replies.close()
        self._connection.close()
