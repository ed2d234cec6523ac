"""One Python client that follows a source. It answers each line of [expression, data]."""

import json
import sys

setup = json.loads(sys.argv[1])
kind, source, options = setup["client"], setup["source"], setup["options"]
if kind == "gevent":
    import gevent.monkey

    gevent.monkey.patch_all()

import asyncio  # noqa: E402
import logging  # noqa: E402
import select  # noqa: E402
import ssl  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402

from anyring.clients import discovery  # noqa: E402

KEYS = [f"key{number}" for number in range(40)]
PATIENCE = 60
log, failures, counts = [], [], {"passes": 0}
logging.getLogger("anyring").addFilter(lambda record: log.append(record.getMessage()))


def make():
    servers = (discovery.Dns if "name" in source else discovery.ElastiCache)(**source)
    settings = {"scheme": "libmemcached-modula", **options}
    if cacert := settings.pop("cacert", None):
        settings["tls_context"] = ssl.create_default_context(cafile=cacert)
    if "redis" in kind:
        settings |= {"failover": True, "socket_timeout": PATIENCE}
    else:
        settings["socket_timeout" if kind == "python-memcached" else "timeout"] = PATIENCE
    if kind.startswith("django"):
        from anyring.clients import django

        backend = django.RedisCache if "redis" in kind else django.MemcachedCache
        return backend(servers, {"OPTIONS": settings})
    if kind.startswith("asyncio"):
        from anyring.clients import asyncio as awaited

        return (awaited.ShardedRedis if "redis" in kind else awaited.HashClient)(
            servers, **settings
        )
    if kind == "redis":
        from anyring.clients.redis import ShardedRedis as Client
    elif kind == "python-memcached":
        from anyring.clients.memcache import Client
    else:
        from anyring.clients.pymemcache import HashClient as Client
    return Client(servers, **settings)


def call(method, *arguments):
    global client
    client = client or make()
    result = getattr(client, method)(*arguments)
    if kind.startswith("asyncio"):
        return asyncio.run_coroutine_threadsafe(result, loop).result()
    return result


def get(key):
    value = call("get", key)
    return value and value.decode()


def set(key, value):
    if call("set", key, value.encode()) in (False, 0):
        raise RuntimeError(f"{key} was not stored")


def close():
    call("disconnect_all" if kind == "python-memcached" else "close")


def servers():
    return list(client.ring) if client else []


def passes():
    return counts["passes"]


def traffic():
    def run():
        last = {}
        while True:
            for key in KEYS:
                try:
                    if (value := get(key)) not in (None, last.get(key)):
                        failures.append(f"{key} is {value}, not {last.get(key)}")
                    last[key] = str(passes())
                    set(key, last[key])
                except Exception as error:
                    failures.append(repr(error))
            counts["passes"] += 1
            if kind.startswith("django"):
                close()
            time.sleep(0.002)

    threading.Thread(target=run, daemon=True).start()


client = None
if kind.startswith("asyncio"):
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

# gevent's `select` lets the other greenlets run.
while select.select([sys.stdin], [], []) and (line := sys.stdin.readline()):
    expression, data = json.loads(line)
    try:
        answer = {"value": eval(expression)}
    except Exception as error:
        answer = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(answer), flush=True)
