"""Usage: where.py SCHEME SERVERS KEY..."""

import sys

from anyring import Ring

scheme, servers, *keys = sys.argv[1:]
print(*Ring.parse(servers, scheme).get_many(keys), sep="\n")
