"""A model knows its groups in any format, and keeps different ones apart."""

import json
from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hcvote import detect, load

MASS = [9, 10, 10.5, 11, 9.5, 109, 110, 110.5, 111, 109.5]
LABELS = {
    "dates": pd.to_datetime(["2024-01-01", "2024-01-02"]),
    "moments": pd.to_datetime(["2024-01-01 08:00:00.0", "2024-01-01 08:00:00.5"]),
    "zoned": pd.to_datetime(["2024-01-01", "2024-07-01"]).tz_localize("Europe/Paris"),
    "times": np.array([time(0), time(8, 30)]),
    "booleans": np.array([True, False]),
    "whole": np.array([1.0, -2.0]),
    "fractions": np.array([0.25, 1e-5]),
    "float32": np.array([0.1, 1], np.float32),
}


def write_files(frame):
    frame.to_csv("pandas.csv", index=False)
    frame.to_csv("commas.csv", index=False, sep=";", decimal=",")
    frame.to_parquet("pandas.parquet")
    pl.from_pandas(frame).write_csv("polars.csv")
    files = ["pandas.csv", "commas.csv", "pandas.parquet", "polars.csv"]
    if not isinstance(frame.lot.dtype, pd.DatetimeTZDtype):
        frame.to_excel("pandas.xlsx", index=False)
        files.append("pandas.xlsx")
    return files


def against_model(hcvote, file):
    return json.loads(hcvote(f"detect {file} --model m.hcvote --format json").out)


@pytest.mark.parametrize("kind", LABELS)
def test_groups_are_known_in_every_format(hcvote, kind):
    frame = pd.DataFrame({"lot": LABELS[kind].repeat(5), "mass": MASS})
    files = write_files(frame)
    for source in None, *files:
        if source is None:
            detect(frame, by="lot").model.save("m.hcvote")
        else:
            hcvote(f"detect {source} --by lot --save-model m.hcvote")
        assert load("m.hcvote").detect(frame).scored.all(), source
        for file in files:
            document = against_model(hcvote, file)
            assert document["not_scored"] == document["outliers"] == [], (source, file)


@pytest.mark.parametrize(
    "pair",
    [
        ("7", "007"),
        ("1.1", "1.10"),
        ("1", "1,000"),
        ("true", "True"),
        ("12345678901234567890", "12345678901234567891"),
        ("2024-01-01 08:00:00.000000001", "2024-01-01 08:00:00.000000002"),
    ],
)
def test_different_labels_stay_apart(hcvote, pair):
    frame = pd.DataFrame({"lot": np.repeat(pair, 5), "mass": MASS})
    frame.to_csv("both.csv", index=False)
    hcvote("detect both.csv --by lot --save-model m.hcvote")
    document = against_model(hcvote, "both.csv")
    assert len(load("m.hcvote").fits) == 2
    assert document["not_scored"] == document["outliers"] == []

    if pair[0] != "true":
        frame[:5].to_csv("first.csv", index=False)
        hcvote("detect first.csv --by lot --save-model m.hcvote")
        unknown = against_model(hcvote, "both.csv")["not_scored"]
        assert [row["reason"] for row in unknown] == [
            f"the model does not know its group {pair[1]!r} (it knows {pair[0]})"
        ] * 5
