"""nginx's `hash`, with or without `consistent`, and `ip_hash`.

nginx hashes a server's address, and recorded ones include port 80 and sockets under /run. So no
backend runs: `proxy_bind` names nginx's own listening port, every attempt fails at bind(), after
the choice and before connect(), and the error log names the server chosen.
"""

import ipaddress
import itertools
import re
import socket
import tempfile
from typing import NamedTuple

from servers import LOCALHOST, NotLocal, Server, free_port

from .common import config_file, http_exchange, keyed_request, names

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
    upstream pool {{
        # Only a server above the method's line may be a backup.
        {servers}
        {method};
    }}
    server {{
        listen {address};
        listen unix:{socket};
        # For ip_hash, the key stands in for the client's address.
        set_real_ip_from {host};
        real_ip_header X-Key;
        location / {{
            proxy_bind {address};
            proxy_pass http://pool;
        }}
    }}
}}
"""


def ask(case, method):
    logged = [logged_address(name) for name in names(case)]
    servers = "\n".join(server_line(node, case["down"]) for node in case["nodes"])
    port = free_port()
    settings = {
        "servers": servers,
        "method": method,
        "host": LOCALHOST,
        "address": f"{LOCALHOST}:{port}",
    }
    with (
        tempfile.TemporaryDirectory(prefix="anyring-") as folder,
        config_file(CONFIG.format(**settings, socket=f"{folder}/socket")) as path,
        Server(["nginx", "-p", ".", "-c", path], port) as nginx,
    ):
        statuses = []
        # No header can stand in for a client on a Unix socket, whose address is "unix:".
        for is_unix, keys in itertools.groupby(case["keys"], "unix:".__eq__):
            door = UnixListener(f"{folder}/socket") if is_unix else nginx
            statuses += [each.status for each in http_exchange(door, [*map(keyed_request, keys)])]
        chosen = re.findall(r'bind\(.* upstream: "http://(.*?):?/"', nginx.output())
    if set(statuses) == {502}:
        return [None] * len(statuses)
    assert len(chosen) == len(statuses), statuses
    return [logged.index(address) for address in chosen]


class UnixListener(NamedTuple):
    path: str

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(self.path)
        return connection


def server_line(node, down):
    flags = " down" * (node["name"] in down) + " backup" * node.get("backup", False)
    return f"server {node['name']} weight={node['weight']}{flags};"


def logged_address(name):
    """How nginx prints the server `name`."""
    if name.startswith("unix:"):
        return name
    host, port = re.fullmatch(r"(.*?)(?::(\d+))?", name).groups()
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        raise NotLocal(f"nginx would resolve {name}") from None
    return f"{host}:{int(port or 80)}"
