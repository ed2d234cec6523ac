"""The figures that the library is held to."""

from collections.abc import Callable, Sequence

import anyring

from .entries import ANY_LENGTH, KEY_COUNT, KEY_LENGTHS, Entry, Figures, ours
from .peers import (
    FASTRING,
    GOMEMCACHE,
    GROUPCACHE,
    HASHRING,
    JUMP,
    LIBMEMCACHED,
    LIBRDKAFKA,
    MEMJS,
    MODULA,
    ORIGINALS,
    PARTITIONERS,
    PINGORA,
    PYLIBMC,
    PYMEMCACHE,
    SHARDERS,
    UHASHRING,
)
from .tables import COMPARISON, TIMES, WORKS, Row, Table, digits, ratio, show, subject, verdict

# Cassandra's ring needs tokens, which only the Python runner has.
SCHEMES = [scheme.name for scheme in anyring.schemes() if scheme.name != "cassandra"]
CHANGES = ("add", "remove")
# These keep their table when a node is down, and hash its keys again.
REHASHING = ("php-memcache", "php-memcache-standard", "python-memcached", "spymemcached", "dalli")
# A scalar path would give a batch no lead at all.
SIMD_LEAD = 3
# Ten times the job, and a fifth more since it outgrows a cache.
TENFOLD = 12


def title(entry: Entry) -> str:
    details = [f"{entry.nodes:,} nodes"] * (entry.nodes != 100)
    details += [entry.keys] * (entry.keys != "20 bytes")
    work = WORKS.get(entry.work, entry.work)
    return ", ".join([entry.language, subject(entry), work, *details])


def faster(entry: Entry, other: Entry, goal: float, work: str = "", beside: str = "") -> Row:
    def cells(figures: Figures) -> list[str]:
        lead = figures[other] / figures[entry]
        return [
            *(work or title(entry), show(entry, figures)),
            *(beside or other.library, show(other, figures)),
            *(ratio(lead, "as fast"), f"≥ {goal:,}{TIMES}", verdict(lead >= goal)),
        ]

    return Row([entry, other], cells)


def within(pairs: Sequence[tuple[Entry, Entry]], limit: float, work: str, beside: str) -> Row:
    """The worst pair's first costs at most `limit` times its second. `work` may name its {}."""

    def cells(figures: Figures) -> list[str]:
        cost, entry, other = max((figures[a] / figures[b], a, b) for a, b in pairs)
        return [
            *(work.format(subject(entry)), show(entry, figures), beside, show(other, figures)),
            *(ratio(cost, "as much"), f"≤ {limit}{TIMES}", verdict(cost <= limit)),
        ]

    return Row([entry for pair in pairs for entry in pair], cells)


def at_most(entry: Entry, limit: float, work: str, spell: Callable[[float], str] = str) -> Row:
    def cells(figures: Figures) -> list[str]:
        met = verdict(figures[entry] <= limit)
        return [work, "", "", "", show(entry, figures), f"≤ {spell(limit)}", met]

    return Row([entry], cells)


def bytes_a_point(limit: float) -> Row:
    ring = PINGORA.counterpart("memory")
    peer, points = PINGORA.entry("memory"), 160 * ring.nodes

    def cells(figures: Figures) -> list[str]:
        size = figures[ring] / points
        return [
            *("Rust, `nginx`, memory of the whole ring", show(ring, figures)),
            *(peer.library, show(peer, figures)),
            *(f"{digits(size)} B a point", f"≤ {limit} B", verdict(size <= limit)),
        ]

    return Row([ring, peer], cells)


NODE_KEY = faster(ours("Node", "ketama", "get"), HASHRING.entry(), 22)
PYTHON_KEY = faster(ours("Python", "ketama", "get"), PYLIBMC.entry(), 2.5)
C_BATCH = faster(LIBMEMCACHED.counterpart("batch"), LIBMEMCACHED.entry(), 14)
PYTHON_BATCH = faster(ours("Python", "ketama", "batch"), UHASHRING.entry(), 60)
NODE_BATCH = faster(ours("Node", "ketama", "batch"), HASHRING.entry(), 70)
# Both sides spend their time in the same chain of multiplications.
LEVEL_PARTITIONERS = [
    faster(peer.counterpart(), peer.entry(), 1) for peer in PARTITIONERS if peer != LIBRDKAFKA
]


def hardest() -> list[Row]:
    """The targets that leave the least room, side by side."""

    def beside_ketama(language: str) -> Row:
        build = ours(language, "balanced", "build")
        return within([(build, build._replace(scheme="ketama"))], 15, title(build), "`ketama`")

    def beside_100_nodes(language: str, work: str, nodes: int, limit: float) -> Row:
        entry = ours(language, "balanced", work, nodes)
        return within([(entry, entry._replace(nodes=100))], limit, title(entry), "100 nodes")

    def any_length(scheme: str) -> list[Row]:
        batch = ours("Rust", scheme, "batch", keys=ANY_LENGTH)
        return [
            at_most(batch, 11, title(batch), lambda limit: f"{limit:g} ns"),
            faster(batch, batch._replace(work="get"), 2, beside="key by key"),
        ]

    return [
        *map(beside_ketama, ("Rust", "C", "Python", "Node")),
        *(
            beside_100_nodes(language, "replicas", 10_000, 4)
            for language in ("C", "Python", "Node")
        ),
        *(
            beside_100_nodes("Python", work, n, 2)
            for work in ("shares", "diff")
            for n in (3, 10, 16)
        ),
        *(NODE_KEY, PYTHON_KEY, C_BATCH, PYTHON_BATCH, NODE_BATCH),
        *(*any_length("php-memcache"), *any_length("nginx")),
        *LEVEL_PARTITIONERS,
    ]


def peers() -> list[Row]:
    return [
        faster(LIBMEMCACHED.counterpart(), LIBMEMCACHED.entry(), 2.2),
        C_BATCH,
        faster(LIBMEMCACHED.counterpart("build"), LIBMEMCACHED.entry("build"), 12),
        faster(MODULA.counterpart("batch"), MODULA.entry(), 3),
        faster(JUMP.counterpart("batch"), JUMP.entry(), 3),
        faster(PINGORA.counterpart(), PINGORA.entry(), 2.5),
        faster(ours("Rust", "balanced", "get", 1_000), PINGORA.entry(nodes=1_000), 3),
        faster(ours("Python", "ketama", "get"), UHASHRING.entry(), 10),
        PYTHON_KEY,
        PYTHON_BATCH,
        faster(FASTRING.counterpart(), FASTRING.entry(), 2.5),
        faster(PYMEMCACHE.counterpart(), PYMEMCACHE.entry(), 1_000),
        NODE_KEY,
        NODE_BATCH,
        bytes_a_point(8),
    ]


def changes() -> list[Row]:
    def beside_a_build(change: Entry, goal: float) -> Row:
        return faster(change, change._replace(work="build"), goal, beside="our own build")

    return [
        *(faster(ours("Python", "ketama", work), FASTRING.entry(work), 2) for work in CHANGES),
        *(
            beside_a_build(ours("Python", "ketama", work, nodes), goal)
            for nodes, goal in ((1_000, 4), (10_000, 15))
            for work in CHANGES
        ),
        *(beside_a_build(ours("Python", "balanced", work), 10) for work in (*CHANGES, "mark_down")),
        *(beside_a_build(ours("C", scheme, "mark_down"), 10) for scheme in REHASHING),
    ]


def originals() -> list[Row]:
    return [
        *(faster(peer.counterpart(), peer.entry(), 1) for peer in ORIGINALS),
        *(faster(peer.counterpart(), peer.entry(), 2) for peer in (*SHARDERS, LIBRDKAFKA)),
        *LEVEL_PARTITIONERS,
        *(faster(peer.counterpart("batch"), peer.entry(), 2) for peer in PARTITIONERS),
        faster(MEMJS.counterpart("batch"), MEMJS.entry(), 2),
        faster(ours("Rust", "memjs", "batch"), MEMJS.entry(), 2, beside="memjs (Node)"),
        faster(ours("Rust", "groupcache", "get"), GROUPCACHE.entry(), 3, beside="groupcache (Go)"),
        faster(ours("Rust", "gomemcache", "get"), GOMEMCACHE.entry(), 2, beside="gomemcache (Go)"),
    ]


def batches() -> list[Row]:
    hard_cases = [
        *(ours("C", "libmemcached", "batch", keys=keys) for keys in list(KEY_LENGTHS)[1:]),
        # The first is built anew without the node, and the second hashes its keys again.
        *(ours("C", scheme, "batch+down") for scheme in ("libmemcached", "spymemcached")),
    ]
    rows = [
        faster(
            batch,
            batch._replace(work=batch.work.replace("batch", "get")),
            SIMD_LEAD,
            beside="key by key",
        )
        for batch in hard_cases
    ]
    for keys, column in ("20 bytes", "Arrow strings"), ("integers", "NumPy integers"):
        pair = (
            ours("Python", "ketama", "column", keys=keys),
            ours("C", "ketama", "batch", keys=keys),
        )
        rows.append(within([pair], 1.3, f"Python, {{}}, {column}", "the C batch"))
    one, two = (ours("Python", "ketama", work) for work in ("column", "column+threads"))
    return [*rows, faster(two, one, 1.7, "Python, `ketama`, Arrow, two threads", "one thread")]


def scale() -> list[Row]:
    def tenfold(work: str) -> Row:
        pairs = [
            (ours("Rust", name, work, 10_000), ours("Rust", name, work, 1_000)) for name in SCHEMES
        ]
        return within(
            pairs, TENFOLD, f"Rust, {work}, 10,000 nodes, worst scheme: {{}}", "1,000 nodes"
        )

    batch = LIBMEMCACHED.counterpart("batch")
    long_batch = batch._replace(key_count=10 * KEY_COUNT)
    return [
        at_most(ours("Rust", "balanced", "peak"), 1.025, "`balanced`, peak-to-mean share"),
        at_most(ours("Rust", "balanced", "peak", 1_000), 1.09, "The same at 1,000 nodes"),
        at_most(
            ours("Rust", "balanced", "build", 1_000),
            50e6,
            "Rust, `balanced`, build, 1,000 nodes",
            lambda limit: f"{limit / 1e6:g} ms",
        ),
        tenfold("build"),
        tenfold("memory"),
        within(
            [(long_batch, batch)],
            TENFOLD / 10,
            f"C, {{}}, a key in a batch of {long_batch.key_count:,}",
            f"one of {batch.key_count:,}",
        ),
    ]


TABLES = [
    Table(rows.__name__, COMPARISON, rows(), "targets")
    for rows in (hardest, peers, changes, originals, batches, scale)
]
