"""Relays that hold each request for a millisecond. It prints their ports, and runs until EOF."""

import contextlib
import socket
import sys
import threading
import time

DELAY = 0.001
HOST = "127.0.0.1"


def _carry(source: socket.socket, target: socket.socket, delay: float) -> None:
    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            if delay:
                time.sleep(delay)
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _serve(listener: socket.socket, port: int) -> None:
    while True:
        client, _ = listener.accept()
        server = socket.create_connection((HOST, port))
        for way in ((client, server, DELAY), (server, client, 0)):
            threading.Thread(target=_carry, args=way, daemon=True).start()


def main() -> None:
    listeners = {int(port): socket.create_server((HOST, 0)) for port in sys.argv[1:]}
    for port, listener in listeners.items():
        threading.Thread(target=_serve, args=(listener, port), daemon=True).start()
    print(*(listener.getsockname()[1] for listener in listeners.values()), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
