"""A pytest plugin that gives redis-py's own tests a ShardedRedis of one node."""

import inspect
import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from anyring.clients.redis import CrossNodeError, ShardedRedis
from servers import loopback

SERVER = os.environ["SERVER"]
outcomes = defaultdict(list)


def refuse_other_addresses(event, arguments):
    if event == "socket.connect" and arguments[1] != loopback(SERVER):
        raise RuntimeError(f"a test would connect to {arguments[1]}")


sys.addaudithook(refuse_other_addresses)


class OneNode(ShardedRedis):
    """Many tests ask for the time only to know what to expect."""

    def time(self):
        return self.clients[SERVER].time()


def open_client(_kind, request, single_connection_client=None, flushdb=True, **settings):
    client = OneNode([SERVER], "ketama", **{"socket_timeout": 30, **settings})
    request.addfinalizer(lambda: (client.flushall(), client.close()))
    return client


def takes_its_client(item):
    """The others make a stock one, for a server of their own."""
    makes_one = re.search(r"\bRedis[(.]", inspect.getsource(item.function))
    return {"r", "decoded_r"} & set(item.fixturenames) and not makes_one


def pytest_collection_modifyitems(items):
    items[:] = filter(takes_its_client, items)
    shared = sys.modules["tests.conftest"]
    shared._get_raw_protocol = lambda r: r.get_connection_kwargs().get("protocol")
    for module in {shared, *(item.module for item in items)}:
        module._get_client = open_client


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.when == "call" or not report.passed:
        is_refused = report.failed and call.excinfo.errisinstance(CrossNodeError)
        outcomes["refused" if is_refused else report.outcome].append(item.name)
    return report


def pytest_sessionfinish():
    Path(os.environ["REPORT"]).write_text(json.dumps(outcomes))
