"""`hcvote cluster`, `hcvote test` and `hcvote cube`."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from cli_tools import workbook
from scipy.cluster import hierarchy
from scipy.stats import zscore

from hcvote import stats

# NIST/SEMATECH e-Handbook of Statistical Methods, 1.3.5.17.1: mass spectrometer readings.
URANIUM = [199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57]
STEADY = [5.1, 4.9, 5.0, 5.2, 4.8]


@pytest.fixture
def assay(folder):
    batches = {"U": URANIUM, "S": STEADY, "T": [1.0, 2.0]}
    rows = [[batch, value] for batch, values in batches.items() for value in values]
    (folder / "assay.xlsx").write_bytes(workbook([["batch", "mass"], *rows]))


@pytest.mark.parametrize("scale", [False, True])
def test_clusters_are_scipys(hcvote, scale):
    wells = pd.read_csv("wells.csv").select_dtypes("number")
    X = wells.dropna()
    tree = hierarchy.linkage(zscore(X) if scale else X, "complete", "cityblock")
    expected = pd.factorize(hierarchy.fcluster(tree, 5, "maxclust"))[0] + 1
    line = "cluster wells.csv --clusters 5 --method complete --metric cityblock --format csv"
    found = pd.read_csv(io.StringIO(hcvote(line + " --scale" * scale).out)).cluster
    assert found.dropna().to_dict() == dict(zip(X.index, expected, strict=True))


@pytest.mark.usefixtures("assay")
def test_each_batch_gets_its_figures_and_verdict(hcvote):
    line = "test assay.xlsx --column mass --by batch --side upper"
    uranium, steady, tiny = json.loads(hcvote(f"{line} --format json").out)["tests"]
    assert uranium == {
        "group": "U",
        "n": 8,
        "statistic": pytest.approx(2.4687, abs=1e-4),
        "critical": pytest.approx(2.032, abs=1e-3),
        "pvalue": pytest.approx(0, abs=1e-5),
        "mean": pytest.approx(np.mean(URANIUM)),
        "sd": pytest.approx(np.std(URANIUM, ddof=1)),
        "mean_after": pytest.approx(np.mean(URANIUM[:-1])),
        "sd_after": pytest.approx(np.std(URANIUM[:-1], ddof=1)),
        "verdict": "outlier: 245.57 in row 8",
    }
    assert (steady["verdict"], tiny["verdict"][:18]) == ("no outlier", "not tested: 2 rows")
    assert "2.4688" in hcvote(f"{line} --clean kept.xlsx").out
    assert list(pd.read_excel("kept.xlsx", engine="openpyxl").mass) == [
        *URANIUM[:-1],
        *STEADY,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("method", "test"),
    [
        ("dixon --alpha 0.01", lambda x: stats.dixon(x, alpha=0.01)),
        ("generalized_esd -k 2", lambda x: stats.generalized_esd(x, 2)),
        ("tietjen-moore -k 2", lambda x: stats.tietjen_moore(x, 2)),
        ("chauvenet", stats.chauvenet),
        ("irwin --side lower", lambda x: stats.irwin(x, side="lower")),
        ("grubbs --distribution lognormal", lambda x: stats.grubbs(x, model="lognormal")),
    ],
)
def test_each_method_is_the_librarys(hcvote, folder, method, test):
    (folder / "u.txt").write_text("\n".join(map(str, URANIUM)))
    document = json.loads(hcvote(f"test u.txt --method {method} --format json --all-rows").out)
    expected = test(URANIUM)
    assert [row["outlier"] for row in document["rows"]] == list(expected.mask)
    assert document["tests"][0]["critical"] == np.ravel(expected.critical)[0]


def test_a_rise_shared_by_all_items_is_one_exception(hcvote, folder):
    months = [(f"Q{month // 3 + 1}", month + 1, 1 + (month == 11)) for month in range(12)]
    rows = [
        (item, q, m, rise * size)
        for size, item in enumerate("ABCDEFGH", 10)
        for q, m, rise in months
    ]
    pd.DataFrame(rows, columns=["item", "quarter", "month", "sold"]).to_csv(
        "sales.csv", index=False
    )
    line = "cube sales.csv --dimensions item quarter/month --measure sold"
    (found,) = json.loads(hcvote(f"{line} --format json").out)["exceptions"]
    assert (found["item"], found["quarter"], found["month"], found["value"]) == (
        None,
        "Q4",
        "12",
        216,
    )
    assert hcvote(f"{line} --plot map.png").out.splitlines()[3].split()[:4] == [
        "(all)",
        "Q4",
        "12",
        "216",
    ]
    assert (folder / "map.png").read_bytes().startswith(b"\x89PNG")
    assert hcvote(f"{line} --threshold 9 --plot map.svg").out.startswith("no exceptions")


def test_esd_needs_no_count(hcvote, folder):
    (folder / "x.csv").write_text("x\n" + "\n".join(map(str, [*STEADY, 5.05, 4.95, 9.0, 9.1])))
    assert "of up to 3 on x at alpha 0.05: 2 outliers" in hcvote("test x.csv --method esd").out


def test_a_verdict_among_equal_values_carries_its_doubt(hcvote, folder):
    (folder / "x.csv").write_text("x\n5.1\n5.1\n5.2\n")
    assert "rounding alone may explain it" in hcvote("test x.csv").out


def test_the_vote_sends_detects_options_there(hcvote):
    assert "use hcvote detect" in hcvote("vote wells.csv --threshold 3").err
