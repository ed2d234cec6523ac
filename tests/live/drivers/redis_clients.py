"""The clients that shard Redis: RedisArray, Predis, Redis::Distributed and django-redis."""

import json

import django.conf
from django_redis.cache import RedisCache

from .common import HERE, as_indices, names, run


def ask(case, scheme):
    """No client connects merely to name a key's server."""
    if scheme != "django-redis":
        return json.loads(run_script("find", case, scheme))
    client = django_cache(case).client
    return as_indices(case, [client.get_server_name(client.make_key(key)) for key in case["keys"]])


def store(case, scheme):
    """Have the client store each key's place in the list under that key."""
    if scheme != "django-redis":
        run_script("store", case, scheme)
        return
    cache = django_cache(case)
    for number, key in enumerate(case["keys"]):
        cache.set(key, number, timeout=None)


def run_script(action, case, scheme):
    if scheme == "redis-rb-4":
        return run(["ruby", HERE / "redis_distributed.rb", action], json.dumps(case))
    return run(["php", HERE / "redis_clients.php", action, scheme], json.dumps(case))


def django_cache(case):
    if not django.conf.settings.configured:
        django.conf.settings.configure()
    settings = {"OPTIONS": {"CLIENT_CLASS": "django_redis.client.ShardClient"}}
    if prefix := case["options"].get("prefix"):
        settings["KEY_PREFIX"], version, _ = prefix.rsplit(":", 2)
        settings["VERSION"] = int(version)
    else:
        settings["KEY_FUNCTION"] = lambda key, prefix, version: key
    return RedisCache(names(case), settings)
