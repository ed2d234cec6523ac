"""The three memcached adapters behind one face, so that each test covers them all."""

from django.core.cache import CacheHandler

from anyring.clients.memcache import Client
from anyring.clients.pymemcache import HashClient

BACKEND = "anyring.clients.django.MemcachedCache"
EXTENSIONS = ["php-memcache", "php-memcached"]
KEYS = [f"user:{number}:profile" for number in range(5000)]


def weights_of(servers):
    return dict(zip((server.name for server in servers), [1, 2, 3, 1, 5], strict=True))


def django_cache(location, options, backend=BACKEND, **settings):
    """A new backend, made from a CACHES setting as Django makes it for each thread."""
    caches = {"default": {"BACKEND": backend, "LOCATION": location, "OPTIONS": options, **settings}}
    return CacheHandler(caches)["default"]


class Pymemcache:
    def __init__(self, servers, dead_time=0, **options):
        defaults = {"allow_unicode_keys": True}
        self.client = HashClient(servers, dead_timeout=dead_time, **defaults, **options)
        self.get, self.set = self.client.get, self.client.set
        self.get_many, self.set_many = self.client.get_many, self.client.set_many
        self.delete_many, self.close = self.client.delete_many, self.client.close


class Memcache:
    def __init__(self, servers, dead_time=0, **options):
        self.client = Client(servers, dead_retry=dead_time, **options)
        self.get, self.set = self.client.get, self.client.set
        self.get_many, self.set_many = self.client.get_multi, self.client.set_multi
        self.delete_many, self.close = self.client.delete_multi, self.client.disconnect_all


class Django:
    def __init__(self, servers, dead_time=0, **options):
        key_function = {} if options.get("values") else {"KEY_FUNCTION": lambda key, *_: key}
        cache = django_cache(servers, {"dead_timeout": dead_time, **options}, **key_function)
        self.client = cache._cache
        self.get, self.set = cache.get, cache.set
        self.get_many, self.set_many = cache.get_many, cache.set_many
        self.delete_many, self.close = cache.delete_many, cache.close
