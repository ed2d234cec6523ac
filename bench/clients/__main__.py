"""Prints the tables of docs/client-speed.md, and with --write puts them there."""

from ..report import DOCS, publish, wants_writing
from . import hit_rate, reads

PAGE = "client-speed.md"
NEAR = (
    *("Adapter", "`get`", "The bare client", "Extra", f"At most {reads.MOST_EXTRA} µs"),
    *("100 keys, five servers", "The bare client, one server"),
)
FAR = ("Adapter", "One round trip", "100 keys", "In round trips", f"Under {reads.MOST_ROUND_TRIPS}")

write = wants_writing("clients", PAGE)
publish("clients", NEAR, reads.near(), PAGE if write else None)
publish("clients-far", FAR, reads.far(), PAGE if write else None)
if write:
    hit_rate.draw(DOCS / "images/resharding.svg")
