"""phpredis's session handler. One Redis plays every node, each with its index as its key prefix."""

import json

import redis

from servers import Redis

from .common import run

SCRIPT = """
foreach (json_decode(stream_get_contents(STDIN)) as $id) {
    session_id($id);
    session_start(['use_cookies' => 0, 'cache_limiter' => '']);
    $_SESSION['n'] = 1;
    session_write_close();
}
"""


def ask(case):
    with Redis() as server, redis.Redis(server.host, server.port, decode_responses=True) as client:
        path = ",".join(
            f"tcp://{server.name}?weight={node['weight']}&prefix={index}:"
            for index, node in enumerate(case["nodes"])
        )
        settings = ["-dsession.save_handler=redis", f'-dsession.save_path="{path}"']
        run(["php", *settings, "-r", SCRIPT], json.dumps(case["keys"]))
        stored = {key: int(index) for index, key in (each.split(":") for each in client.keys("*"))}
    return [stored[key] for key in case["keys"]]
