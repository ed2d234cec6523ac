"""docs/tracing.md, with OpenTelemetry's own packages. No exporter here connects anywhere."""

import asyncio
import contextlib
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import redis
from opentelemetry.instrumentation.utils import suppress_instrumentation
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from anyring.clients import _calls, memcache, pymemcache, sessions
from anyring.clients import asyncio as awaiting
from anyring.clients.redis import ShardedRedis
from anyring.telemetry import AnyringInstrumentor
from pages import ROOT, blocks
from servers import TIMEOUT, Redis, program

PAGE = "docs/tracing.md"
SECRET = "s3cret"
KEYS = [f"{SECRET}-key-{number}" for number in range(40)]
KEY = KEYS[0]


class Traces:
    def __init__(self):
        self._exporter, self.provider = InMemorySpanExporter(), TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.secrets = [SECRET]

    def take(self):
        """The clients' spans since last time, each checked for what all must have and lack."""
        spans = self._exporter.get_finished_spans()
        self._exporter.clear()
        spans = [span for span in spans if span.instrumentation_scope.name == "anyring"]
        for span in spans:
            assert span.kind == SpanKind.CLIENT
            assert span.name == span.attributes["db.operation.name"]
            assert (span.status.status_code == StatusCode.ERROR) == bool(error_of(span))
            assert not any(secret in span.to_json() for secret in self.secrets)
        assert not _calls._servers_of
        return spans


def error_of(span):
    return span.attributes.get("error.type")


def server_of(span):
    found = span.attributes
    return "server.address" in found and f"{found['server.address']}:{found['server.port']}"


@pytest.fixture
def traces():
    traces = Traces()
    AnyringInstrumentor().instrument(tracer_provider=traces.provider)
    yield traces
    if AnyringInstrumentor().is_instrumented_by_opentelemetry:
        AnyringInstrumentor().uninstrument()


@pytest.fixture
def done():
    """Gives the result of a call, whether or not it must be awaited."""
    loop = asyncio.new_event_loop()
    yield lambda result: loop.run_until_complete(result) if inspect.isawaitable(result) else result
    loop.run_until_complete(loop.shutdown_asyncgens())
    for task in asyncio.all_tasks(loop):
        task.cancel()
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()


def names(servers):
    return [server.name for server in servers]


PATIENT_AND_QUIET = {"timeout": TIMEOUT, "ignore_exc": True}
MEMCACHED_CLIENTS = pytest.mark.parametrize(
    ("kind", "options"),
    [
        (pymemcache.HashClient, PATIENT_AND_QUIET),
        (awaiting.HashClient, PATIENT_AND_QUIET),
        (memcache.Client, {"socket_timeout": TIMEOUT}),
    ],
    ids=["pymemcache", "asyncio", "python-memcached"],
)


@MEMCACHED_CLIENTS
def test_a_memcached_call_has_one_span(traces, done, memcacheds, kind, options):
    client = kind(names(memcacheds), scheme="ketama", **options)
    done(client.set_multi(dict.fromkeys(KEYS, SECRET.encode())))
    assert len(done(client.get_multi(KEYS))) == len(KEYS)
    assert done(client.get(KEY)) == SECRET.encode()
    assert done(client.get("absent")) is None
    done(client.delete_multi([KEY]))
    done(client.flush_all())
    spans = traces.take()
    operations = ["BATCH set", "get", "get", "get", "delete", "flush_all"]
    assert [span.name for span in spans] == operations
    assert dict(spans[0].attributes) == {
        "db.system.name": "memcached",
        "db.operation.name": "BATCH set",
        "db.operation.batch.size": len(KEYS),
    }
    assert not any("db.operation.batch.size" in span.attributes for span in spans[1:])
    assert not any(map(error_of, spans))


@pytest.mark.parametrize("scheme", ["ketama", "pymemcache", "libmemcached"])
def test_the_server_is_the_one_that_has_the_key(traces, memcacheds, scheme):
    client = pymemcache.HashClient(names(memcacheds), scheme=scheme, prefix="p:", timeout=TIMEOUT)
    for key in KEYS:
        client.set(key, b"")
    held_by = {key.decode(): server.name for server in memcacheds for key in server.items()}
    assert list(map(server_of, traces.take())) == [held_by[f"p:{key}"] for key in KEYS]


@MEMCACHED_CLIENTS
def test_a_failure_that_the_client_hides_is_an_error(traces, done, memcacheds, kind, options):
    client = kind([memcacheds[0].name], scheme="ketama", **options)
    done(client.set(KEY, SECRET.encode()))
    with contextlib.suppress(ValueError):
        done(client.incr(KEY, 1))
    with pytest.raises(Exception, match=r"(?i)key|characters"):
        done(client.set(f"{SECRET} with a space", b""))
    memcacheds[0].stop()
    assert done(client.get(KEY)) is None
    assert done(client.get_multi(KEYS)) == {}
    _, no_number, bad_key, *dead = traces.take()
    assert error_of(no_number) == "refused" and "Memcache" in error_of(bad_key)
    assert list(map(error_of, dead)) == ["anyring.clients.ServerUnavailableError"] * 2
    assert server_of(dead[0]) == memcacheds[0].name


@pytest.mark.parametrize("kind", [ShardedRedis, awaiting.ShardedRedis], ids=["blocking", "asyncio"])
def test_redis(traces, done, start, kind):
    servers = [start(Redis(arguments=["--requirepass", SECRET])) for _ in range(2)]
    urls = [f"redis://:{SECRET}@{server.name}/3" for server in servers]
    by_name = dict(zip("ab", urls, strict=True))
    stock = redis.Redis if kind is ShardedRedis else redis.asyncio.Redis
    client = kind(
        ["a", "b"],
        "ketama",
        connect=lambda name: stock.from_url(by_name[name], socket_timeout=TIMEOUT),
    )
    home = servers["ab".index(client.ring.get(KEY))]

    done(client.set(KEY, SECRET))
    assert done(client.mget(KEYS))[0] == SECRET.encode()
    done(client.pipeline(transaction=False).get(KEY).get(KEYS[1]).execute())
    done(client.pipeline(transaction=True).get(KEY).ttl(KEY).execute())
    one, many, pipeline, transaction = spans = traces.take()
    assert [span.name for span in spans] == ["SET", "MGET", "PIPELINE GET", "MULTI"]
    assert dict(one.attributes) == {
        "db.system.name": "redis",
        "db.operation.name": "SET",
        "db.namespace": "3",
        "server.address": home.host,
        "server.port": home.port,
    }
    assert not server_of(many) and server_of(transaction) == home.name
    assert pipeline.attributes["db.operation.batch.size"] == 2

    with pytest.raises(redis.ResponseError, match=SECRET):
        done(client.eval("return redis.error_reply(ARGV[1])", 1, KEY, f"{SECRET} {SECRET}"))
    with pytest.raises(redis.ResponseError):
        done(client.incr(KEY))
    home.stop()
    for _ in range(2):
        with pytest.raises(redis.ConnectionError):
            done(client.get(KEY))
    spans = traces.take()
    refused, dead = "redis.exceptions.ResponseError", "anyring.clients.ServerUnavailableError"
    assert list(map(error_of, spans)) == [refused, refused, dead, dead]
    assert spans[1].attributes["db.response.status_code"] == "ERR"
    assert list(map(server_of, spans)) == [home.name] * 4
    done(client.close())


@pytest.mark.parametrize("kind", [sessions.PhpSessions, awaiting.PhpSessions])
@pytest.mark.parametrize("handler", ["memcached", "redis"])
def test_sessions(traces, done, memcacheds, redises, kind, handler):
    path = memcacheds[0].name if handler == "memcached" else f"tcp://{redises[0].name}"
    site = kind(handler, path, timeout=TIMEOUT)

    async def edit(change):
        if kind is sessions.PhpSessions:
            with site.edit(session_id) as session:
                return change(session)
        async with site.edit(session_id=session_id) as session:
            return change(session)

    traces.secrets.append(session_id := done(site.create({"token": SECRET})))
    done(edit(lambda session: session.update(visits=1)))
    with pytest.raises(KeyError):
        done(edit(lambda session: session[SECRET]))
    assert done(site.get(session_id, renew=False)) == {"token": SECRET, "visits": 1}
    assert done(site.destroy(session_id))
    assert [(s.name, s.attributes["db.system.name"], error_of(s)) for s in traces.take()] == [
        ("session.create", handler, None),
        ("session.edit", handler, None),
        ("session.edit", handler, "KeyError"),
        ("session.get", handler, None),
        ("session.destroy", handler, None),
    ]


def test_reads_that_leave_together_keep_their_own_parents(traces, memcacheds):
    client = awaiting.HashClient(names(memcacheds), scheme="ketama", timeout=TIMEOUT)

    async def request(key):
        with traces.provider.get_tracer("app").start_as_current_span("request") as span:
            await client.get(key)
            return span.get_span_context().span_id

    async def serve():
        return await asyncio.gather(*map(request, KEYS))

    parents = asyncio.run(serve())
    assert sorted(span.parent.span_id for span in traces.take()) == sorted(parents)


def test_it_can_be_suppressed_undone_and_done_again(traces, memcacheds):
    client = pymemcache.HashClient(names(memcacheds), scheme="ketama", timeout=TIMEOUT)
    with suppress_instrumentation():
        client.get(KEY)
    AnyringInstrumentor().uninstrument()
    client.get(KEY)
    assert traces.take() == []
    assert type(vars(type(client._cluster))["run"]) is type(error_of)
    AnyringInstrumentor().instrument(tracer_provider=traces.provider)
    client.get(KEY)
    assert len(traces.take()) == 1


def printed_spans(command, source, **environment):
    """What OpenTelemetry's console exporter prints."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    options = {"env": own | environment, "capture_output": True, "timeout": 2 * TIMEOUT}
    ended = subprocess.run([*command, sys.executable, "-c", source], text=True, **options)
    assert (ended.returncode, ended.stderr) == (0, "")
    return [span["name"] for span in json.loads("[" + ended.stdout.replace("}\n{", "},{") + "]")]


def test_opentelemetry_instrument_finds_it_with_one_stock_client(memcacheds, tmp_path):
    for absent in ("redis", "pymemcache"):
        (tmp_path / f"{absent}.py").write_text("raise SystemExit('this one is not installed')")
    source = f"""
from anyring.clients.memcache import Client
Client({names(memcacheds)}, scheme="ketama", socket_timeout={TIMEOUT}).get("key")"""
    command = [Path(sys.executable).with_name("opentelemetry-instrument")]
    command += ["--traces_exporter=console", "--metrics_exporter=none", "--logs_exporter=none"]
    assert printed_spans(command, source, PYTHONPATH=str(tmp_path)) == ["get"]


def test_the_pages_lines_wait_for_a_provider(memcacheds):
    source = f"""{"".join(blocks(PAGE, "python"))}
from anyring.clients.pymemcache import HashClient
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

client = HashClient({names(memcacheds)}, scheme="ketama", timeout={TIMEOUT})
client.set("key", b"")
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
client.get("key")"""
    assert printed_spans([], source) == ["get"]


def test_node(start, memcacheds):
    servers = [start(Redis(arguments=["--requirepass", SECRET])) for _ in range(2)]
    settings = {"MEMCACHED": " ".join(names(memcacheds)), "REDIS": " ".join(names(servers))}
    settings["RECIPE"] = "".join(blocks(PAGE, "js"))
    command = [program("node"), Path(__file__).with_name("tracing.test.js")]
    subprocess.run(command, cwd=ROOT, env=os.environ | settings, check=True, timeout=180)
