"""Ruby, Node and Java libraries, each asked by a small program that opens no connection."""

import atexit
import functools
import ipaddress
import json
import shutil
import tempfile

from servers import NotLocal

from .common import HERE, as_indices, names, run

JARS = "/usr/share/java/spymemcached.jar:/usr/share/java/guava.jar"


def ask_dalli(case):
    return json.loads(run(["ruby", HERE / "dalli.rb"], json.dumps(case)))


def ask_node_hashring(case):
    return as_indices(case, json.loads(run(["node", HERE / "hashring.cjs"], json.dumps(case))))


def ask_memjs(case):
    return json.loads(run(["node", HERE / "memjs.cjs"], json.dumps(case)))


def ask_guava(case):
    return ask_java("Guava", [len(case["nodes"])], case["keys"])


def ask_spymemcached(case):
    for name in names(case):
        try:
            ipaddress.IPv4Address(name.rpartition(":")[0])
        except ValueError:
            raise NotLocal(f"Java would resolve {name}") from None
    nodes = [
        f"{node['name']}:{node['weight']}:{node['name'] not in case['down']}"
        for node in case["nodes"]
    ]
    weighted = case["options"].get("weighted", False)
    mode = case["options"].get("failure_mode", "redistribute").capitalize()
    return ask_java("Spymemcached", [weighted, mode, *nodes], case["keys"])


def ask_java(main, arguments, keys):
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{java_classes()}:{JARS}", main]
    lines = run([*command, *arguments], "".join(f"{key}\n" for key in keys))
    return [json.loads(line) for line in lines.split()]


@functools.cache
def java_classes():
    directory = tempfile.mkdtemp(prefix="anyring-")
    atexit.register(shutil.rmtree, directory)
    run(["javac", "-cp", JARS, "-d", directory, *HERE.glob("*.java")])
    return directory
