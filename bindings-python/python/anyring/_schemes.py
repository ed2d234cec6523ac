"""The list of schemes."""

import json
from dataclasses import dataclass

from ._anyring import schemes_json
from ._records import OptionValue


@dataclass(frozen=True)
class Option:
    """An option of a scheme."""

    name: str
    default: OptionValue | None
    """None if the option must be given."""
    allowed: str
    about: str


@dataclass(frozen=True)
class Scheme:
    """A named placement rule."""

    name: str
    matches: str
    """The program whose placement it reproduces, or the algorithm that it is."""
    options: dict[str, Option]
    fields: list[str]
    """The optional node fields that it reads."""


def schemes() -> list[Scheme]:
    """Every scheme, with whom it matches and its options."""
    return [
        Scheme(**{**each, "options": {spec["name"]: Option(**spec) for spec in each["options"]}})
        for each in json.loads(schemes_json())
    ]
