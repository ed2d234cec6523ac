"""Names the extra to install when an optional package is missing, or of the wrong version."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_OLDEST = {"memcache": (1, 62), "pymemcache": (4, 0), "redis": (5, 0)}


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    remedy = f"pip install 'anyring[{extra}]'"
    try:
        if oldest := _OLDEST.get(extra):
            version = import_module(extra).__version__
            if tuple(map(int, re.findall(r"\d+", version))) < oldest:
                needed = ".".join(map(str, oldest))
                raise ImportError(f"{extra} {needed} or later is needed, not {version}: {remedy}")
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"the module {error.name!r} is missing: {remedy}", name=error.name
        ) from error
