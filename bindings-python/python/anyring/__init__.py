"""Consistent hashing that puts a key on the same server as the system you already run.

>>> ring = Ring(["127.1.0.1:11211", "127.1.0.2:11211", "127.1.0.3:11211"], "php-memcache")
>>> ring.get("foo")
'127.1.0.1:11211'
"""

from ._anyring import NO_NODE, VERSION, Balancer, Chord, FlowTable, Lease, Ring
from ._diff import Diff, MovedRange
from ._identify import Candidate, Identification, identify
from ._records import Hop, Key, Move, Node, Nodes, Preference
from ._schemes import Option, Scheme, schemes

__version__ = VERSION
__all__ = [
    "NO_NODE",
    "Balancer",
    "Candidate",
    "Chord",
    "Diff",
    "FlowTable",
    "Hop",
    "Identification",
    "Key",
    "Lease",
    "Move",
    "MovedRange",
    "Node",
    "Nodes",
    "Option",
    "Preference",
    "Ring",
    "Scheme",
    "identify",
    "schemes",
]
