"""How well a scheme places keys. Each measure is NaN where the scheme refuses the question."""

from collections.abc import Callable
from math import nan

from anyring import Ring

from .entries import node_names


def peak(scheme: str, nodes: int) -> float:
    """The busiest of equal nodes' share, over the mean."""
    return max(Ring(node_names(nodes), scheme).shares().values()) * nodes


def weighted_peak(scheme: str, nodes: int) -> float:
    """The largest share over its due, with weights of 1, 2, 3 and 4 in turn."""
    weights = {name: index % 4 + 1 for index, name in enumerate(node_names(nodes))}
    try:
        shares = Ring(weights, scheme).shares()
    except ValueError:
        return nan
    return max(shares[name] / weight for name, weight in weights.items()) * sum(weights.values())


def joining(scheme: str, nodes: int) -> float:
    """What moves when one node joins, over what that node receives."""
    *names, newcomer = node_names(nodes + 1)
    ring = Ring(names, scheme)
    return movement(ring, ring.with_added([newcomer]), newcomer)


def leaving(scheme: str, nodes: int) -> float:
    """What moves when a node in the middle of the list leaves, over what that node held."""
    names = node_names(nodes)
    ring, leaver = Ring(names, scheme), names[nodes // 2]
    try:
        smaller = ring.with_removed([leaver])
    except ValueError:
        return nan
    return movement(ring, smaller, leaver)


def movement(old: Ring, new: Ring, changed: str) -> float:
    flows = old.diff(new).flows
    return sum(flows.values()) / sum(share for ends, share in flows.items() if changed in ends)


MEASURES: dict[str, Callable[[str, int], float]] = {
    measure.__name__: measure for measure in (peak, weighted_peak, joining, leaving)
}
