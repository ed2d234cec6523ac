"""Telling a dead server from a failed call. Only one that fails on a new connection is dead."""

import errno
import socket
import ssl

PROBE_KEY = "anyring-probe"
"""A probe reads a key, because proxies close the connection on most other commands."""

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


def is_own_shortage(error: BaseException | None) -> bool:
    """Whether this machine ran out of something, which says nothing of the server."""
    return isinstance(error, OSError) and error.errno in _SHORTAGES


def is_stale(connection: socket.socket | None) -> bool:
    """Whether an idle connection was closed, or holds a reply that nobody waits for."""
    if connection is None:
        return False
    timeout = connection.gettimeout()
    connection.setblocking(False)
    try:
        connection.recv(1)
    except OSError as error:
        return not isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    finally:
        connection.settimeout(timeout)
    return True
