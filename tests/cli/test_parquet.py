"""Parquet as Spark, pandas and Polars write it."""

import io
import json
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_tools import measure, without

MASS = [9, 10, 10.5, 10, 11, 50, 9.5, 10.2, 10.1, 9.9]
KEPT = [0, 1, 2, 3, 4, 6, 7, 8, 9]
SITES = list("aaaaabbbbb")
ARROW = int(pa.__version__.partition(".")[0])


def stored(table, **settings):
    content = io.BytesIO()
    pq.write_table(table, content, **settings)
    return content.getvalue()


def as_int96(**columns):
    table = pa.table({"mass": MASS} | columns)
    return stored(table, use_deprecated_int96_timestamps=True, store_schema=False)


@pytest.mark.skipif(ARROW < 23, reason="pyarrow cannot write the sample")
def test_int96_keeps_far_years_and_nanoseconds():
    far = [datetime(9999, 12, 31), datetime(1500, 1, 1, 12), None, datetime(2024, 1, 1), None] * 2
    columns = {
        "until": pa.array(far),
        "spells": pa.array([[{"end": time}] for time in far]),
        "exact": pa.array(range(-5, 5), pa.timestamp("ns")),
    }
    read = measure(as_int96(**columns), "--id", "until")
    assert read.sheet.texts("until", [5])[0].startswith("9999-12-31")
    kept = pq.read_table(io.BytesIO(without(read, 5)))
    for name, cells in columns.items():
        assert kept[name].to_pylist() == cells.take(KEPT).to_pylist()


def test_int96_with_both_in_one_column_is_not_rounded():
    plain = {"compression": "none", "use_dictionary": False, "store_schema": False}
    table = pa.table({"mass": MASS, "until": pa.array(range(10), pa.timestamp("ns"))})
    data = stored(table, use_deprecated_int96_timestamps=True, **plain)
    epoch, far = (julian_day.to_bytes(4, "little") for julian_day in (2_440_588, 5_373_484))
    with pytest.raises(ValueError, match="cannot keep both the nanoseconds in column 'until'"):
        without(measure(data.replace(epoch, far, 1)), 5)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(101, 111, name="sample_id"),
        pd.RangeIndex(10, name="mass"),
        pd.RangeIndex(50, 0, -5),
        pd.Index([3, 1, 4, 15, 92, 65, 35, 89, 790_000, 32], name="lot"),
        pytest.param(
            pd.period_range("2020-01", periods=10, freq="M", name="month"),
            marks=pytest.mark.skipif(ARROW < 19, reason="pandas cannot read the result back"),
        ),
    ],
)
def test_the_index_of_pandas_names_rows_and_outlives_cleaning(index):
    frame = pd.DataFrame({"mass": MASS}, index)
    read = measure(frame.to_parquet())
    assert (list(read.used), read.sheet.texts(read.id, [5])) == (["mass"], [str(index[5])])
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(without(read, 5))), frame.iloc[KEPT])


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "D", "W"])
def test_periods_are_dates(frequency):
    periods = pd.PeriodIndex(["1969-05"] * 5 + ["2021-06"] * 4 + [None], freq=frequency)
    read = measure(pd.DataFrame({"mass": MASS, "period": periods}).to_parquet())
    assert read.left_out == {"period": "dates"}
    if frequency != "W":
        assert read.sheet.labels("period") == [*map(str, periods[:9]), None]


@pytest.mark.parametrize("notes", ["{", "[]", '{"index_columns": [{}], "columns": [3]}'])
def test_unusable_notes_of_pandas_are_ignored(notes):
    table = pa.table({"mass": MASS}).replace_schema_metadata({"pandas": notes})
    assert list(measure(stored(table)).used) == ["mass"]


def test_periods_and_nested_times_need_no_pandas(folder):
    frame = pd.DataFrame({"mass": MASS, "month": pd.period_range("2020-01", periods=10, freq="M")})
    times = pa.array([[1]] * 10, pa.list_(pa.timestamp("ns")))
    pq.write_table(pa.table(frame).append_column("times", times), "in.parquet")
    line = "-m hcvote detect in.parquet --id month --clean out.parquet --format json"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, check=True)
    assert [row["id"] for row in json.loads(done.stdout)["outliers"]] == ["2020-06"]
    assert list(pd.read_parquet("out.parquet").month) == list(frame.month[KEPT])


def rare_types():
    return [
        (pa.array([*SITES[:9], None], pa.binary_view()), "id", "b'b'"),
        (pa.array([[site] for site in SITES], pa.list_(pa.string_view())), "id", "['b']"),
        (pa.array(zip(SITES), pa.struct({"s": pa.string_view()})), "id", "{'s': 'b'}"),
        (pa.array([site * 16 for site in SITES], pa.binary(16)).cast(pa.uuid()), "by", "62626262-"),
        (pa.array(SITES, pa.json_()), "by", "b"),
        (pa.array([0] * 5 + [1] * 5, pa.bool8()), "by", "True"),
        (pa.array([Decimal(n // 5) for n in range(10)], pa.decimal32(5, 2)), "by", "1.00"),
    ]


@pytest.mark.skipif(ARROW < 22, reason="pyarrow cannot write the samples")
@pytest.mark.parametrize(("cells", "option", "shown"), rare_types() if ARROW >= 22 else [])
def test_columns_of_any_type(hcvote, cells, option, shown):
    pq.write_table(pa.table({"mass": MASS, "k": cells}), "in.parquet")
    if (cleaning := hcvote("detect in.parquet --clean out.parquet")).status:
        assert pa.types.is_struct(cells.type)
        assert "cannot write this file's types" in cleaning.err
    else:
        kept = pq.read_table("out.parquet")["k"]
        assert kept.to_pylist() == [cells[row].as_py() for row in KEPT]
    found = json.loads(hcvote(f"detect in.parquet --{option} k --format json").out)["outliers"]
    assert found[0]["id" if option == "id" else "group"].startswith(shown)


def test_leftover_row_numbers_do_not_displace_the_names():
    table = pd.DataFrame({"name": list("abcdefghij"), "mass": MASS}, pd.RangeIndex(100, 110))
    assert measure(table.to_parquet()).id == "name"
