"""The proxy in Debian 13's memcached, 1.6.38."""

import json
import os

from servers import LOCALHOST, NotLocal, Server, free_port, loopback

from .common import BUILD, config_file, names
from .stubs import backends

PROGRAM = BUILD / "debian-13" / "bin" / "memcached"
CONFIG = """
function mcp_config_pools()
    return mcp.pool({{ {backends} }}, {{ {settings} }})
end

function mcp_config_routes(pool)
    local generator = mcp.funcgen_new()
    local handle = generator:new_handle(pool)
    generator:ready({{ f = function(context)
        return function(request) return context:enqueue_and_wait(request, handle) end
    end }})
    mcp.attach(mcp.CMD_ANY_STORAGE, generator)
end
"""


async def speak_memcached(index, reader, writer):
    command, *keys = (await reader.readuntil(b"\r\n")).split()
    if command == b"version":
        writer.write(b"VERSION 1.6.38\r\n")
    else:
        writer.write(b"VALUE %b 0 5\r\n%05d\r\nEND\r\n" % (keys[0], index))


def ask(case, has_ring):
    listed = [
        'mcp.backend("{}", "{}", {})'.format(index, *loopback(name))
        for index, name in enumerate(names(case))
    ]
    config = CONFIG.format(
        backends=", ".join(listed), settings=", ".join(settings(case["options"], has_ring))
    )
    distinct = list(dict.fromkeys(names(case)))
    stubs = {"nodes": [{"name": name} for name in distinct], "down": case["down"]}
    port = free_port()
    with backends(stubs, speak_memcached), config_file(config) as path:
        command = [PROGRAM, "-l", LOCALHOST, "-p", port, "-U", 0, "-t", 1]
        command += ["-o", f"proxy_config={path}", *(["-u", "root"] * (os.geteuid() == 0))]
        with (
            Server(command, port) as proxy,
            proxy.connect() as connection,
            connection.makefile("rb") as replies,
        ):

            def get(key):
                connection.sendall(f"get {key}\r\n".encode())
                if replies.readline().startswith(b"SERVER_ERROR"):
                    return None
                stub, _ = int(replies.readline()), replies.readline()
                return names(case).index(distinct[stub])

            return [get(key) for key in case["keys"]]


def settings(options, has_ring):
    """The pool's options in Lua, whose strings are written as JSON's are."""
    tag = options.get("hash_tag", "{}")
    if tag[0] == tag[1] or (has_ring and options.get("mode", "default") == "default"):
        raise NotLocal("this pool needs memcached 1.6.45")
    if has_ring:
        yield "dist = mcp.dist_ring_hash"
    if options.get("hash") == "md5":
        yield "hash = mcp.dist_ring_hash.hash"
    for option, kind in [("hash_tag", "tags"), ("hash_stop", "stop")]:
        if option in options:
            yield f'filter = "{kind}", filter_conf = {json.dumps(options[option])}'
    for option, name in [("seed", "seed"), ("mode", "omode"), ("points", "obuckets")]:
        if option in options:
            yield f"{name} = {json.dumps(options[option])}"
