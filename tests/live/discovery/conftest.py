import subprocess

import pytest

from discovery.mocks import HERE, Resolver
from servers import program


@pytest.fixture(scope="session")
def resolver_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("resolver") / "resolver.so"
    flags = ["-shared", "-fPIC", "-Wall", "-Werror", "-o", library]
    subprocess.run([program("cc"), *flags, HERE / "resolver.c", "-ldl"], check=True)
    return library


@pytest.fixture
def resolver(resolver_library, tmp_path_factory):
    return Resolver(resolver_library, tmp_path_factory.mktemp("names"))
