"""The four Redis clients, behind the face that the memcached clients have."""

from anyring.clients import asyncio as awaited
from anyring.clients.redis import ShardedRedis
from outages.faces import AsyncFace, Blocking, NodeFace, PythonFace, text


class Redis(PythonFace):
    from redis import RedisError as errors

    make = ShardedRedis

    def _get_many(self, keys):
        pairs = zip(keys, self.client.mget(keys), strict=True)
        return {key: text(value) for key, value in pairs if value is not None}

    def _delete_many(self, keys):
        self.client.delete(*keys)

    def _flush(self):
        self.client.flushall()


class AsyncRedis(AsyncFace, Redis):
    @staticmethod
    def make(servers, **options):
        return Blocking(awaited.ShardedRedis(servers, **options))


class Ioredis(NodeFace):
    library = "ioredis"
    own_calls = """incr: (key) => client.incr(key),
        delete: (key) => client.del(key).then(() => null),
        delete_many: (keys) => client.del(keys).then(() => null),
        flush: () => client.flushall(),
        get_many: async (keys) => Object.fromEntries(
            (await client.mget(keys)).flatMap((value, at) => value ? [[keys[at], value]] : []))"""


class NodeRedis(NodeFace):
    library = "redis"
    own_calls = Ioredis.own_calls.replace("mget", "mGet").replace("flushall", "flushAll")


REDIS_FACES = [Redis, AsyncRedis, Ioredis, NodeRedis]
