import pytest

from php_site import PhpSite
from python_clients.adapters import EXTENSIONS, Django, Memcache, Pymemcache, weights_of


@pytest.fixture(params=[Pymemcache, Memcache, Django])
def adapter(request):
    """Makes each memcached adapter in turn, and closes it after the test."""
    made = []

    def make(*args, **options):
        made.append(request.param(*args, **options))
        return made[-1]

    yield make
    for each in made:
        # Its repairs must not reach a later test's servers.
        each.client.set_servers(["/nowhere"])


@pytest.fixture(params=EXTENSIONS)
def site(request, memcached_pool):
    """A PHP site on five servers weighted 1, 2, 3, 1 and 5, with each extension in turn."""
    return PhpSite(request.param, weights_of(memcached_pool))


@pytest.fixture
def client(adapter, site):
    """Each adapter, set up to share the cache of each site."""
    return adapter(site.weights, scheme=site.scheme, values=site.extension)
