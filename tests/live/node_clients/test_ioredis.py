import os
import subprocess
from pathlib import Path

from servers import Redis, program


def test_sharded_redis(start):
    guarded = Redis(arguments=["--requirepass", "sesame"])
    servers = [start(server) for server in (Redis(), guarded, Redis(), Redis(), Redis())]
    names = {"SERVERS": " ".join(server.name for server in servers)}
    command = [program("node"), Path(__file__).with_name("ioredis.test.js")]
    subprocess.run(command, env=os.environ | names, check=True, timeout=120)
