"""Finds who is logged in to a Symfony site. See docs/frameworks.md."""

import re

from anyring.clients.pymemcache import HashClient
from anyring.clients.values import PhpMemcached, PhpSessionData

servers = "127.0.0.1:11211,127.0.0.1:11212"
store = HashClient(servers, scheme="libmemcached", values=PhpMemcached(text=False))
variables = PhpSessionData()


def user(cookie: str) -> object:
    found = re.fullmatch(r"[\w,-]{22,200}", cookie.replace("%2C", ","), re.ASCII)
    if data := found and store.get(f"sf2s{found[0]}"):
        return variables.deserialize("session", data)["_sf2_attributes"].get("user_id")
    return None
