"""Recognises the columns that can be read without making an object for each key."""

from typing import Any, Protocol, TypeAlias


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Column: TypeAlias = ArrowArray | ArrowStream

_NATIVE_INTEGERS = frozenset("bhilqnBHILQN")
_ARROW_FORMATS = {1: "c", 2: "s", 4: "i", 8: "l"}


def integers(keys: Any) -> tuple[str, bytes] | None:
    """The Arrow format and a copy of a flat buffer of integers, such as NumPy's."""
    # A masked array's buffer shows the values under its mask.
    if hasattr(keys, "mask"):
        return None
    try:
        view = memoryview(keys)
    except (TypeError, ValueError):
        return None
    with view:
        if view.ndim != 1 or view.format not in _NATIVE_INTEGERS:
            return None
        signed = _ARROW_FORMATS[view.itemsize]
        return signed if view.format.islower() else signed.upper(), view.tobytes()


def arrow_capsules(keys: Any) -> object:
    """What Arrow's PyCapsule interface gives for a column, or None for anything else."""
    export = getattr(keys, "__arrow_c_array__", None) or getattr(keys, "__arrow_c_stream__", None)
    try:
        return export and export()
    except (ImportError, OverflowError, TypeError, ValueError):
        return None  # pandas without pyarrow, or with mixed values. It can still be iterated.
