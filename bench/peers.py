"""The other libraries, and how far each can be taken."""

from typing import NamedTuple

from .entries import KEY_COUNT, Entry, ours

FIXED = ("get", "build", "memory")
MUTABLE = ("get", "build", "add", "memory")


class Peer(NamedTuple):
    language: str
    library: str
    scheme: str
    """The scheme of ours that stands beside it."""
    matches: bool = True
    """Whether it must give that scheme's answers."""
    works: tuple[str, ...] = ("get",)
    most_nodes: int = 10_000
    """Beyond this it aborts, fails, or takes too long or too much memory."""
    keys: str = "20 bytes"
    key_count: int = KEY_COUNT

    def entry(self, work: str = "get", nodes: int = 100) -> Entry:
        scheme = self.scheme if self.matches else ""
        return Entry(self.language, self.library, scheme, work, nodes, self.keys, self.key_count)

    def counterpart(self, work: str = "get") -> Entry:
        return ours(self.language, self.scheme, work, keys=self.keys)


LIBMEMCACHED = Peer("C", "libmemcached", "libmemcached", works=MUTABLE, most_nodes=100)
MODULA = Peer("C", "libmemcached", "libmemcached-modula")
JUMP = Peer("Rust", "jumpconsistenthash", "jump")
PINGORA = Peer("Rust", "pingora-ketama", "nginx", works=FIXED)
UHASHRING = Peer("Python", "uhashring", "uhashring-ketama", works=MUTABLE, most_nodes=100)
PYLIBMC = Peer("Python", "pylibmc", "libmemcached", works=FIXED, most_nodes=100)
PYMEMCACHE = Peer("Python", "pymemcache", "pymemcache", key_count=250)
FASTRING = Peer("Python", "fastring", "balanced", False, ("batch", *MUTABLE), most_nodes=1_000)
HASHRING = Peer("Node", "hashring", "node-hashring", works=MUTABLE, most_nodes=1_000)

# Measured at every size of pool.
RIVALS = (
    LIBMEMCACHED,
    PINGORA,
    JUMP,
    Peer("Rust", "jumphash", "jump", False),
    Peer("Rust", "maglev", "maglev", False, FIXED, most_nodes=100),
    Peer("Rust", "maglev-hash", "maglev", False, FIXED),
    Peer("Rust", "hrw-hash", "rendezvous", False, most_nodes=1_000, key_count=2_000),
    Peer("Rust", "rendezvous_hash", "rendezvous", False, most_nodes=1_000, key_count=2_000),
    UHASHRING,
    PYLIBMC,
    FASTRING,
    HASHRING,
    Peer("Node", "consistent-hash", "balanced", False, MUTABLE, most_nodes=1_000),
)

# Programs that a scheme copies, but for those that have a higher target of their own.
ORIGINALS = (
    Peer("C", "libmemcached", "libmemcached-consistent"),
    MODULA,
    JUMP,
    Peer("Python", "libketama", "ketama"),
    PYLIBMC,
    Peer("Python", "python-memcached", "python-memcached"),
    Peer("Python", "uhashring", "uhashring"),
    UHASHRING,
    Peer("Python", "hashring", "hash_ring"),
    Peer("Python", "jump-consistent-hash", "jump", keys="integers"),
    Peer("Python", "redis", "redis-cluster"),
    Peer("Python", "cassandra-driver", "cassandra"),
    HASHRING,
)

# librdkafka has the default partitioners of all three producers.
LIBRDKAFKA = Peer("C", "librdkafka", "librdkafka")
PARTITIONERS = (LIBRDKAFKA, *(LIBRDKAFKA._replace(scheme=name) for name in ("kafka", "sarama")))
SHARDERS = (
    Peer("Python", "django-redis", "django-redis", key_count=10_000),
    Peer("Python", "kafka-python", "kafka", key_count=10_000),
)
MEMJS = Peer("Node", "memjs", "memjs")
GROUPCACHE = Peer("Go", "groupcache", "groupcache")
GOMEMCACHE = Peer("Go", "gomemcache", "gomemcache")
