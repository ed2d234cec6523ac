"""Recognises columns of keys, and finds the cheapest safe way to read each."""

from typing import Any, Protocol, TypeAlias


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Column: TypeAlias = ArrowArray | ArrowStream

_NATIVE_INTEGERS = frozenset("bhilqnBHILQN")


def integers(keys: Any) -> tuple[memoryview | bytes, int, bool] | None:
    """A flat buffer of integers, such as NumPy's, with their width and whether they are signed."""
    # A masked array's buffer shows the values under its mask.
    if hasattr(keys, "mask"):
        return None
    try:
        view = memoryview(keys)
    except (TypeError, ValueError):
        return None
    if view.ndim != 1 or view.format not in _NATIVE_INTEGERS:
        return None
    return view if view.c_contiguous else view.tobytes(), view.itemsize, view.format.islower()


def arrow_capsules(keys: Any) -> object:
    """What Arrow's PyCapsule interface gives for a column, or None if it must be read by value."""
    _refuse_table(keys)
    # Arrow has no type for Python objects: Polars exports their addresses as bytes, or aborts.
    if _holds_objects(keys):
        return None
    try:
        column = keys.to_series() if _is_pandas(keys) and hasattr(keys, "to_series") else keys
        for method in "__arrow_c_array__", "__arrow_c_stream__":
            if hasattr(column, method):
                return getattr(column, method)()
    except (ImportError, NotImplementedError, OverflowError, TypeError, ValueError):
        pass  # pandas without pyarrow, or with a type that Arrow lacks.
    return None


def values(keys: Any) -> list[Any] | None:
    """A column's values, with None for each null. None for anything that is not a column."""
    _refuse_table(keys)
    if _is_pandas(keys):
        pairs = zip(keys.tolist(), keys.isna().tolist(), strict=True)
        return [None if is_null else value for value, is_null in pairs]
    for method in "to_pylist", "to_list":
        if hasattr(keys, method):
            return list(getattr(keys, method)())
    return list(keys) if _holds_objects(keys) else None


def _is_pandas(keys: Any) -> bool:
    return hasattr(keys, "isna") and hasattr(keys, "tolist")


def _holds_objects(keys: Any) -> bool:
    """Whether its type is that of Python objects, or has them inside, as `List(Object)` does."""
    return "object" in str(getattr(keys, "dtype", "")).lower()


def _refuse_table(keys: Any) -> None:
    if len(getattr(keys, "shape", ())) > 1:
        raise TypeError(f"keys must be one column, not a {type(keys).__name__} of rows")
