"""Squid's CARP parents."""

from urllib.parse import urlsplit

from servers import LOCALHOST, Server, free_port, loopback, wait_until

from .common import answering_node, config_file, http_exchange
from .stubs import backends, speak_http

# With never_direct Squid does not contact the hosts in URLs. It still looks them up, so a hosts
# file answers for them.
CONFIG = """
http_port {host}:{port}
udp_incoming_address {host}
dns_nameservers {host}
hosts_file {hosts}
icp_port 0
htcp_port 0
snmp_port 0
pinger_enable off
never_direct allow all
http_access allow all
cache deny all
cache_mem 0
digest_generation off
netdb_filename none
pid_filename none
access_log none
cache_log /dev/null
visible_hostname localhost
max_filedescriptors 1024
shutdown_lifetime 0 seconds
{peers}
"""


def ask(case):
    port = free_port()
    peers = "\n".join(map(peer, case["nodes"]))
    hosts = "".join({f"{LOCALHOST} {urlsplit(url).hostname}\n" for url in case["keys"]})
    with (
        backends(case, speak_http) as unprobed,
        config_file(hosts) as known,
        config_file(CONFIG.format(host=LOCALHOST, port=port, hosts=known, peers=peers)) as path,
        Server(["squid", "-N", "-d", 1, "-n", f"anyring{port}", "-f", path], port) as squid,
    ):
        # A parent counts as dead until Squid has once connected to it.
        wait_until(lambda: not unprobed, "Squid to probe its parents")
        requests = [f"GET {url} HTTP/1.1\r\nHost: test\r\n\r\n" for url in case["keys"]]
        return [answering_node(response) for response in http_exchange(squid, requests)]


def peer(node):
    host, port = loopback(node["name"])
    line = f"cache_peer {host} parent {port} 0 carp weight={node['weight']}"
    line += " no-query no-digest no-netdb-exchange"
    return line + (f" name={node['alias']}" if "alias" in node else "")
