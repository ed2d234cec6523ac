"""Whether a Redis is dead. A slow command, a wrong password or a busy node must move no keys."""

from contextlib import suppress
from typing import Any

from ._extras import needs_extra
from ._health import is_own_shortage
from ._redis_routing import NETWORK_ERRORS

with needs_extra("redis"):
    import redis
    from redis.exceptions import AuthenticationError, AuthorizationError, MaxClientsReachedError


def is_dead(client: redis.Redis) -> bool:
    # Outside the pool, which may have no connection to spare.
    pool = client.connection_pool
    probe = pool.connection_class(**pool.connection_kwargs)
    try:
        # Only this call asks a Sentinel for the address.
        probe.connect()
        probe.send_command("PING")
        probe.read_response()
    except (AuthenticationError, AuthorizationError, MaxClientsReachedError):
        return False
    except NETWORK_ERRORS as error:
        if isinstance(error.__context__, BrokenPipeError | ConnectionResetError):
            return not _says_anything(probe)
        return not is_own_shortage(error.__context__)
    finally:
        probe.disconnect()
    return False


def _says_anything(connection: Any) -> bool:
    """A full server sends its refusal and hangs up, which may break the handshake unread."""
    with suppress(OSError), connection._connect() as bare:
        with suppress(OSError):
            bare.sendall(b"PING\r\n")
        return bool(bare.recv(1))
    return False
