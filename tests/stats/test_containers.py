"""Arrow arrays and pandas's NA, which reach the library outside any table."""

import pandas as pd
import pyarrow as pa
import pytest

from hcvote import deviation, stats

X = [5.0, 5.1, 4.9, 5.05, 9.0, 1.0]
LABELS = [7, 7, 7, 7, 7, None]


@pytest.mark.parametrize("by", [pa.array(LABELS), pd.array(LABELS), [*LABELS[:5], pd.NA]])
def test_a_missing_label_is_no_group(by):
    assert stats.grubbs(X, by=by).pvalue == {7: stats.grubbs(X[:5]).pvalue}


def test_na_among_numbers_is_missing():
    given = [pd.NA, *X[:5]]
    assert stats.grubbs(given, nan_policy="omit").outliers.tolist() == [5]
    with pytest.raises(ValueError, match="row 0"):
        stats.grubbs(given)


@pytest.mark.parametrize("make", [pa.array, lambda x: pa.record_batch({"x": x})])
def test_arrow_keeps_its_type(make):
    assert stats.grubbs(make(X[:5])).kept(make(X[:5])) == make(X[:4])


def test_arrow_strings_are_strings():
    codes = pa.array([None, "AB-101", "AB-102", "XY_105", "AB-104"])
    assert deviation.sequential_exceptions(codes, nan_policy="omit").outliers.tolist() == [3]
