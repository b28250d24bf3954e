from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_use_numbers_and_booleans(table):
    X = table(COLUMNS)
    result = hcvote.vote(X, 1)
    assert result.columns == ("x", "flag")
    assert result.left_out == {"name": "text"}
    assert type(result.to_frame()) is type(result.kept(X)) is type(X)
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
