"""What a trace says of a call, in the words of OpenTelemetry's conventions for databases.

Nothing here takes a key, a value, a login or an error's text into an attribute. It imports no stock
client, since a process may have only one of them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from .._anyring import dispatch
from .._anyring import engine as native
from ._failures import Failure
from ._servers import Address, address

if TYPE_CHECKING:
    from .._native_engine import Request
    from ._cluster import Cluster
    from ._redis.job import Job
    from ._redis.shards import Shards
    from .sessions import BaseSessions

Attributes: TypeAlias = dict[str, str | int]

_READS = ("GET", "GETS", "GAT", "GATS")
_WRITES = ("SET", "ADD", "REPLACE", "APPEND", "PREPEND", "CAS", "DELETE", "TOUCH", "INCR", "DECR")
_FOR_ALL = ("FLUSH_ALL", "STATS")
_VERBS: dict[int, str] = {getattr(native, name): name for name in _READS + _WRITES + _FOR_ALL}

_servers_of: dict["Job", set[int]] = {}
"""For each traced Redis job that is under way, the servers that it has needed."""


class Call:
    def __init__(self, system: str, operation: str, batch_size: int = 1) -> None:
        self.operation = operation
        self.at_start: Attributes = {"db.system.name": system, "db.operation.name": operation}
        self.at_end: Attributes = {}
        self.has_failed = False
        if batch_size != 1:
            self.at_start["db.operation.batch.size"] = batch_size

    def see(self, results: Any) -> None:
        """Looks for a failure that is no exception yet, and that the client may hide."""

    def fail(self, error: BaseException) -> None:
        kind = type(error)
        module = "" if kind.__module__ == "builtins" else f"{kind.__module__}."
        self._fail_as(module + kind.__qualname__)

    def _fail_as(self, error_type: str) -> None:
        self.at_end["error.type"], self.has_failed = error_type, True


def _server(where: Address) -> Attributes:
    if isinstance(where, str):
        return {"server.address": where}
    return {"server.address": where[0], "server.port": int(where[1])}


def session(method: str, sessions: "BaseSessions[Any]", *_args: Any, **_keywords: Any) -> Call:
    return Call("redis" if sessions._is_on_redis else "memcached", f"session.{method}")


def memcached(cluster: "Cluster", request: "Request", _format: object) -> Call | None:
    """None for the steps of a session, whose own method is traced."""
    verb, has_many = _VERBS.get(request[0] & ~native.SEVERAL), bool(request[0] & native.SEVERAL)
    return _MemcachedCall(cluster, verb, request[1], has_many) if verb else None


class _MemcachedCall(Call):
    def __init__(self, cluster: "Cluster", verb: str, keys: Any, has_many: bool) -> None:
        self._is_for_all, self._has_many = verb in _FOR_ALL, has_many
        # By the conventions, one command with many keys is no batch.
        if self._has_many and verb in _WRITES and len(keys) != 1:
            super().__init__("memcached", f"BATCH {verb.lower()}", len(keys))
        else:
            super().__init__("memcached", verb.lower())
        if not (self._is_for_all or self._has_many):
            try:
                if (server := cluster.router.server_of(keys)) is not None:
                    self.at_start |= _server(address(cluster.router.name(server, False)))
            except (TypeError, ValueError):
                # The call refuses such a key in the stock client's way.
                pass

    def see(self, results: Any) -> None:
        pairs = results if self._is_for_all else results[1] if self._has_many else [(None, results)]
        for _, result in pairs:
            if type(result) is Failure:
                if result.is_refusal:
                    return self._fail_as("refused")
                return self.fail(result.error(ConnectionError))


def redis(shards: "Shards[Any]", job: "Job", manner: int) -> Call:
    return _RedisCall(shards, job, manner)


class _RedisCall(Call):
    def __init__(self, shards: "Shards[Any]", job: "Job", manner: int) -> None:
        names = {_text(words[0]) for words in job.words}
        command = [*names] if len(names) == 1 else []
        if len(job.words) != 1:
            command.insert(0, "PIPELINE" if manner == dispatch.PLAIN else "MULTI")
        super().__init__("redis", " ".join(command), len(job.words))
        self._shards, self._job = shards, job
        _servers_of[job] = set()

    def see(self, results: Any) -> None:
        self._note_server()
        if error := next((reply for reply in results if isinstance(reply, Exception)), None):
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        self._note_server()
        super().fail(error)
        if code := getattr(error, "status_code", None):
            self.at_end["db.response.status_code"] = code

    def _note_server(self) -> None:
        servers = _servers_of.pop(self._job, set())
        if len(servers) != 1 or not (node := self._shards._nodes.get(servers.pop())):
            return
        # Not the node's name, which may hold a password, or with `connect` be no address.
        settings = node.client.get_connection_kwargs()
        self.at_end["db.namespace"] = str(settings.get("db", 0))
        if "path" in settings:
            self.at_end |= _server(str(settings["path"]))
        elif "host" in settings:
            self.at_end |= _server((settings["host"], settings.get("port", 6379)))


def _text(word: str | bytes) -> str:
    return word.decode(errors="replace") if isinstance(word, bytes) else str(word)


def on_report(report: Callable[..., Any], _shards: Any, args: Any, keywords: Any) -> Any:
    """Wraps `Shards._report`, which hears of every trip."""
    trip = args[0]
    _note(trip.job, trip.server)
    return report(*args, **keywords)


def on_fault(error_for: Callable[..., Any], _shards: Any, args: Any, keywords: Any) -> Any:
    """Wraps `Shards._error`, which also hears of a server that is down, and so gets no trip."""
    job, _, server = args[:3]
    _note(job, server)
    return error_for(*args, **keywords)


def _note(job: "Job", server: int | None) -> None:
    if server is not None and (servers := _servers_of.get(job)) is not None:
        servers.add(server)
