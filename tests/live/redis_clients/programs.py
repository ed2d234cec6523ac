"""The servers and interpreters that `make redis-tools` installs, and running things with them."""

import os
import subprocess

from pages import ROOT
from servers import Redis, program

TOOLS = ROOT / "build/redis"
HERE = ROOT / "tests/live/redis_clients"


def newest(kind="redis", arguments=()):
    server = Redis(arguments=arguments)
    server.command[0] = program(str(TOOLS / kind / "bin" / f"{kind}-server"))
    return server


def node_test(name, oldest=False, **servers):
    """Runs a file of tests. Each list of servers is in the environment, under its name."""
    names = {key.upper(): " ".join(each.name for each in own) for key, own in servers.items()}
    preload = ["--require", HERE / "oldest.js"] if oldest else []
    command = [program("node"), *preload, HERE / name]
    subprocess.run(command, env=os.environ | names, check=True, timeout=120)
