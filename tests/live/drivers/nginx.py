"""nginx's `hash ... consistent`.

nginx hashes a server's address, and recorded ones include port 80 and sockets under /run. So no
backend runs: `proxy_bind` names nginx's own listening port, every attempt fails at bind(), after
the choice and before connect(), and the error log names the server chosen.
"""

import ipaddress
import re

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
        hash $http_x_key consistent;
        {servers}
    }}
    server {{
        listen {address};
        location / {{
            proxy_bind {address};
            proxy_pass http://pool;
        }}
    }}
}}
"""


def ask(case):
    logged = [logged_address(name) for name in names(case)]
    servers = "\n".join(
        f"server {node['name']} weight={node['weight']} {'down' * (node['name'] in case['down'])};"
        for node in case["nodes"]
    )
    port = free_port()
    with (
        config_file(CONFIG.format(servers=servers, address=f"{LOCALHOST}:{port}")) as path,
        Server(["nginx", "-p", ".", "-c", path], port) as nginx,
    ):
        requests = [keyed_request(key) for key in case["keys"]]
        statuses = [response.status for response in http_exchange(nginx, requests)]
        chosen = re.findall(r'bind\(.* upstream: "http://(.*?):?/"', nginx.output())
    if set(statuses) == {502}:
        return [None] * len(statuses)
    assert len(chosen) == len(statuses), statuses
    return [logged.index(address) for address in chosen]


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
