"""Finds who is logged in to a Laravel site. See docs/frameworks.md."""

import base64
import hmac
import json
import os
from urllib.parse import unquote

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from redis import Redis

from anyring.clients.values import PhpRedis

KEY = base64.b64decode(os.environ["APP_KEY"].removeprefix("base64:"))
USER = "login_web_59ba36addc2b2f9401580f014c7f58ea4e30989d"
store, outer, inner = Redis("127.0.0.1", 6379), PhpRedis("php", text=False), PhpRedis("php")


def session_id(cookie: str) -> bytes | None:
    try:
        parts = json.loads(base64.b64decode(unquote(cookie)))
        mac = hmac.digest(KEY, (parts["iv"] + parts["value"]).encode(), "sha256")
        if not hmac.compare_digest(mac.hex(), parts["mac"]):
            return None
    except (ValueError, KeyError, TypeError):
        return None
    cipher = Cipher(algorithms.AES(KEY), modes.CBC(base64.b64decode(parts["iv"])))
    plain = cipher.decryptor().update(base64.b64decode(parts["value"]))
    start = hmac.digest(KEY, b"laravel_sessionv2", "sha1").hex().encode() + b"|"
    return plain[len(start) : -plain[-1]] if plain.startswith(start) else None


def user(cookie: str) -> object:
    found = session_id(cookie)
    data = found and store.get(b"laravel_database_laravel_cache:" + found)
    if data:
        return inner.deserialize("session", outer.deserialize("session", data)).get(USER)
    return None
