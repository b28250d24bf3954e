from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import hcvote
from hcvote._input import as_table

VALUES = np.array([[0, 1], [1, 1], [2, 0], [3, 5], [40, 2]])
COLUMNS = {"name": list("abcde"), "x": [0, 1, 2, 3, 40], "flag": [True, False, True, True, False]}


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b" " + array.astype(float).tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_invalid,
        read_only,
        unaligned,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: X.astype(">f4"),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.longdouble),
        lambda X: X.astype(object),
        lambda X: X.astype(float).repeat(2, axis=1)[:, ::2],
        lambda X: [[Decimal(int(cell)) for cell in row] for row in X],
    ],
)
def test_every_form_gives_the_same_result(form):
    assert_array_equal(hcvote.vote(form(VALUES)).scores, hcvote.vote(VALUES).scores)
    assert_array_equal(hcvote.linkage(form(VALUES)), hcvote.linkage(VALUES))


def test_a_memory_map_is_read_and_not_changed(tmp_path):
    np.save(tmp_path / "x.npy", -VALUES.astype(float))
    X = np.load(tmp_path / "x.npy", mmap_mode="r+")
    hcvote.vote(X, modes=[*hcvote.MODES])
    hcvote.pdist(X[2:], "correlation")
    assert X.tobytes() == (-VALUES.astype(float)).tobytes()


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_tables_use_numbers_and_booleans(table):
    X = table(COLUMNS)
    result = hcvote.vote(X, 1)
    assert result.columns == ("x", "flag")
    assert result.left_out == {"name": "text"}
    assert type(result.kept(X)) is type(X)
    assert type(result.to_frame()) is (pa.Table if table is pa.record_batch else type(X))
    assert (len(result.kept(X)), len(result.removed(X))) == (4, 1)
    with pytest.warns(UserWarning, match="name"):
        hcvote.build_tree(X)


@pytest.mark.parametrize("flags", [{}, {"flag": [True, False, True]}])  # read at once, or by column
@pytest.mark.parametrize(
    ("table", "cells"),
    [
        (pa.table, pa.array([2**60 + 1, 1, None])),
        (pd.DataFrame, pd.array([2**60 + 1, 1, None], "int64[pyarrow]")),
        (pl.DataFrame, pl.Series([2**60, 1, None], dtype=pl.Int128)),
        (pd.DataFrame, pd.arrays.SparseArray([2.0**60, 1, np.nan])),
        (pd.DataFrame, np.array([2.0**60, 1, np.nan], ">f8")),
        (pd.DataFrame, np.array([2.0**60, 1, np.nan], np.longdouble)),
    ],
)
def test_every_kind_of_numeric_column(table, cells, flags):
    X = table({"name": list("abc"), "x": cells, "y": np.float32([3, 4, 5]), **flags})
    assert as_table(X, nan_policy="omit").values[:, :2].tolist() == [[2.0**60, 3], [1, 4]]


@pytest.mark.parametrize(
    "table", [pa.table, lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype)]
)
@pytest.mark.parametrize("bits", [32, 64, 128, 256])
def test_decimals_of_every_width(table, bits):
    if bits < 128:
        pytest.importorskip("pyarrow", minversion="19")
    cells = pa.array([Decimal("1.5"), None, 3], getattr(pa, f"decimal{bits}")(5, 1))
    assert as_table(table({"x": cells}), nan_policy="omit").values.tolist() == [[1.5], [3]]


def test_objects_are_judged_beyond_their_leading_blanks():
    X = pd.DataFrame([[None, None]] * 100 + [[1, "1"], [2.5, "2"]], columns=[*"xy"], dtype=object)
    table = as_table(X, nan_policy="omit")
    assert table.values.tolist() == [[1], [2.5]]
    assert table.origin.left_out == {"y": "text"}


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_blanks_is_left_out_or_named(table):
    x = COLUMNS["x"]
    assert hcvote.vote(table({"x": x, "y": [None] * 5}), 1).left_out == {"y": "empty"}
    with pytest.raises(ValueError, match="got 0: every value of column 'y' is missing"):
        hcvote.vote(table({"x": x, "y": [np.nan] * 5}), 1, nan_policy="omit")


@pytest.mark.parametrize(
    "form",
    [
        lambda cells: cells,
        lambda cells: pa.chunked_array([cells[:2], cells[2:]]),
        lambda cells: pa.table({"x": COLUMNS["x"], "name": cells}),
        lambda cells: pa.record_batch({"x": COLUMNS["x"], "name": cells}),
    ],
)
@pytest.mark.parametrize(
    "cells", [pa.array([*"abcde"], pa.string_view()), pc.run_end_encode(pa.array([*"aabbb"]))]
)
def test_rows_of_arrow_types_that_arrow_cannot_filter(form, cells):
    X, result = form(cells), hcvote.detect([1, 2, 90, 3, 4])
    rows = X.to_pylist()
    assert type(result.kept(X)) is type(X)
    assert result.kept(X).to_pylist() == rows[:2] + rows[3:]
    assert result.removed(X).to_pylist() == [rows[2]]
    assert hcvote.detect(range(5)).removed(X).to_pylist() == []


def test_a_column_may_be_named_like_a_method():
    distances = pd.DataFrame([[0, 2], [2, 0]], columns=["toarray", "to_pylist"])
    assert hcvote.pdist(distances, "precomputed").tolist() == [2]


def test_a_tall_table_is_read_whole():
    X = np.arange(90_000).reshape(-1, 3)
    assert_array_equal(as_table(pl.DataFrame(X)).values, X)


def test_positions_inside_and_labels_in_the_frame():
    result = hcvote.vote(pd.Series([0, 1, 2, 3, 4, 90], index=range(10, 16)), 1)
    assert result.outliers.tolist() == [5]
    assert result.to_frame().query("outlier").index.tolist() == [15]


def test_labels_stay_text_in_a_notebook():
    html = hcvote.vote(pd.Series([0, 1, 2, 90], index=[*"abc", "<b>"]), 1)._repr_html_()
    assert "&lt;b&gt;" in html


@pytest.mark.parametrize(
    "X",
    [
        [1, 2, np.nan, 4],
        [1, 2, None, 4],
        [1, 2, -np.inf, 4],
        np.ma.masked_equal([1, 2, 3, 4], 3),
        [[1], [2], np.ma.masked_equal([3], 3), [4]],
        pd.Series([1, 2, None, 4], dtype="Int64"),
        pd.Series([1, 2, pd.NA, 4], dtype=object),
        pd.Series([True, False, None, True], dtype="boolean"),
        pl.Series([1, 2, None, 4]),
        pa.chunked_array([[1, 2, None, 4]]),
    ],
)
def test_every_kind_of_missing_value(X):
    with pytest.raises(ValueError, match="row 2, column"):
        as_table(X)
    assert as_table(X, nan_policy="omit").rows.tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "at least 3 rows"),
        (5, ValueError, r"shape \(\)"),
        (np.zeros((5, 0)), ValueError, "one column"),
        (np.zeros((5, 2, 2)), ValueError, r"\(5, 2, 2\)"),
        ([[1, 2], [3]], ValueError, "ragged"),
        ([1, 2, 10**400], ValueError, "too large"),
        (["1", "2", "3"], TypeError, "text"),
        ([1j, 2, 3], TypeError, "complex"),
        ({"a": 1}, TypeError, "dict"),
        (np.arange(4).astype("M8[D]"), TypeError, "datetime"),
        (sparse.eye(4), TypeError, "sparse"),
        (pd.DataFrame({"a": list("xyz")}), ValueError, r"a \(text\)"),
        (pd.DataFrame(VALUES, columns=["a", "a"]), ValueError, "names must differ"),
        (pl.LazyFrame(COLUMNS), TypeError, "lazy"),
    ],
)
def test_bad_input(X, error, message):
    with pytest.raises(error, match=message):
        hcvote.vote(X, 1)


def test_groups_by_name_or_by_labels():
    frame = pd.DataFrame({"site": ["b", "a", None, "b"], "day": [1, 1, 1, 2], "x": [1, 2, 3, 4]})
    for by in ("site", frame["site"], ["b", "a", np.nan, "b"]):
        groups = as_table(frame, by=by).groups
        assert {label: rows.tolist() for label, rows in groups.items()} == {"b": [0, 3], "a": [1]}
    table = as_table(frame, by=["site", "day"])
    assert list(table.groups) == [("b", 1), ("a", 1), ("b", 2)]
    assert table.origin.names == ("x",)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
@pytest.mark.parametrize(("kind", "label"), [("M", datetime(2020, 1, 2)), ("m", timedelta(3))])
def test_times_label_groups_alike_in_any_unit(kind, label, unit):
    by = np.array([label, None, label], f"{kind}8[{unit}]")
    assert as_table([1, 2, 3], by=by).grouping[0] == [label]
    assert as_table([1], by=by[None, ::2]).grouping[0] == [(label, label)]


def test_times_a_nanosecond_apart_are_different_groups():
    by = np.array([0, 1, 2, 1], "M8[ns]")
    labels, codes = as_table(range(4), by=by).grouping
    assert codes.tolist() == [0, 1, 2, 1]
    assert str(labels[1]) == "1970-01-01T00:00:00.000000001"
