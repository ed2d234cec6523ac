"""The figures that have no target: by size of pool, by length of key, and by scheme."""

from collections.abc import Sequence

from .entries import KEY_LENGTHS, SIZES, Entry, ours
from .peers import FASTRING, HASHRING, LIBMEMCACHED, PINGORA, PYLIBMC, RIVALS, UHASHRING
from .tables import WORKS, Row, Table, plain_row, subject
from .targets import SCHEMES

CONTENDERS = {
    "C": ("libmemcached",),
    "Rust": ("nginx", "balanced", "jump", "maglev", "rendezvous"),
    "Python": ("ketama", "balanced"),
    "Node": ("ketama", "balanced"),
}
NEW_SYSTEM_SCHEMES = (
    "balanced",
    "rendezvous",
    "jump",
    "maglev",
    "dynamo",
    "ring",
    "envoy-ring",
    "rush",
)
OPERATIONS = (
    *("get+down", "replicas", "group", "acquire", "remove", "mark_down"),
    *("shares", "diff", "to_json", "from_json"),
)
OPERATION_SIZES = (10, 100, 10_000)


def by_size(work: str) -> Table:
    rows = []
    for language, schemes in CONTENDERS.items():
        # Node has no counter for the addon's heap, where our ring lives.
        for scheme in () if (language, work) == ("Node", "memory") else schemes:
            entries = [ours(language, scheme, work, nodes) for nodes in SIZES]
            rows.append(plain_row([language, subject(entries[0])], entries))
        for peer in RIVALS:
            if peer.language == language and work in peer.works:
                cells = [peer.entry(work, n) if n <= peer.most_nodes else None for n in SIZES]
                rows.append(plain_row([language, peer.library], cells))
    header = ["Language", "Scheme or peer", *(f"{nodes:,} nodes" for nodes in SIZES)]
    return Table(f"{work}-by-size", header, rows, "sizes")


def operations(language: str) -> Table:
    """Everything else that users call, under a circle of points and under a table of slots."""
    rows = []
    for scheme in ("ketama", "balanced"):
        for work in OPERATIONS:
            # C leaves grouping to its caller.
            if (language, work) != ("C", "group"):
                entries = [ours(language, scheme, work, nodes) for nodes in OPERATION_SIZES]
                if work in ("replicas", "acquire"):
                    entries = [entry._replace(key_count=5_000) for entry in entries]
                rows.append(plain_row([f"`{scheme}`", WORKS[work]], entries))
    header = ["Scheme", "Work", *(f"{nodes:,} nodes" for nodes in OPERATION_SIZES)]
    return Table(f"operations-{language.lower()}", header, rows, "operations")


def by_length() -> Table:
    def row(entry: Entry) -> Row:
        alone = " alone" if entry.library in ("MD5", "CRC-32", "XXH3") else ""
        labels = [entry.language, subject(entry) + alone, WORKS[entry.work]]
        return plain_row(labels, [entry._replace(keys=keys) for keys in KEY_LENGTHS])

    def both(language: str, scheme: str) -> list[Entry]:
        return [ours(language, scheme, work) for work in ("get", "batch")]

    entries = [
        *(Entry("Rust", "MD5", "", work) for work in ("get", "batch")),
        *(*both("C", "libmemcached"), LIBMEMCACHED.entry()),
        *(*both("Python", "ketama"), UHASHRING.entry(), PYLIBMC.entry()),
        *(*both("Node", "ketama"), HASHRING.entry()),
        *(Entry("Rust", "CRC-32", "", "get"), PINGORA.counterpart(), PINGORA.entry()),
        *(Entry("Rust", "XXH3", "", "get"), ours("Rust", "balanced", "get")),
        *(FASTRING.counterpart(), FASTRING.entry()),
    ]
    header = ["Language", "Hash, scheme or peer", "Work", *KEY_LENGTHS]
    return Table("lengths", header, list(map(row, entries)))


def threads() -> Table:
    rows = [
        plain_row([label], [ours("Python", scheme, work + end) for end in ("", "+threads")])
        for label, scheme, work in (
            ("`ketama`, `get_many` of a list", "ketama", "batch"),
            ("`pymemcache`, `get_many` of a list", "pymemcache", "batch"),
            ("`balanced`, `index_many` of Arrow strings", "balanced", "column"),
        )
    ]
    return Table("threads", ["Work", "One thread", "Two threads"], rows)


def by_scheme(name: str, schemes: Sequence[str], nodes: int, columns: dict[str, str]) -> Table:
    def row(scheme: str) -> Row:
        keys = "addresses" if scheme == "nginx-ip-hash" else "20 bytes"
        entries = [ours("Rust", scheme, work, nodes, keys) for work in columns]
        return plain_row([f"`{scheme}`"], entries)

    return Table(name, [f"Scheme, {nodes:,} nodes", *columns.values()], list(map(row, schemes)))


COSTS = {
    "get": "One key",
    "batch": "Batch",
    "build": "Build",
    "add": "Add a node",
    "memory": "Memory",
}
QUALITIES = {
    "peak": "Balance",
    "weighted_peak": "Weights",
    "joining": "Joining",
    "leaving": "Removal",
}

LOOKUPS = by_size("get")
CHOICES = by_scheme("choosing", NEW_SYSTEM_SCHEMES, 1_000, COSTS | QUALITIES)
TABLES = [
    LOOKUPS,
    *map(by_size, ("batch", "build", "add", "memory")),
    *map(operations, ("C", "Python", "Node")),
    by_length(),
    threads(),
    by_scheme("schemes", SCHEMES, 100, COSTS),
    CHOICES,
]
