"""Caddy's `reverse_proxy`: Debian 12's release hashes with FNV, and conda-forge's with XXH64."""

import json

from servers import LOCALHOST, Server, free_port, wait_until

from .common import BUILD, answering_node, config_file, http_exchange, keyed_request, names
from .stubs import backends, speak_http

PROGRAMS = {"fnv": "caddy", "xxh64": BUILD / "proxies" / "bin" / "caddy"}


def ask(case):
    port = free_port()
    proxy = {
        "handler": "reverse_proxy",
        "upstreams": [{"dial": name} for name in names(case)],
        "load_balancing": {"selection_policy": {"policy": "header", "field": "X-Key"}},
        # A refused connection marks its upstream down for an hour.
        "health_checks": {"passive": {"fail_duration": "1h", "max_fails": 1}},
    }
    site = {
        "listen": [f"{LOCALHOST}:{port}"],
        "automatic_https": {"disable": True},
        "routes": [{"handle": [proxy]}],
    }
    config = {
        "admin": {"disabled": True, "config": {"persist": False}},
        "apps": {"http": {"servers": {"site": site}}},
    }
    program = PROGRAMS[case["options"].get("hash", "xxh64")]
    with backends(case, speak_http), config_file(json.dumps(config)) as path:
        homes = [f"{name}={path.parent}" for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME")]
        with Server(["env", *homes, program, "run", "--config", path], port) as caddy:

            def responses():
                return list(http_exchange(caddy, [*map(keyed_request, case["keys"])]))

            # 502 is a refused connection, and 503 is no upstream left.
            def all_marked():
                return all(response.status != 502 for response in responses())

            if case["down"]:
                wait_until(all_marked, "Caddy to meet the down upstreams")
            return [answering_node(response) for response in responses()]
