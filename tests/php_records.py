"""The values that PHP stored, from tests/values, whose README has the notation."""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

MALFORMED = object()


@dataclass
class Record:
    title: str
    writer: str
    options: dict[str, str]
    data: bytes
    flags: int | None
    expected: object


def records():
    for record in json.loads((Path(__file__).parent / "values/records.json").read_text())[
        "records"
    ]:
        writer, settings = record["writer"], record["settings"]
        options = {
            "serializer": settings.get("serializer") or settings.get("serialize_handler"),
            "compression": writer == "phpredis" and settings["compression"],
        }
        expected = record["written" if record.get("php_misreads") else "value"]
        yield Record(
            f"{writer} {settings} {record['name']}",
            writer,
            {name: value for name, value in options.items() if value},
            base64.b64decode(record["base64"]),
            record["flags"],
            MALFORMED if record.get("malformed") else json.dumps(_respelled(expected)),
        )


def _respelled(value):
    if isinstance(value, list):
        return list(map(_respelled, value))
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return scalar(float(value["$float"]))
    return {name: _respelled(field) for name, field in value.items()}


def scalar(value):
    """The notation of anything but an array or an object."""
    match value:
        case str():
            return scalar(value.encode("utf-8", "surrogateescape"))
        case bytes() if len(value) > 600:
            return {"$sha256": hashlib.sha256(value).hexdigest(), "length": len(value)}
        case bytes() if value.decode(errors="ignore").encode() != value:
            return {"$bytes": base64.b64encode(value).decode()}
        case bytes():
            return value.decode()
        case float():
            return {"$float": repr(value)}
        case int() if abs(value) >= 2**53:
            return {"$int": str(value)}
    return value
