"""From a node's name and the user's arguments to the node's own client."""

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff

from ..._anyring import dispatch, hide_password
from ..._anyring import router as native

_ENDPOINT_ARGUMENTS = {"path": "unix_socket_path", "tls": "ssl"}
_PER_NODE = ("host", "port", "unix_socket_path", "connection_pool", "cache")
_FALSE = ("", "0", "f", "false", "n", "no")


@cache
def _defaults(client_class: Any) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(client_class).parameters.items()}


def check_arguments(arguments: Mapping[str, Any], has_connect: bool) -> None:
    if arguments.get("cache") is True:
        raise TypeError("`cache` is redis-py's own: for servers that are a cache, use `failover`")
    if arguments.get("single_connection_client"):
        raise TypeError("`single_connection_client` cannot be honoured: each node needs its own")
    for name in arguments:
        if has_connect or name in _PER_NODE:
            raise TypeError(f"`{name}` cannot be given for all nodes: set it in `connect`")


def arguments_for(name: str, client_class: Any, common: Mapping[str, Any]) -> dict[str, Any]:
    """What a URL says comes before the arguments for all nodes, as in redis-py's `from_url`."""
    endpoint = json.loads(native.redis_endpoint_json(name))
    own = {_ENDPOINT_ARGUMENTS.get(field, field): value for field, value in endpoint.items()}
    for field, text in json.loads(dispatch.url_settings_json(name)).items():
        try:
            own[field] = _url_setting(field, text, _defaults(client_class))
        except ValueError:
            raise ValueError(
                f"`{field}` in the server {hide_password(name)!r} cannot be honoured: correct "
                "it, or make each node's client in `connect`"
            ) from None
        if field.startswith("ssl_"):
            own["ssl"] = True
    if own.get("ssl") is False and endpoint.get("tls"):
        raise ValueError(f"the server {hide_password(name)!r} both asks for TLS and refuses it")
    arguments = {**common, **own}
    if arguments.get("ssl") and "unix_socket_path" in arguments:
        raise ValueError(f"redis-py has no TLS for the socket {hide_password(name)!r}")
    return arguments


def _url_setting(field: str, text: str, defaults: Mapping[str, Any]) -> Any:
    if field not in defaults or field in (*_PER_NODE, "single_connection_client", "retry"):
        raise ValueError(field)
    if isinstance(defaults[field], bool) or field == "socket_keepalive":
        return text.lower() not in _FALSE
    # redis-py knows which of its settings are numbers, but for `protocol` in older releases.
    read = redis.ConnectionPool.from_url(f"redis://?{field}={quote(text)}").connection_kwargs
    return int(text) if field == "protocol" else read.get(field, text)


class _Ours(float):
    """A timeout that we gave a client, which `connect` may hand us again."""


class Timeouts(NamedTuple):
    """In seconds. Each is None unless the user has set it."""

    reply: float | None
    connect: float | None


def adopt(client: Any, given: Mapping[str, Any], timeout: float, retry_class: Any) -> Timeouts:
    """Gives a client our defaults in place of redis-py's. `given` are the user's for certain."""
    settings, defaults = client.connection_pool.connection_kwargs, _defaults(client.__class__)

    def own(name: str) -> Any:
        value = settings.get(name)
        is_default = type(value) is _Ours or value == defaults.get(name)
        return value if name in given or not is_default else None

    timeouts = Timeouts(own("socket_timeout"), own("socket_connect_timeout"))
    settings["socket_timeout"] = timeouts.reply or _Ours(timeout)
    settings["socket_connect_timeout"] = timeouts.connect or _Ours(settings["socket_timeout"])
    # A connection's own `retry` can only connect again, since we never ask it to run a command.
    if own("retry") is None and not settings.get("retry_on_error"):
        client.set_retry(retry_class(NoBackoff(), 0))
    return timeouts


def new_connection(pool: Any, **overrides: Any) -> Any:
    """A connection like the pool's, but outside it."""
    return pool.connection_class(**(pool.connection_kwargs | overrides))


def address_of(connection: Any) -> Any:
    """Its host and port, or None for a socket's path."""
    with suppress(AttributeError):
        return connection.host, connection.port
    return None
