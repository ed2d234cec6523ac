"""Go packages from Debian, asked by a small program that opens no connection."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path

from servers import loopback

from .common import HERE, as_indices, names, run


def ask(case, package):
    if package == "gomemcache":
        # It would resolve a host name.
        for name in names(case):
            if not name.startswith("/"):
                loopback(name)
    return as_indices(case, json.loads(run([built(), package], json.dumps(case))))


@functools.cache
def built():
    directory = Path(tempfile.mkdtemp(prefix="anyring-"))
    atexit.register(shutil.rmtree, directory)
    settings = ["GO111MODULE=off", "GOPATH=/usr/share/gocode", "GOFLAGS="]
    run(["env", *settings, "go", "build", "-o", directory / "ask", HERE / "packages.go"])
    return directory / "ask"
