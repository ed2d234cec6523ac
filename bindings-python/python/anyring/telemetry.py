"""OpenTelemetry spans for the clients' calls. It needs the extra `telemetry`.

The clients know nothing of tracing. The instrumentor wraps the one method through which each of
them runs a call, so a process that does not trace pays nothing.
"""

from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from types import ModuleType
from typing import Any, TypeAlias

from . import __version__
from .clients import _calls
from .clients._calls import Call
from .clients._extras import needs_extra

with needs_extra("telemetry"):
    import wrapt
    from opentelemetry import trace
    from opentelemetry.instrumentation.instrumentor import BaseInstrumentor
    from opentelemetry.instrumentation.utils import is_instrumentation_enabled, unwrap

__all__ = ["AnyringInstrumentor"]

_Wrapper: TypeAlias = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]
"""As wrapt calls it: with the method, its object and its arguments."""
_Runner: TypeAlias = Callable[[trace.Tracer, Call, Callable[[], Any]], Any]
"""Runs one kind of method within a span."""


@contextmanager
def _span(tracer: trace.Tracer, call: Call) -> Iterator[None]:
    # It is never the current span: a framework may leave an edit's block in another thread.
    span = tracer.start_span(call.operation, kind=trace.SpanKind.CLIENT, attributes=call.at_start)
    try:
        yield
    except BaseException as error:
        call.fail(error)
        raise
    finally:
        span.set_attributes(call.at_end)
        if call.has_failed:
            # With no description and no event, since an error's text may quote a value.
            span.set_status(trace.StatusCode.ERROR)
        span.end()


def _blocking(tracer: trace.Tracer, call: Call, method: Callable[[], Any]) -> Any:
    with _span(tracer, call):
        call.see(results := method())
        return results


async def _awaited(tracer: trace.Tracer, call: Call, method: Callable[[], Any]) -> Any:
    with _span(tracer, call):
        call.see(results := await method())
        return results


@contextmanager
def _entered(tracer: trace.Tracer, call: Call, method: Callable[[], Any]) -> Iterator[Any]:
    with _span(tracer, call), method() as value:
        yield value


@asynccontextmanager
async def _async_entered(
    tracer: trace.Tracer, call: Call, method: Callable[[], Any]
) -> AsyncIterator[Any]:
    with _span(tracer, call):
        async with method() as value:
            yield value


class _Tracing:
    """The wrappers that are in place between one `instrument` and its `uninstrument`."""

    def __init__(self, provider: trace.TracerProvider) -> None:
        self._provider = provider
        self._tracer = provider.get_tracer("anyring", __version__)
        self._wrapped: list[tuple[type, str]] = []
        self._is_over = False

    def begin(self) -> None:
        if isinstance(self._tracer, trace.NoOpTracer):
            return
        memcached, redis, traced = _calls.memcached, _calls.redis, self._traced
        self._wrap("_threads", "BlockingCluster", run=traced(memcached, _blocking))
        self._wrap("asyncio._driver", "AsyncCluster", run=traced(memcached, _awaited))
        self._wrap("_redis.blocking", "BlockingShards", run=traced(redis, _blocking))
        self._wrap("_redis.awaiting", "AsyncShards", run=traced(redis, _awaited))
        self._wrap("_redis.shards", "Shards", _report=_calls.on_report, _error=_calls.on_fault)
        self._wrap_sessions("sessions", _blocking, _entered)
        self._wrap_sessions("asyncio.sessions", _awaited, _async_entered)

    def end(self) -> None:
        self._is_over = True
        for owner, method in self._wrapped:
            unwrap(owner, method)

    def _wrap_sessions(self, module: str, runner: _Runner, edit_runner: _Runner) -> None:
        runners = {"get": runner, "create": runner, "destroy": runner, "edit": edit_runner}
        wrappers = {
            method: self._traced(partial(_calls.session, method), its_runner)
            for method, its_runner in runners.items()
        }
        self._wrap(module, "PhpSessions", **wrappers)

    def _wrap(self, module: str, class_name: str, **wrappers: _Wrapper) -> None:
        """Waits for the module's import, since it may need a stock client that is not installed."""

        def on_import(imported: ModuleType) -> None:
            if self._is_over:
                return
            owner = getattr(imported, class_name)
            for method, wrapper in wrappers.items():
                wrapt.wrap_function_wrapper(owner, method, wrapper)
                self._wrapped.append((owner, method))

        wrapt.register_post_import_hook(on_import, f"anyring.clients.{module}")

    def _traced(self, describe: Callable[..., Call | None], runner: _Runner) -> _Wrapper:
        def wrapper(method: Any, owner: Any, args: Any, keywords: Any) -> Any:
            if self._is_on() and (call := describe(owner, *args, **keywords)):
                return runner(self._tracer, call, partial(method, *args, **keywords))
            return method(*args, **keywords)

        return wrapper

    def _is_on(self) -> bool:
        if type(self._tracer) is trace.ProxyTracer:
            # Nothing tells of the global provider's being set, so each call asks until it is.
            self._tracer = self._provider.get_tracer("anyring", __version__)
            if type(self._tracer) is trace.ProxyTracer:
                return False
        return not self._is_over and is_instrumentation_enabled()


class AnyringInstrumentor(BaseInstrumentor):
    """Gives each call of every client a span, whether the client is made before or after.

    `instrument` takes a `tracer_provider`, which by default is the global one.
    """

    def instrumentation_dependencies(self) -> Collection[str]:
        return ()

    def _instrument(self, **options: Any) -> None:
        self._tracing = _Tracing(options.get("tracer_provider") or trace.get_tracer_provider())
        self._tracing.begin()

    def _uninstrument(self, **_options: Any) -> None:
        self._tracing.end()
