"""HAProxy's `hash-type consistent`. HAProxy also plays its own backends."""

import contextlib

from servers import LOCALHOST, Server, free_port, loopback

from .common import answering_node, config_file, http_exchange, keyed_request, names

# The empty resolvers section stops HAProxy from building one out of /etc/resolv.conf.
CONFIG = """
global
    nbthread 1
    maxconn 1000
resolvers default
defaults
    mode http
    timeout connect 30s
    timeout client 60s
    timeout server 60s
listen pool
    bind {address}
    {balance}
    hash-type consistent {function}
{servers}
{more}
"""
BY_KEY = "balance hash req.fhdr(x-key)"
BY_SOURCE = "balance source\n    http-request set-src req.fhdr(x-key)"


def ask(case):
    if by_address(case):
        addresses = ["{}:{}".format(*loopback(name)) for name in names(case)]
    else:
        addresses = [f"{LOCALHOST}:{free_port()}"] * len(case["nodes"])
    more = [
        "http-response set-header X-Node %[srv_name]",
        "frontend backends",
        f"bind {','.join(set(addresses))}",
        "http-request return status 200",
    ]
    with running(case, addresses, more) as haproxy:
        requests = [keyed_request(key) for key in case["keys"]]
        return [answering_node(response) for response in http_exchange(haproxy, requests)]


def by_address(case):
    """The other two values of `hash_key` are defaults, so they depend on the release installed."""
    return case["options"].get("hash_key") in ("addr", "addr-port")


@contextlib.contextmanager
def running(case, addresses, more):
    """HAProxy with the case's nodes at `addresses`, named by index, and `more` lines of config."""
    options = case["options"]
    avalanche = options.get("avalanche", "hash" not in options)
    function = options.get("hash", "sdbm") + " avalanche" * avalanche
    if not options.keys() & {"hash", "avalanche"}:
        function = ""
    servers = ["option allbackups"] if options.get("all_backups") else []
    for index, (node, address) in enumerate(zip(case["nodes"], addresses, strict=True)):
        line = f"server {index} {address} weight {node['weight']}"
        if "alias" in node:
            line += f" id {node['alias']}"
        if by_address(case):
            line += f" hash-key {options['hash_key']}"
        if node.get("backup"):
            line += " backup"
        if node["name"] in case["down"]:
            line += " disabled"
        servers.append(line)
    port = free_port()
    config = CONFIG.format(
        address=f"{LOCALHOST}:{port}",
        balance=BY_SOURCE if options.get("source") else BY_KEY,
        function=function,
        servers="\n".join(servers),
        more="\n".join(more),
    )
    with config_file(config) as path, Server(["haproxy", "-db", "-f", path], port) as haproxy:
        yield haproxy
