"""Arrow, pandas, Polars and NumPy columns give what lists of their values give."""

import array
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from anyring import NO_NODE, Ring

NAMES = [f"node{number}" for number in range(100)]
RING = Ring(NAMES, "ketama")
TEXTS = [None if at % 7 == 3 else "é" * (at % 3) + str(at) * (at % 20) for at in range(5000)]
SMALL = [None if at % 5 == 1 else at % 128 for at in range(3000)]


def expected(values, ring=RING):
    return [NO_NODE if value is None else NAMES.index(ring.get(value)) for value in values]


def assert_placed(column, values, ring=RING):
    assert list(ring.index_many(column)) == expected(values, ring)


ARROW = [
    *[pa.array(TEXTS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())],
    *[pa.array(TEXTS, kind) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())],
    *[pa.array(SMALL, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)],
    pa.array([text.encode().ljust(16)[:16] if text else None for text in TEXTS], pa.binary(16)),
    pa.array(TEXTS).dictionary_encode(),
    pa.array(TEXTS).dictionary_encode(null_encoding="encode"),
    pa.nulls(100),
]


@pytest.mark.parametrize("column", ARROW, ids=lambda column: str(column.type))
def test_arrow_whole_sliced_and_chunked(column):
    chunked = pa.chunked_array([column[13:70], column[:0], column[5:]])
    for part in column, column[3:], column[11:90], column[40:40], chunked, chunked[50:]:
        assert_placed(part, part.to_pylist())


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]", "string[python]", "category"])
def test_pandas_text(dtype):
    assert_placed(pd.Series(TEXTS, dtype=dtype)[5::2], TEXTS[5::2])


def test_pandas_integers():
    assert_placed(pd.Series(range(100)), range(100))
    assert_placed(pd.Series(SMALL, dtype="Int64"), SMALL)


@pytest.mark.parametrize("dtype", [pl.String, pl.Binary, pl.Categorical])
def test_polars(dtype):
    series = pl.Series(TEXTS).cast(dtype)
    assert_placed(pl.concat([series[9:], series[:4]], rechunk=False), TEXTS[9:] + TEXTS[:4])
    assert RING.get_many(series[:4]) == [*RING.get_many(TEXTS[:3]), None]


@pytest.mark.parametrize("scheme", ["ketama", "jump"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i8"])
def test_numpy_integers(scheme, dtype):
    column = np.frombuffer(np.random.default_rng(1).bytes(24_000), dtype)
    for part in column, column[::-3], column[:0]:
        assert_placed(part, part.tolist(), Ring(NAMES, scheme))


def test_other_arrays_are_iterated():
    assert_placed(array.array("q", [-5, 7]), [-5, 7])
    assert_placed(pd.Series(["x", 1, 2**70]), ["x", 1, 2**70])
    assert_placed(np.array(["a", "bc"]), ["a", "bc"])


def test_buffers_need_no_alignment():
    offsets = pa.py_buffer(b"-" + array.array("i", [0, 1, 3]).tobytes())[1:]
    assert_placed(
        pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"abc")]), ["a", "bc"]
    )


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1.5]),
        pa.array([True]),
        pa.array([bytes(16)], pa.uuid()),
        pd.Series(pd.period_range("2020", periods=2, freq="D")),
        pa.array([0], pa.timestamp("s")),
        pa.table({"key": ["a"]}),
        pd.Series([1, None]),
        np.array([1.0]),
        np.array([True]),
        np.array([0], "datetime64[s]"),
        np.zeros((2, 2), int),
        np.ma.array([1, 2], mask=[False, True]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_other_types_are_refused(column):
    with pytest.raises(TypeError, match="must"):
        RING.index_many(column)


def test_offsets_and_codes_that_point_outside_are_refused():
    offsets = array.array("i", [0, 1, 3])
    column = pa.Array.from_buffers(
        pa.string(), 2, [None, pa.py_buffer(offsets), pa.py_buffer(b"abc")]
    )
    offsets[1] = 1 << 30
    codes = pa.DictionaryArray.from_arrays([0, 9], ["a"], safe=False)
    for broken in column, codes:
        with pytest.raises(ValueError):
            RING.index_many(broken)


def test_arrows_memory_is_released():
    before = pa.total_allocated_bytes()
    RING.index_many(pa.array(TEXTS))
    RING.index_many(pa.chunked_array([TEXTS, TEXTS]))
    with pytest.raises(TypeError):
        RING.index_many(pa.chunked_array([[1.5] * 1000]))
    assert pa.total_allocated_bytes() == before


def assert_every_call_agrees(column, values):
    names = [None if value is None else RING.get(value) for value in values]
    present = [value for value in values if value is not None]
    assigned = iter(RING.assign(present))
    smaller = RING.with_removed(NAMES[:50])
    assert RING.get_many(column) == names
    assert RING.group(column) == RING.group(present)
    assert RING.moves(smaller, column) == RING.moves(smaller, present)
    assert RING.assign(column) == [name and next(assigned) for name in names]


@pytest.mark.parametrize(
    "make",
    [
        pa.array,
        lambda values: pa.chunked_array([values]),
        lambda values: pa.array(values, pa.string()).dictionary_encode(),
        pd.Series,
        pd.Index,
        pd.Categorical,
        pd.CategoricalIndex,
        lambda values: pd.array(values, "string"),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.Series(values, dtype=object),
        lambda values: np.array(values, object),
        pl.Series,
        lambda values: pl.Series(values, dtype=pl.Categorical),
        lambda values: pl.Series(values, dtype=pl.Object),
    ],
)
@pytest.mark.parametrize("values", [TEXTS[:1000], ["a"], ["a", None], [None, None], []], ids=len)
def test_ordinary_columns_work_in_every_call(make, values):
    assert_every_call_agrees(make(values), values)


def test_integer_columns_work_in_every_call():
    for column in pa.array(SMALL), pl.Series(SMALL), pd.Index(SMALL, dtype="Int64"):
        assert_every_call_agrees(column, SMALL)
    for column in pd.RangeIndex(100), np.arange(100):
        assert_every_call_agrees(column, range(100))


def test_objects_are_never_placed_by_their_addresses():
    objects = pl.Series([object()], dtype=pl.Object)
    for column in objects, objects.to_frame():
        with pytest.raises(TypeError, match="must be"):
            RING.get_many(column)


def test_short_chunks_read_only_their_part_of_a_shared_dictionary():
    offsets = array.array("i", range(11))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"abcdefghij")]
    dictionary = pa.Array.from_buffers(pa.string(), 10, buffers)
    chunks = [pa.DictionaryArray.from_arrays([code, None, 0], dictionary) for code in (1, 9)]
    column = pa.chunked_array(chunks)
    # Reading the whole dictionary for each chunk, which is quadratic, would meet this.
    offsets[5] = 1 << 30
    assert_placed(column, ["b", None, "a", "j", None, "a"])


def test_numpy_is_not_copied():
    column = np.arange(1_000_000)
    tracemalloc.start()
    try:
        RING.index_many(column)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The answer alone takes half of that.
    assert peak < 0.75 * column.nbytes


def test_a_column_too_long_to_answer_is_an_error():
    with pytest.raises(MemoryError):
        RING.index_many(pa.Array.from_buffers(pa.null(), 2**61, [None]))


def test_long_keys_cross_the_parts_in_which_columns_are_copied():
    texts = [f"{at}" * (100_000 if at % 50 == 7 else at % 400) for at in range(1200)]
    for kind in pa.string(), pa.large_string(), pa.string_view():
        assert_placed(pa.array(texts, kind)[1:], texts[1:])


def test_memory_that_cannot_be_written_is_read(tmp_path):
    np.arange(5000).tofile(tmp_path / "keys")
    assert_placed(np.memmap(tmp_path / "keys", np.int64, mode="r"), range(5000))


def read_only(integers):
    return np.broadcast_to(integers, integers.shape)


def arrow_strings(integers):
    offsets = pa.py_buffer(np.arange(len(integers) + 1, dtype="i4") * 8)
    return pa.Array.from_buffers(
        pa.binary(), len(integers), [None, offsets, pa.py_buffer(integers)]
    )


@pytest.mark.parametrize("view", [np.asarray, read_only, pa.array, arrow_strings])
def test_a_column_that_another_thread_writes_to_gives_the_node_of_a_value_that_it_held(view):
    # They differ in one byte, so no way of writing them shows a third.
    values = [1000, 1001]
    keys = np.full(100_000, values[0], np.int64)
    column, nodes = view(keys), set()
    for value in values:
        keys.fill(value)
        nodes |= set(RING.index_many(column))
    assert len(nodes) == 2
    stop = threading.Event()

    def write():
        while not stop.is_set():
            for value in values:
                keys.fill(value)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(10):
            assert set(RING.index_many(column)) <= nodes
    finally:
        stop.set()
        writer.join()
