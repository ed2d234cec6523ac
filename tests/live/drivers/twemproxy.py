"""twemproxy (nutcracker), speaking the Redis protocol, which takes any key."""

import json
import socket

from servers import LOCALHOST, TIMEOUT, Server, free_port, wait_until

from .common import config_file
from .stubs import backends, speak_redis


def ask(case, distribution):
    port, stats_port = free_port(), free_port()
    settings = {
        "listen": f"{LOCALHOST}:{port}",
        "redis": True,
        "distribution": distribution,
        "preconnect": True,
        "auto_eject_hosts": True,
        "server_failure_limit": 1,
        "server_retry_timeout": 3_600_000,
        **case["options"],
    }
    lines = ["pool:", *(f"  {name}: {quoted(value)}" for name, value in settings.items())]
    lines += ["  servers:", *(f"    - {quoted(entry(node))}" for node in case["nodes"])]
    with backends(case, speak_redis), config_file("\n".join(lines)) as path:
        command = ["nutcracker", "-c", path, "-o", "/dev/stderr", "-p", "nutcracker.pid"]
        command += ["-a", LOCALHOST, "-s", stats_port, "-i", 10]
        with (
            Server(command, port) as proxy,
            proxy.connect() as connection,
            connection.makefile("rb") as replies,
        ):

            def get(key):
                key = key.encode()
                connection.sendall(b"*2\r\n$3\r\nGET\r\n$%d\r\n%b\r\n" % (len(key), key))
                return None if replies.readline().startswith(b"-") else int(replies.readline())

            def all_ejected():
                # Statistics are only published when there is traffic.
                get("probe")
                return ejections(stats_port) >= len(case["down"])

            wait_until(all_ejected, "twemproxy to eject the down nodes")
            return [get(key) for key in case["keys"]]


def quoted(value):
    return json.dumps(value, ensure_ascii=False)


def entry(node):
    return f"{node['name']}:{node['weight']}" + (f" {node['alias']}" if "alias" in node else "")


def ejections(stats_port):
    with socket.create_connection((LOCALHOST, stats_port), TIMEOUT) as connection:
        return json.load(connection.makefile())["pool"]["server_ejects"]
