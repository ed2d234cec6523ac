"""A file of keys, each with the server on which it was seen."""

import csv
import json
import re
from collections import Counter

from .files import blame, read_text
from .keys import NO_NODE_MARK

Observation = tuple[bytes, str]

_KEY_HEADINGS = {"key", "keys"}
_SERVER_HEADINGS = {"address", "backend", "host", "name", "node", "server"}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


def read(path: str) -> list[Observation]:
    with blame(path):
        text = read_text(path)
        observed = _from_json(text) if _JSON.match(text) else _from_table(text)
        if len({node for _, node in observed}) > len({key for key, _ in observed}):
            raise ValueError("it has more servers than keys: put the key first, or add a header")
    return observed


def _from_json(text: str) -> list[Observation]:
    try:
        document = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"this is not valid JSON: {error}") from None
    observed = []
    for number, item in enumerate(document.items() if isinstance(document, dict) else document, 1):
        match item:
            case {"node": None} | [_, None]:
                pass
            case {"key_hex": str(digits), "node": str(node)}:
                observed.append((bytes.fromhex(digits), node))
            case {"key": str(key) | int(key), "node": str(node)} | [str(key) | int(key), str(node)]:
                observed.append((str(key).encode(), node))
            case _:
                raise ValueError(f'item {number} is neither [key, node] nor {{"key", "node"}}')
    return observed


def _from_table(text: str) -> list[Observation]:
    lines = [
        (number, line.rstrip(" \t,;|"))
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(" \t,;|") and not line.startswith("# ")
    ]
    if not lines:
        return []
    [(separator, _)] = Counter(_separator(line) for _, line in lines).most_common(1)
    rows = [(number, _cells(number, line, separator)) for number, line in lines]
    columns = _header(rows[0][1])
    key_column, node_column = columns or (0, 1)
    observed = []
    for number, cells in rows[bool(columns) :]:
        if len(cells) <= max(key_column, node_column) or (len(cells) > 2 and not columns):
            raise ValueError(
                f"line {number}: expected a key and a server, with {separator!r} between them"
            )
        if (node := cells[node_column].strip()) != NO_NODE_MARK:
            observed.append((cells[key_column].encode(), node))
    if not columns:
        _check_first_row(rows[0][0], observed)
    return observed


def _separator(line: str) -> str:
    """A key can hold any separator, but the server after it holds none."""
    last_word = line.rpartition(" ")[2]
    ending = line.removesuffix(last_word).rstrip(" ")[-1:] + last_word
    return next((char for char in reversed(ending) if char in "\t,;|"), " ")


def _cells(number: int, line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t"))
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}") from None


def _header(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the key and of the server, if this row is a header."""
    key, server = (
        [column for column, cell in enumerate(cells) if cell.strip().lower() in headings]
        for headings in (_KEY_HEADINGS, _SERVER_HEADINGS)
    )
    return (key[0], server[0]) if len(key) == len(server) == 1 else None


def _check_first_row(number: int, observed: list[Observation]) -> None:
    """Refuses a title or an unknown header, which would add a server to the pool."""
    counts = Counter(node for _, node in observed)
    for _, node in observed[:1]:
        if counts[node] == 1 and len(observed) > 4 * len(counts) and not re.search("[0-9]", node):
            raise ValueError(
                f"line {number}: {node!r} is on no other line. If this is a header, "
                "name the columns key and server; if not, move the line down"
            )
