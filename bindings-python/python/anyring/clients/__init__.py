"""Drop-in cache clients that place keys by a named scheme. Each needs its own extra.

- `anyring.clients.pymemcache.HashClient`
- `anyring.clients.memcache.Client`
- `anyring.clients.django.MemcachedCache`
- `anyring.clients.redis.ShardedRedis`
- `anyring.clients.aiocache.RedisCache`, and dogpile.cache's backends in `anyring.clients.dogpile`
- `anyring.clients.sessions.PhpSessions`, which needs none

`anyring.clients.discovery` has pools that list their own servers.
"""

from ._failures import OutcomeUnknownError, ServerUnavailableError
from ._members import Health
from ._metrics import HotKey, Latency, Metrics

__all__ = [
    "Health",
    "HotKey",
    "Latency",
    "Metrics",
    "OutcomeUnknownError",
    "ServerUnavailableError",
]
