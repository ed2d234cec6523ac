"""Opening the user's files, and saying where in them a fault lies."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

STDIN = "-"
_LARGEST_TEXT = 128 << 20


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Starts the message of any ValueError with the file, line or argument at fault."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{'standard input' if place == STDIN else place}: {error}") from None


def open_bytes(path: str) -> io.BufferedReader:
    return open(0, "rb", closefd=False) if path == STDIN else open(path, "rb")


def read_text(path: str) -> str:
    """A whole UTF-8 file, without a BOM and with plain line ends."""
    with io.TextIOWrapper(open_bytes(path), "utf-8-sig") as file:
        try:
            text = file.read(_LARGEST_TEXT + 1)
        except UnicodeDecodeError:
            raise ValueError("this is not UTF-8 text: save it as UTF-8") from None
    if len(text) > _LARGEST_TEXT:
        raise ValueError(f"the file is past the limit of {_LARGEST_TEXT >> 20} MiB")
    return text
