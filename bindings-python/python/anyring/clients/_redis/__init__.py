"""ShardedRedis's inside. The native dispatcher decides, and redis-py's connections do the work.

`client` is the body that both forms share. It makes a `job` of each call, which `blocking` or
`awaiting` carries out over the `shards`.
"""

from .._extras import needs_extra

with needs_extra("redis"):
    import redis  # noqa: F401
