"""The recipes and the figures of docs/clients-python.md."""

import re
import subprocess
import sys

import pages
from php_site import PhpSite
from python_clients import hit_rates
from servers import Memcached, Redis

PAGE = "docs/clients-python.md"


def test_the_recipes_run_against_a_php_site(start):
    servers = {port: start(Memcached()) for port in ("11211", "11212")}
    servers |= {port: start(Redis()) for port in ("6379", "6380")}
    site = PhpSite("php-memcache", {servers["11211"].name: 2, servers["11212"].name: 1})
    site.store({"user:1": {"name": "Zoë", "roles": ["admin"]}, "visits": 41})

    manual = (PAGE, "docs/outages.md", "docs/resharding.md")
    program = "\n".join(block for page in manual for block in pages.blocks(page, "python"))
    program = re.sub(r"127\.0\.0\.1:(\d+)", lambda match: servers[match[1]].name, program)
    # A process of its own, because Django's settings can be made only once.
    subprocess.run([sys.executable, "-c", program], check=True)

    written = {"cart:1": {"apples": 3}, "visits": 42, "banner": "Sale", "logo": b"\x89PNG"}
    assert site.fetch(written) == written


def test_the_hit_rates_are_current():
    assert hit_rates.table() in (pages.ROOT / PAGE).read_text(encoding="utf-8")
