"""A TCP relay on loopback, which breaks connections while the server behind it stays up."""

import contextlib
import select
import socket
import struct
import threading
import time

from servers import LOCALHOST, free_port


class Relay:
    """Stands for `server` under a name of its own. As a context manager it runs for the block."""

    def __init__(self, server):
        self.server = server
        self._listener = socket.create_server((LOCALHOST, free_port()))
        self.name = f"{LOCALHOST}:{self._listener.getsockname()[1]}"
        self._connections = []
        self.replies_to_lose = 0
        """For each of the next so many replies, the client gets a reset instead."""
        self.garbage = None
        """While it is set, the client gets this in place of each reply."""
        self._deaf = set()
        self.lag = 0
        """The seconds by which each reply is held up."""
        self._signs, self._held, self._trigger = (), [], None

    def hold(self, *signs):
        """The next request that has all these bytes is kept back, even if its client leaves."""
        self._signs = signs

    def before(self, sign, action):
        """Runs the action before the next request that has these bytes goes on."""
        self._trigger = sign, action

    def is_holding(self):
        return bool(self._held)

    def release(self):
        """The request arrives at last. Gives the start of its reply."""
        with self.server.connect() as server:
            server.sendall(self._held.pop())
            return server.recv(1 << 16)

    def half_close(self, silently=False):
        """Open connections drop their requests. Unless `silently`, the client gets a FIN."""
        for client, _ in self._connections:
            self._deaf.add(client)
            if not silently:
                with contextlib.suppress(OSError):
                    client.shutdown(socket.SHUT_WR)

    def close_connections(self):
        """End every open connection, as a server does with idle ones."""
        while self._connections:
            client, thread = self._connections.pop()
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            thread.join()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                thread = threading.Thread(target=self._carry, args=[client])
                self._connections.append((client, thread))
                thread.start()

    def _carry(self, client):
        with contextlib.suppress(OSError), client, self.server.connect() as server:
            while True:
                source, *_ = select.select([client, server], [], [])[0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is server and self.replies_to_lose:
                    self.replies_to_lose -= 1
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    return
                if source is client and self._trigger and self._trigger[0] in data:
                    (_, action), self._trigger = self._trigger, None
                    action()
                if source is client and self._signs and all(it in data for it in self._signs):
                    self._signs = ()
                    self._deaf.add(client)
                    self._held.append(data)
                if source is server:
                    time.sleep(self.lag)
                    client.sendall(self.garbage or data)
                elif client not in self._deaf:
                    server.sendall(data)

    def __enter__(self):
        self._acceptor = threading.Thread(target=self._accept)
        self._acceptor.start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.close_connections()
