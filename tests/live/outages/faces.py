"""Every adapter, in both languages, behind one face and with its default settings."""

import asyncio
import contextlib
import inspect
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from pymemcache.client.base import KeepaliveOpts

from anyring import Ring
from anyring.clients import OutcomeUnknownError
from anyring.clients import asyncio as awaited
from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient
from node_clients.node_app import NodeApp, NodeError
from python_clients.adapters import django_cache


class Failed(Exception):
    """The client said that a call was not done, in its own way."""


class Unknown(Failed):
    """It said that the call may have run."""


def text(value):
    return value.decode() if isinstance(value, bytes) else value


class PythonFace(logging.Handler):
    """Values are text. Subclasses give `make`, and the calls that differ."""

    def __init__(self, weights, scheme, **options):
        super().__init__()
        self._events, self._log = [], []
        self.client = self.make(weights, scheme=scheme, on_change=self._note, **options)

    def __enter__(self):
        logging.getLogger("anyring").addHandler(self)
        return self

    def __exit__(self, *exception):
        logging.getLogger("anyring").removeHandler(self)
        # Its repairs must not reach a later test's servers.
        self.client.set_servers(["/nowhere"])

    def _note(self, name, up):
        self._events.append([name, up])

    def emit(self, record):
        self._log.append(record.getMessage())

    def call(self, method, *args):
        try:
            return getattr(self, f"_{method}")(*args)
        except OutcomeUnknownError as error:
            raise Unknown(str(error)) from None
        except self.errors as error:
            raise Failed(f"{type(error).__name__}: {error}") from None

    def call_each(self, method, arguments):
        """All at once. Each answer is the value, or the error as text."""

        def one(args):
            try:
                return self.call(method, *args)
            except Failed as error:
                return f"Error: {error}"

        with ThreadPoolExecutor(8) as threads:
            return list(threads.map(one, arguments))

    def churn(self, keys, lists):
        """Writes and reads the keys while the servers change. Gives the errors."""
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(self.call_each, "rewrite", [[key] for key in keys])
            while not work.done():
                for servers in lists:
                    self.client.set_servers(servers)
        return [answer for answer in work.result() if answer]

    def _rewrite(self, key):
        self._set(key, key)
        assert self._get(key) in (key, None)

    def _get(self, key):
        return text(self.client.get(key))

    def _set(self, key, value):
        if not self.client.set(key, value.encode()):
            raise Failed("set gave a false value")

    def _delete(self, key):
        self.client.delete(key)

    def _incr(self, key):
        return self.client.incr(key, 1)

    def _get_many(self, keys):
        return {key: text(value) for key, value in self.client.get_many(keys).items()}

    def _delete_many(self, keys):
        if self.client.delete_many(keys) in (False, 0):
            raise Failed("delete_many gave a false value")

    def _flush(self):
        self.client.flush_all()

    def health(self):
        return {name: health._asdict() for name, health in self.client.health().items()}

    def events(self):
        return self._events

    def log(self):
        return self._log

    def set_servers(self, servers, previous=None):
        self.client.set_servers(servers, previous)

    def locate(self, keys):
        return self.client.ring.get_many(keys)


class Pymemcache(PythonFace):
    from pymemcache.exceptions import MemcacheError as errors

    make = HashClient


class PythonSockets(Pymemcache):
    """With a setting that only Python's own sockets have."""

    @staticmethod
    def make(servers, **options):
        return HashClient(servers, socket_keepalive=KeepaliveOpts(), **options)


class Memcache(PythonFace):
    errors = ConnectionError
    make = Client

    def _get_many(self, keys):
        return {key: text(value) for key, value in self.client.get_multi(keys).items()}

    def _delete_many(self, keys):
        if not self.client.delete_multi(keys):
            raise Failed("delete_multi gave 0")

    def _delete(self, key):
        self._delete_many([key])


class Django(Pymemcache):
    @staticmethod
    def make(weights, **options):
        return django_cache(weights, options, KEY_FUNCTION=lambda key, *_: key)

    def _set(self, key, value):
        self.client.set(key, value.encode())

    def _incr(self, key):
        with contextlib.suppress(ValueError):
            return self.client.incr(key)

    def _flush(self):
        self.client.clear()


class Blocking:
    """An asyncio client, on a loop in a thread of its own. A forked child starts another."""

    def __init__(self, client):
        self._client, self._pid = client, None

    def __getattr__(self, name):
        member = getattr(self._client, name)
        return (lambda *args, **more: self._run(member, args, more)) if callable(member) else member

    def _run(self, method, args, more):
        async def call():
            answer = method(*args, **more)
            return await answer if inspect.isawaitable(answer) else answer

        with STARTING:
            if self._pid != os.getpid():
                self._pid, self.loop = os.getpid(), asyncio.new_event_loop()
                threading.Thread(target=self.loop.run_forever, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(call(), self.loop).result()


STARTING = threading.Lock()


class AsyncFace(PythonFace):
    def __exit__(self, *exception):
        self.client.close()
        super().__exit__(*exception)
        self.client.loop.call_soon_threadsafe(self.client.loop.stop)


class AsyncMemcached(AsyncFace, Pymemcache):
    @staticmethod
    def make(servers, **options):
        return Blocking(awaited.HashClient(servers, **options))


class NodeFace(NodeApp):
    CALLS = """{
        get,
        set: (key, value) => set(key, value).then(() => null),
        delete: (key) => call('delete', key).then(() => null),
        flush: () => call('flush').then(() => null),
        delete_many: (keys) => Promise.all(keys.map((key) => call('delete', key))).then(() => null),
        rewrite: (key) => set(key, key).then(() => get(key)).then((v) => v && v !== key ? v : null),
        %s
    }"""

    def __init__(self, weights, scheme, settings=None, **options):
        super().__init__(self.library, weights, scheme, settings or {}, **options)
        self._calls = f"({self.CALLS % self.own_calls})"

    def call(self, method, *args):
        try:
            return self.run(f"{self._calls}.{method}(...data)", args)
        except NodeError as error:
            raise (Unknown if "outcome is unknown" in str(error) else Failed)(str(error)) from None

    def call_each(self, method, arguments):
        each = f"(args) => {self._calls}.{method}(...args).catch(String)"
        return self.run(f"Promise.all(data.map({each}))", list(arguments))

    def churn(self, keys, lists):
        change = "sharded.setServers(data.lists[at % 2])"
        pause = "new Promise((resolve) => setTimeout(resolve, at / 10))"
        each = f"(key, at) => {pause}.then(() => ({change}, {self._calls}.rewrite(key)))"
        source = f"Promise.all(data.keys.map({each}).map((work) => work.catch(String)))"
        return [answer for answer in self.run(source, {"keys": keys, "lists": lists}) if answer]

    def health(self):
        return self.run("Object.fromEntries(sharded.health())")

    def events(self):
        return self.run("events")

    def log(self):
        return self.run("log")

    def set_servers(self, servers, previous=None):
        given = [each.to_json() if isinstance(each, Ring) else each for each in (servers, previous)]
        self.run("sharded.setServers(revive(data[0]), { previous: revive(data[1]) })", given)

    def locate(self, keys):
        return self.run("sharded.ring.getMany(data)", keys)


class Memjs(NodeFace):
    library = "memjs"
    own_calls = """incr: (key) => call('increment', key, 1, {}).then(({ value }) => value),
        get_many: (keys) => sharded.getMany(keys).catch((error) => error.found).then((found) =>
            Object.fromEntries(Array.from(found, ([key, value]) => [key, String(value)])))"""


class NpmMemcached(NodeFace):
    library = "memcached"
    own_calls = """incr: (key) => call('incr', key, 1),
        get_many: (keys) => new Promise((done) => client.getMulti(keys, (_, got) => done(got)))"""


MEMCACHED_FACES = [Pymemcache, PythonSockets, Memcache, Django, AsyncMemcached, Memjs, NpmMemcached]
