"""New rows against a frozen fit, and the model file."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hcvote import MODES, Mode, detect, load

FORMAT_1 = Path(__file__).with_name("format-1.hcvote")


def heavy_tailed(seed, n=300):
    X = np.random.default_rng(seed).standard_t(3, (n, 4)).round(2)
    return np.c_[X, X[:, 0] + X[:, 1] / 9, np.exp(X[:, 2].clip(max=9)), np.ones(n)]


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"sample_size": 64}, {"threshold": 2}])
def test_fitted_rows_keep_their_scores_in_any_batch_and_after_saving(options, tmp_path):
    X = heavy_tailed(0)
    result = detect(X, **options)
    result.model.save(tmp_path / "model")
    for model in (result.model, load(tmp_path / "model")):
        again = model.detect(X)
        np.testing.assert_array_equal(again.scores, result.scores)
        np.testing.assert_array_equal(again.ballots, result.ballots)
        assert again.explain() == result.explain()
        assert model.modes == MODES

    new = heavy_tailed(1, 40)
    new[0, 0] = 1e300
    together = result.model.detect(new).scores
    assert [result.model.detect([row]).scores[0] for row in new] == together.tolist()
    assert set(result.model.detect([new[1]] * 50).scores) == {together[1]}
    assert len(result.model.detect(new[:0]).scores) == 0


@pytest.mark.parametrize("columns", [1, 2, 5, 40])
def test_new_rows_are_judged_like_fitted_ones(columns):
    rng = np.random.default_rng(columns)
    model = detect(rng.normal(size=(500, columns))).model
    new = rng.normal(size=(2000, columns))
    assert model.detect(new).mask.mean() < 0.015
    new[:, 0] = 10
    assert model.detect(new).mask.all()


@pytest.mark.parametrize("constant", [0, 1e-9, 5, 1e12])
def test_a_new_value_in_a_constant_column_is_flagged_in_any_unit(constant):
    noise = np.random.default_rng(0).normal(size=100)
    model = detect(pd.DataFrame({"x": noise, "dose": float(constant)})).model
    doses = [constant, constant * (0.1 + 0.2) / 0.3, constant * 1.001 or 1e-12]
    result = model.detect(pd.DataFrame({"x": 0.0, "dose": doses}))
    assert result.outliers.tolist() == [2]
    assert result.explain()[0].columns == ("dose",)


def test_other_columns_are_refused():
    table = pd.DataFrame(heavy_tailed(0)[:, :3], columns=[*"abc"])
    model = detect(table).model
    for wrong in (table[[*"cba"]], table[[*"ab"]], pa.record_batch(table[[*"cba"]])):
        with pytest.raises(ValueError, match=r"\['a', 'b', 'c'\] in this order"):
            model.detect(wrong)
    with pytest.raises(ValueError, match="3 numeric columns, got 1; write one row"):
        model.detect([1, 2, 3])
    with pytest.raises(ValueError, match="without groups"):
        model.detect(table, by=[0] * 300)
    assert model.detect([[0, 999, 0]]).explain()[0].columns == ("b",)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_model_picks_its_columns_by_name(table):
    model = detect(table({"a": range(9), "b": range(9)})).model
    result = model.detect(table({"a": [1, 99], "id": [np.nan, 7], "b": [1, 2]}))
    assert result.outliers.tolist() == [1]
    assert (result.columns, result.left_out) == (("a", "b"), {"id": "not in the model"})
    assert not model.detect(table({"a": [1], "b": [None]}), nan_policy="omit").scored.any()


def test_a_model_knows_its_dates_in_numpy():
    days = pd.to_datetime(["2020-01-01", "2020-01-02"] * 5)
    table = pd.DataFrame({"column_names": range(10), "day": days})
    model = detect(table, by="day").model
    assert model.detect(table).scored.all()
    assert model.detect(range(10), by=days.to_numpy("M8[ns]")).scored.all()


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (["a", "b"], ["b", "a", "c"]),
        ([1, 2], [2.0, 1.0, 2.5]),
        (
            [datetime.date(2020, 1, d) for d in (1, 2)],
            [datetime.date(2020, 1, d) for d in (2, 1, 3)],
        ),
    ],
)
def test_groups_are_saved_and_unseen_ones_left_unscored(fitted, new, tmp_path):
    x = np.arange(40) + np.array([0, 1000] * 20)
    detect(pd.DataFrame({"x": x, "g": fitted * 20}), by="g").model.save(tmp_path / "model")
    result = load(tmp_path / "model").detect(pd.DataFrame({"x": 10, "g": new}))
    assert result.outliers.tolist() == [0]
    assert result.scored.tolist() == [True, True, False]
    assert result.unscored_groups == (new[2],)

    with pytest.raises(ValueError, match=r"the columns \['g'\]"):
        result.model.detect(pd.DataFrame({"x": [10]}))

    by_labels = detect(x, by=fitted * 20).model
    assert by_labels.detect([10] * 3, by=new).outliers.tolist() == [0]
    with pytest.raises(ValueError, match="each row's label"):
        by_labels.detect([10])


def test_a_model_needs_no_functions_to_be_saved(tmp_path):
    def gaps(rows):
        return np.abs(rows[:, None] - rows).max(axis=2)[np.triu_indices(len(rows), 1)]

    X = heavy_tailed(0, 50)
    result = detect(
        X, modes=[Mode("single", gaps), Mode("average", "minkowski", 3), lambda r: r[:, 0]]
    )
    result.model.save(tmp_path / "model")
    again = load(tmp_path / "model").detect(X)
    np.testing.assert_array_equal(again.scores, result.scores)
    assert [mode.name for mode in again.modes] == ["single-gaps", "average-minkowski3", "<lambda>"]


def test_a_file_of_format_1_gives_the_scores_that_it_always_did():
    new = pd.DataFrame(
        [
            ("north", 170, 70, 20, 1),
            ("south", 181, 80, 55, 1),
            ("north", 182, 58, 20, 1),
            ("north", 170, 70, 1e6, 1),
            ("south", 170, 70, 20, 2),
        ],
        columns=["site", "height", "weight", "spend", "visits"],
    )
    result = load(FORMAT_1).detect(new)
    np.testing.assert_allclose(
        result.scores, [-0.119084, 2.10194, 10.9879, 899.702, 9.79796], rtol=1e-4
    )
    assert [set(why.columns) for why in result.explain([2, 3, 4])] == [
        {"height", "weight"},
        {"spend"},
        {"visits"},
    ]


def rewritten(path, header=None, **changes):
    with np.load(FORMAT_1) as archive:
        arrays = dict(archive)
    text = json.dumps(json.loads(arrays["header"].tobytes()) | (header or {}))
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    arrays |= {name: change(arrays[name]) for name, change in changes.items()}
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


def test_a_file_may_spell_the_times_of_its_groups_in_full(tmp_path):
    with np.load(FORMAT_1) as archive:
        sizes = json.loads(archive["header"].tobytes())["groups"].values()
    groups = {f'"2024-01-0{day} 00:00:00"': own for day, own in enumerate(sizes, 1)}
    model = load(rewritten(tmp_path / "model", {"groups": groups}))
    assert model.detect(np.ones((1, model.n_columns)), by=[pd.Timestamp("2024-01-02")]).scored.all()


def test_a_newer_file_says_so(tmp_path):
    assert load(rewritten(tmp_path / "model")).by == ("site",)
    with pytest.raises(ValueError, match=r"format 2.*update hcvote"):
        load(rewritten(tmp_path / "model", {"format": 2}))


@pytest.mark.parametrize(
    "changes",
    [
        {"header": {"kind": "other"}},
        {"header": {"groups": {}}},
        {"header": {"modes": []}},
        {"header": {"threshold": float("nan")}},
        {"header": {"columns": ["one"]}},
        {"rows": lambda rows: rows[:-1]},
        {"rows": lambda rows: rows.astype(object)},
        {"strengths": lambda strengths: strengths * np.nan},
        {"scaling.used": lambda used: used + 4},
        {"scaling.half_range": lambda half_range: half_range * 0},
        {"fence": lambda fence: fence * 0},
    ],
)
def test_an_inconsistent_file_is_refused(changes, tmp_path):
    with pytest.raises(ValueError, match="damaged"):
        load(rewritten(tmp_path / "model", **changes))


def test_damage_is_noticed_or_harmless(tmp_path):
    whole, path, rng = FORMAT_1.read_bytes(), tmp_path / "model", np.random.default_rng(0)
    for content in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole[:-1]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not an hcvote model, or is damaged"):
            load(path)

    def outcome(file):
        try:
            return load(file).detect([[170, 70, 20, 1]], by=["north"]).scores.item()
        except ValueError as error:
            return str(error)

    allowed = (outcome(FORMAT_1), f"{path} is not an hcvote model, or is damaged")
    for place in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        assert outcome(path) in allowed


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.model'"):
        load(FORMAT_1).save(tmp_path / "nowhere" / "model")


@pytest.mark.parametrize("exceptions", [0, 1])
def test_a_float32_constant_is_the_same_value_in_text(exceptions):
    stored = np.c_[np.random.default_rng(0).normal(size=60), np.full(60, 0.1)].astype(np.float32)
    stored[:exceptions, 1] = 0.2
    from_text = stored.astype(str).astype(float)
    for fitted, new in (stored, from_text), (from_text, stored):
        result = detect(fitted)
        assert result.model.detect(new).outliers.tolist() == result.outliers.tolist()
        assert result.mask[0] == exceptions
