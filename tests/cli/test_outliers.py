"""`hcvote detect` and `hcvote vote`, against the library on pandas' reading of the same file."""

import base64
import csv
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.datasets import statecrime

from hcvote import detect, load, vote

HOSTILE = ["=1+1", "<script>x</script>", "\x1b[31m$\\frac$", "a\rb"]


@pytest.fixture
def wells(folder):
    return pd.read_csv("wells.csv")


@pytest.fixture
def hostile(folder):
    values = np.r_[1e3, -2e3, 4e3, -8e3, np.linspace(0, 1, 36)]
    frame = pd.DataFrame({"name": HOSTILE + [f"n{n}" for n in range(36)], "@x <i>": values})
    frame.to_csv("hostile.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)


def rows_of(outcome):
    return [outlier["row"] - 1 for outlier in json.loads(outcome.out)["outliers"]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("detect", lambda X: detect(X, nan_policy="omit")),
        ("detect -n 5", lambda X: detect(X, 5, nan_policy="omit")),
        ("detect --threshold 1", lambda X: detect(X, threshold=1, nan_policy="omit")),
        ("detect -n 2 --no-scale", lambda X: detect(X, 2, scale=False, nan_policy="omit")),
        ("detect --by area", lambda X: detect(X, by="area", nan_policy="omit")),
        ("detect --exclude ph", lambda X: detect(X.drop(columns="ph"), nan_policy="omit")),
        ("vote -n 4 --per-mode 2", lambda X: vote(X, 4, per_mode=2, nan_policy="omit")),
    ],
)
def test_json_is_the_librarys_result(hcvote, wells, line, expected):
    result, document = expected(wells), json.loads(hcvote(f"{line} --format json wells.csv").out)
    assert len(result.outliers)
    assert document["outliers"] == [
        {"row": why.row + 1, "id": wells.well_id[why.row], "votes": why.votes}
        | {"score": why.score, "reason": why.reason}
        | ({"group": why.group} if why.group else {})
        for why in result.explain()
    ]
    assert [row["row"] - 1 for row in document["not_scored"]] == list(
        np.flatnonzero(~result.scored)
    )


@pytest.mark.parametrize("source", ["--by area", "--model m.hcvote"])
def test_more_outliers_than_a_large_result_keeps_have_reasons(hcvote, monkeypatch, source):
    hcvote("detect wells.csv --by area --save-model m.hcvote")
    monkeypatch.setattr("hcvote._detectors.groups._KEPT_CELLS", 50)
    monkeypatch.setattr("hcvote._cli.commands.outliers._CELLS_EXPLAINED", 25)
    found = json.loads(hcvote(f"detect wells.csv -n 15 {source} --format json").out)["outliers"]
    reasons = {outlier["id"]: outlier["reason"] for outlier in found}
    assert len(reasons) >= 30
    assert reasons["W-123"].startswith("nitrate_mg_l is 48.5")


def test_vote_by_group(hcvote, wells):
    groups = (rows for _, rows in wells.groupby("area"))
    expected = [
        row for rows in groups for row in rows.index[vote(rows, 1, nan_policy="omit").outliers]
    ]
    assert sorted(rows_of(hcvote("vote wells.csv -n 1 --by area --format json"))) == sorted(
        expected
    )


def test_the_table_and_the_notes(hcvote):
    status, out, err = hcvote("detect wells.csv")
    assert status == 0
    assert re.search(r"\n +9 +W-109 .*temperature_c is 53", out)
    assert "left out: well_id (ID), area (text), sampled (dates)" in err
    assert "row 5 (W-105): nitrate_mg_l is missing" in err
    assert hcvote("detect wells.csv -q") == (0, out, "")


def test_the_district_of_columbia_comes_first(hcvote):
    statecrime.load_pandas().data.to_csv("crime.csv")
    first = json.loads(hcvote("detect crime.csv --format json").out)["outliers"][0]
    assert first["id"] == "District of Columbia"
    assert re.match(r"(murder is 24.2|violent is 1349|single is 48) \(typically", first["reason"])
    assert "violent is 1349" in first["reason"]


def test_clean_keeps_unscored_rows(hcvote, folder):
    gone = rows_of(hcvote("detect wells.csv --clean kept.csv --format json"))
    lines = (folder / "wells.csv").read_bytes().splitlines(keepends=True)
    assert 8 in gone
    assert (folder / "kept.csv").read_bytes() == b"".join(
        line for row, line in enumerate(lines, -1) if row not in gone
    )


def test_no_outliers_is_a_result_too(hcvote, folder):
    (folder / "even.csv").write_text("x\n" + "".join(f"{n / 2}\n" for n in range(60)))
    assert hcvote("detect even.csv -q -o a.parquet --clean b.csv") == (
        0,
        "no outliers in 60 rows\n",
        "",
    )
    assert hcvote("detect even.csv --format csv").out == "row,id,votes,score,reason\n"
    assert pd.read_parquet("a.parquet").score.dtype == "float64"
    assert (folder / "b.csv").read_text() == (folder / "even.csv").read_text()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "json"])
def test_all_rows_in_each_format(hcvote, folder, wells, suffix):
    assert (
        hcvote(f"detect wells.csv --all-rows -o all.{suffix}").out == hcvote("detect wells.csv").out
    )
    frame = {
        "csv": pd.read_csv,
        "tsv": pd.read_table,
        "parquet": pd.read_parquet,
        "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
        "json": lambda path: pd.DataFrame(json.loads(path.read_text())["rows"]),
    }[suffix](folder / f"all.{suffix}")
    result = detect(wells, nan_policy="omit")
    assert_allclose(frame.score, result.scores)
    assert (list(frame.id), list(frame.outlier)) == (list(wells.well_id), list(result.mask))
    assert frame.reason[17] == "not scored: ph is missing"


@pytest.mark.parametrize("saved_by", ["command", "library"])
@pytest.mark.parametrize("by", [["area"], ["depth"], ["area", "depth"]])
def test_todays_file_against_a_saved_model(hcvote, wells, by, saved_by):
    fitted = wells.assign(depth=np.arange(40) // 20 * 50)[[*by, "ph", "nitrate_mg_l"]]
    fitted.to_csv("may.csv", index=False)
    if saved_by == "command":
        assert hcvote(f"detect may.csv --by {','.join(by)} --save-model may.hcvote").status == 0
    else:
        detect(fitted, by=by, nan_policy="omit").model.save("may.hcvote")

    today = fitted[:4].copy()
    today.loc[1, "ph"], today.loc[2, by[-1]] = 70, {"area": "west", "depth": 999}[by[-1]]
    today.iloc[:, ::-1].rename(columns=str.upper).to_excel("today.xlsx", index=False)
    document = json.loads(hcvote("detect today.xlsx --model may.hcvote --format json").out)
    expected = load("may.hcvote").detect(today)
    assert [(row["row"], row["score"]) for row in document["outliers"]] == [(2, expected.scores[1])]
    (unknown,) = document["not_scored"]
    assert unknown["row"] == 3
    assert f"does not know its group {unknown['group']!r} (it knows " in unknown["reason"]


def test_a_model_watches_columns_that_were_constant(hcvote, wells):
    wells.assign(volts=5).to_csv("may.csv", index=False)
    wells[:2].assign(volts=[5, 12]).to_csv("today.csv", index=False)
    hcvote("detect may.csv --save-model may.hcvote")
    assert rows_of(hcvote("detect today.csv --model may.hcvote --format json")) == [1]
    assert (
        "does not match the model: there is no column 'volts'"
        in hcvote("detect wells.csv --model may.hcvote").err
    )


@pytest.mark.usefixtures("hostile")
def test_text_stays_text_in_terminals_and_spreadsheets(hcvote):
    out = hcvote("detect hostile.csv -n 4 -o found.xlsx").out
    assert "\\x1b[31m" in out
    assert out.replace("\n", "").isprintable()
    cells = [cell for row in openpyxl.load_workbook("found.xlsx").active for cell in row]
    assert "=1+1" in [cell.value for cell in cells]
    assert "f" not in [cell.data_type for cell in cells]
    text = hcvote("detect hostile.csv -n 4 --format csv").out
    records = list(csv.DictReader(io.StringIO(text, newline="")))
    assert {record["id"] for record in records} == {"'=1+1", *HOSTILE[1:]}
    assert all(record["reason"].startswith("'@x") for record in records)


@pytest.mark.usefixtures("hostile")
def test_the_report_is_self_contained_and_shows_text_as_text(hcvote, folder):
    assert hcvote("detect hostile.csv -n 4 --report r.html -q").err == ""
    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "<h1>4 outliers in 40 rows</h1>" in page
    assert "&lt;script&gt;x&lt;/script&gt;" in page
    assert not re.search(r"<script|<i>|href=|src=\"(?!data:)|url\(", page)
    images = [
        ElementTree.fromstring(base64.b64decode(i)) for i in re.findall('base64,(.*?)"', page)
    ]
    assert len(images) == 5
    assert {"<script>x</script>", "[31m$\\frac$"} <= set(images[3].itertext())


def test_a_report_by_group(hcvote, folder):
    assert hcvote("vote wells.csv --by area --report r.html").status == 0
    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "relative to its own group" in page
    assert "nitrate_mg_l is missing" in page
