"""gRPC's `ring_hash`, through grpcio, with a server for each live endpoint."""

import contextlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

import grpc

from servers import TIMEOUT, reserve

from .common import names

# gRPC reads this when it parses a service config.
os.environ["GRPC_EXPERIMENTAL_RING_HASH_SET_REQUEST_HASH_KEY"] = "true"


def ask(case):
    options = case["options"]
    policy = {
        "minRingSize": options.get("min_ring_size", 1024),
        "maxRingSize": options.get("max_ring_size", 4096),
        "requestHashHeader": "x-key",
    }
    config = {"loadBalancingConfig": [{"ring_hash_experimental": policy}]}
    arguments = [("grpc.service_config", json.dumps(config)), ("grpc.enable_http_proxy", 0)]
    if "ring_size_cap" in options:
        arguments.append(("grpc.lb.ring_hash.ring_size_cap", options["ring_size_cap"]))
    # A weight is given by listing the address that many times.
    target = ",".join(node["name"] for node in case["nodes"] for _ in range(node["weight"]))
    with contextlib.ExitStack() as stack:
        for name in dict.fromkeys(names(case)):
            holder = stack.enter_context(reserve(name))
            if name not in case["down"]:
                holder.close()
                stack.enter_context(serving(name, names(case).index(name)))
        channel = stack.enter_context(grpc.insecure_channel(f"ipv4:{target}", arguments))
        return [answer(channel.unary_unary("/test/Who"), key) for key in case["keys"]]


def answer(call, key):
    try:
        return int(call(b"", TIMEOUT, metadata=[("x-key", key)]))
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.UNAVAILABLE:
            raise
        return None


@contextlib.contextmanager
def serving(address, index):
    who = grpc.unary_unary_rpc_method_handler(lambda request, context: b"%d" % index)
    with ThreadPoolExecutor(1) as thread:
        server = grpc.server(thread, [grpc.method_handlers_generic_handler("test", {"Who": who})])
        server.add_insecure_port(address)
        server.start()
        try:
            yield
        finally:
            server.stop(None).wait()
