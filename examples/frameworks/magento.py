"""Finds who is logged in to a Magento site. See docs/frameworks.md."""

import zlib

from redis import Redis

from anyring.clients.values import PhpSessionData

store, variables = Redis("127.0.0.1", 6379, db=2), PhpSessionData()


def user(cookie: str) -> object:
    if data := store.hget("sess_" + cookie.replace("%2C", ","), "data"):
        plain = zlib.decompress(data[4:]) if data.startswith(b":gz:") else data
        return (variables.deserialize("session", plain).get("customer_base") or {}).get(
            "customer_id"
        )
    return None
