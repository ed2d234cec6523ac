"""A PHP site that stores and fetches typed values in a weighted pool, with either extension.

    site = PhpSite("php-memcached", {server.name: 2, other.name: 1})
    site.store({"count": 42, "user": {"name": "Zoë", "tags": ["a", "b"]}})
    assert site.fetch(["count", "absent"]) == {"count": 42}

A PHP string comes back as `str` if it is UTF-8 and as `bytes` if not. An array comes back as a
list if its keys are 0, 1, 2, ... and as a dict if not.
"""

import base64
import json
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from servers import loopback, program

SCRIPT = Path(__file__).with_suffix(".php")

# The scheme that matches each extension, as PhpSite sets it up.
SCHEMES = {"php-memcache": "php-memcache", "php-memcached": "libmemcached"}

# Values of php-memcached's OPT_SERIALIZER and OPT_COMPRESSION_TYPE.
SERIALIZERS = {"php": 1, "igbinary": 2, "json": 3, "json_array": 4, "msgpack": 5}
COMPRESSIONS = {"zlib": 1, "fastlz": 2}

# The options under which php-memcached ejects a dead server.
FAILOVER = {
    "OPT_REMOVE_FAILED_SERVERS": True,
    "OPT_SERVER_FAILURE_LIMIT": 1,
    "OPT_RETRY_TIMEOUT": 3600,
    "OPT_DEAD_TIMEOUT": 3600,
}


@dataclass(frozen=True)
class Serialized:
    """A value that only PHP has, such as an object, as `serialize()` writes it."""

    text: bytes


@dataclass
class PhpSite:
    """Each call is one request: a new process, which first finds out which servers are dead."""

    extension: str
    """`php-memcache`, or `php-memcached`, which runs in libketama mode."""
    weights: dict[str, int]
    """Each server's `host:port` and weight, in order."""
    ini: dict[str, object] = field(default_factory=dict)
    """php.ini settings, such as {"memcache.prefix_static_key": "app:"}."""
    options: dict[str, object] = field(default_factory=dict)
    """php-memcached's options by name, such as {"OPT_PREFIX_KEY": "app:"}."""

    @property
    def scheme(self):
        return SCHEMES[self.extension]

    def store(self, values):
        """Store every key's value. Fails if PHP could not."""
        stored = self._request("store", [[key, _to_wire(value)] for key, value in values.items()])
        assert all(stored), f"PHP failed to store {stored.count(False)} of {len(stored)} values"

    def fetch(self, keys):
        """The keys that PHP finds, with their values."""
        keys = list(keys)
        answers = zip(keys, self._request("fetch", keys), strict=True)
        return {key: _from_wire(found[0]) for key, found in answers if found}

    def locate(self, keys):
        """The `host:port` on which PHP would look for each key."""
        return self._request("locate", list(keys))

    def _request(self, action, items):
        request = {
            "extension": self.extension,
            "servers": [[*loopback(name), weight] for name, weight in self.weights.items()],
            "options": {"OPT_LIBKETAMA_COMPATIBLE": True, **self.options},
            "action": action,
            "items": items,
        }
        settings = [f"-d{name}={json.dumps(value)}" for name, value in self.ini.items()]
        command = [program("php"), "-ddisplay_errors=stderr", *settings, SCRIPT]
        done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def _to_wire(value):
    match value:
        case str():
            return _to_wire(value.encode())
        case bytes():
            return ["string", base64.b64encode(value).decode()]
        case float():
            return ["float", struct.pack(">d", value).hex()]
        case list():
            return _to_wire(dict(enumerate(value)))
        case dict():
            return ["array", [[_to_wire(key), _to_wire(item)] for key, item in value.items()]]
        case Serialized(text):
            return ["serialized", base64.b64encode(text).decode()]
    return ["scalar", value]


def _from_wire(wire):
    match wire:
        case ["string", content]:
            data = base64.b64decode(content)
            try:
                return data.decode()
            except UnicodeDecodeError:
                return data
        case ["float", content]:
            return struct.unpack(">d", bytes.fromhex(content))[0]
        case ["array", pairs]:
            array = {_from_wire(key): _from_wire(item) for key, item in pairs}
            return list(array.values()) if list(array) == list(range(len(array))) else array
        case ["serialized", content]:
            return Serialized(base64.b64decode(content))
    return wire[1]
