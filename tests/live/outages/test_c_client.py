"""The example of a router in C keeps the contracts too."""

import subprocess

import pages
from php_site import PhpSite
from servers import Memcached, wait_until


def test_a_c_client_through_an_outage(start, tmp_path):
    program, library = tmp_path / "client", pages.ROOT / "build/lib"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{pages.ROOT}/include", f"-L{library}"]
    source = pages.ROOT / "examples/c/cache_client.c"
    link = ["-lanyring", f"-Wl,-rpath,{library}", "-o", program]
    subprocess.run(["cc", *flags, source, *link], check=True)
    servers = [start(Memcached()) for _ in range(3)]
    site = PhpSite("php-memcache", {server.name: 1 for server in servers})
    keys = [f"key{number}" for number in range(60)]
    counter, key, *_ = (
        k for k, at in zip(keys, site.locate(keys), strict=True) if at == servers[0].name
    )
    site.store({counter: "1", key: "old"})

    command = [program, site.scheme, ",".join(site.weights)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as client:

        def ask(line):
            print(line, file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        assert ask(f"get {key}") == f"VALUE {key} 0 3"
        with servers[0].frozen():
            assert "outcome is unknown" in ask(f"incr {counter} 1")
            assert ask(f"set {key} new") == "STORED"
        wait_until(lambda: site.fetch([counter, key]) == {counter: "2"}, "the hint's delivery")
    assert client.returncode == 0
