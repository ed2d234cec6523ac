"""`anyring migrate --redis --apply` as a pipelined redis-py script would do it, with no locks."""

import sys

import redis

from anyring import Ring

scheme, *lists = sys.argv[1:]
old, new = (Ring(names.split(","), scheme) for names in lists)
clients = {name: redis.Redis.from_url(f"redis://{name}") for name in {*old, *new}}


def move(keys: list[bytes | str], source: redis.Redis, target: redis.Redis) -> None:
    reads, writes = source.pipeline(transaction=False), target.pipeline(transaction=False)
    for key in keys:
        reads.dump(key)
        reads.pttl(key)
    replies = reads.execute()
    for key, value, expiry in zip(keys, replies[::2], replies[1::2], strict=True):
        if value is not None:
            writes.restore(key, max(expiry, 0), value)
    writes.execute()
    source.delete(*keys)


for name in old:
    cursor = None
    while cursor != 0:
        cursor, found = clients[name].scan(cursor or 0, count=5000)
        own = [key for key, node in zip(found, old.get_many(found), strict=True) if node == name]
        for target, keys in new.group(own).items():
            if target is not None and target != name:
                move(keys, clients[name], clients[target])
