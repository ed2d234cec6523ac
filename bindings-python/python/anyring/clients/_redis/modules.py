"""redis-py's commands for Redis's modules, such as `json()`, over the shards."""

from types import SimpleNamespace
from typing import Any


class Modules:
    """`ft()` is missing, since an index covers one node. So is a module's own `pipeline()`."""

    _stock_class: Any

    def json(self, *args: Any, **kwargs: Any) -> Any:
        return _as_stock(self).json(*args, **kwargs)

    def ts(self) -> Any:
        return _as_stock(self).ts()

    def bf(self) -> Any:
        return _as_stock(self).bf()

    def cf(self) -> Any:
        return _as_stock(self).cf()

    def cms(self) -> Any:
        return _as_stock(self).cms()

    def topk(self) -> Any:
        return _as_stock(self).topk()

    def tdigest(self) -> Any:
        return _as_stock(self).tdigest()

    def vset(self) -> Any:
        return _as_stock(self).vset()


def _as_stock(sharded: Any) -> Any:
    """A module reads the protocol only from a stock client's pool. This one has no connections."""
    client = object.__new__(sharded._stock_class)
    client.connection, client.auto_close_connection_pool = None, False
    client.connection_pool = SimpleNamespace(
        connection_kwargs=sharded.get_connection_kwargs(), get_encoder=sharded.get_encoder
    )
    client.execute_command = sharded.execute_command
    client.set_response_callback = sharded.set_response_callback
    return client
