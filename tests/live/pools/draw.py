"""The parts from which random cases are drawn."""

import random
import string

KEYS = 1000
PORTS = [11211, 11211, 11212, 22122, 6379, 8080]
ALPHABETS = [string.ascii_letters + string.digits + ":_-.", "abcxyz019:éßÿЖ€日本😀"]
# Both sides of the block edges of MD5, SHA-1 and SHA-256, and memcached's limit.
EDGE_LENGTHS = [54, 55, 56, 57, 63, 64, 65, 119, 120, 128, 249, 250]


class Draw(random.Random):
    """The source of case number `turn` of a scheme."""

    def __init__(self, scheme, turn, seed):
        super().__init__(f"{scheme} {turn} {seed}")
        self.turn = turn

    def in_turn(self, *values):
        """Cycle through `values` from case to case, so that chance leaves none out."""
        return values[self.turn % len(values)]

    def chance(self, probability=0.5):
        return self.random() < probability

    def options(self, **choices):
        """Each option has one of its values, or is left at its default."""
        return {name: self.choice(values) for name, values in choices.items() if self.chance()}

    def size(self, least=1, most=100):
        """Mostly small pools, and often those where float rounding costs a digest."""
        sizes = [self.randint(least, 8), self.randint(least, 16), self.randint(least, most)]
        sizes += [size for size in [self.choice([7, 25, 26, 47, 50, 61, 100])] if size <= most]
        return self.choice(sizes)

    def addresses(self, count):
        """Distinct loopback hosts, clear of 127.0.x.x where a developer's own servers listen."""
        subnet = f"127.{self.randint(10, 250)}.{self.randint(0, 250)}"
        hosts = self.sample(range(1, 255), count)
        return [f"{subnet}.{host}:{self.choice(PORTS)}" for host in hosts]

    def mixed_names(self, count, *forms):
        """Addresses, some replaced by one of `forms` with a number filled in."""
        return [
            self.choice(forms).format(number) if self.chance(0.3) else address
            for number, address in enumerate(self.addresses(count), 1)
        ]

    def nodes(self, names, lightest=1, heaviest=9):
        """A third of the pools are unweighted."""
        equal = self.chance(1 / 3)
        weights = [1 if equal else self.randint(lightest, heaviest) for _ in names]
        weights[0] = max(weights[0], 1)
        return [{"name": n, "weight": w} for n, w in zip(names, weights, strict=True)]

    def alias(self, nodes, aliases):
        share = self.choice([0, 0.5, 1])
        for node, alias in zip(nodes, aliases, strict=False):
            if self.chance(share):
                node["alias"] = str(alias)
        return nodes

    def repeat(self, nodes):
        """Now and then list a node a second time."""
        if self.chance(0.25):
            nodes.append({**self.choice(nodes), "weight": self.randint(1, 3)})
        return nodes

    def backups(self, nodes, most):
        """In half of the pools, make up to `most` nodes backups. Returns some names to be down."""
        if len(nodes) < 2 or self.chance():
            return []
        for node in self.sample(nodes, self.randint(1, min(most, len(nodes) - 1))):
            node["backup"] = True
        return [node["name"] for node in nodes if "backup" not in node] if self.chance() else []

    def down(self, nodes, most=0.8):
        """Up to the share `most` of the nodes, in two pools of three."""
        limit = int(len(nodes) * most)
        count = self.randint(1, limit) if limit and self.chance(2 / 3) else 0
        return [node["name"] for node in self.sample(nodes, count)]

    def keys(self, count=KEYS, longest=250, extra=""):
        """Distinct keys of up to `longest` bytes, ASCII and not, with some `extra` characters."""
        keys = {f"user:{self.randrange(10**7)}:profile": None for _ in range(count // 4)}
        while len(keys) < count:
            lengths = [self.randint(1, 40), self.randint(1, longest), self.choice(EDGE_LENGTHS)]
            length = min(self.choice(lengths), longest)
            text = "".join(self.choices(self.choice(ALPHABETS) + extra, k=length))
            keys[text.encode()[:length].decode(errors="ignore") or "k"] = None
        return list(keys)


def case(nodes, keys, options=None, down=(), replicas=None):
    return {
        "nodes": nodes,
        "keys": keys,
        "options": options or {},
        "down": list(down),
        "replicas": replicas,
    }


def unweighted(names):
    return [{"name": name, "weight": 1} for name in names]
