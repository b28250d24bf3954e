"""The options of `detect`, its result, and explanations."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.cluster.hierarchy import linkage

from hcvote import MODES, Mode, Tree, Voter, detect, vote
from hcvote._detectors.scaling import Scaling
from hcvote._kernels import core


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, 200).round()
    table = pd.DataFrame(
        {
            "name": [f"p{i}" for i in range(200)],
            "age": rng.integers(20, 60, 200),
            "height": height,
            "weight": (height - 100 + rng.normal(0, 1.5, 200)).round(1),
        },
        index=range(1000, 1200),
    )
    table.loc[1005, "age"] = -999
    table.loc[1009, ["height", "weight"]] = 182, 58
    return table


def heavy_tailed(n=300):
    return np.random.default_rng(1).standard_t(2, (n, 3))


def test_isolation_follows_its_definition():
    tree = Tree.from_linkage(linkage(heavy_tailed(60), "average"))
    isolation = np.empty(60)
    core.isolate(tree._nodes, tree._distance, 15, 1, isolation)
    for leaf in range(60):
        node, total = leaf, 0
        while (parent := tree.parent[node]) >= 0:
            weight = max(0, 1 - ((tree.width[node] - 1) / 15) ** 2) ** 2
            node, total = parent, total + weight * (tree.distance[parent] - tree.distance[node])
        assert isolation[leaf] == pytest.approx(total)


@pytest.mark.parametrize("modes", [MODES, MODES[:5], "ward-euclidean", ["average-cosine"]])
@pytest.mark.parametrize("sample_size", [64, 2048])
@pytest.mark.parametrize("threshold", [-1, 2, 4, 9])
def test_passing_the_threshold_is_having_a_majority(modes, sample_size, threshold):
    result = detect(heavy_tailed(), threshold=threshold, modes=modes, sample_size=sample_size)
    np.testing.assert_array_equal(result.mask, result.scores > threshold)
    np.testing.assert_array_equal(result.mask, result.votes > len(result.modes) / 2)
    assert (np.diff(result.scores[result.outliers]) <= 0).all()
    assert result.agreement.sum() == result.votes[result.outliers].sum()


def test_a_count_or_threshold_can_change_afterwards():
    X = heavy_tailed()
    result = detect(X)
    for options in ({"n_outliers": 7}, {"threshold": 2.5}):
        moved, fresh = result.decide(**options), detect(X, **options)
        np.testing.assert_array_equal(moved.outliers, fresh.outliers)
        np.testing.assert_array_equal(moved.ballots, fresh.ballots)
        assert moved.trees is result.trees
    assert len(result.decide(7).outliers) == 7
    assert result.decide(threshold=2.5).model.threshold == 2.5


def test_a_count_takes_in_ties():
    assert sorted(detect([*range(20), 90, 90], 1).outliers) == [20, 21]


def test_without_scaling_the_units_count():
    X = np.random.default_rng(0).uniform(size=(100, 2)) * [1000, 1]
    X[0, 1] = 20
    assert detect(X).outliers.tolist() == [0]
    result = detect(X, scale=False)
    assert result.outliers.tolist() == []
    np.testing.assert_allclose(
        result.trees["average-euclidean"].to_linkage(), linkage(X, "average")
    )


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_without_scaling_any_magnitude_works(unit):
    assert detect(np.array([1, 2, 3, 4, 5, 99]) * unit, scale=False).outliers.tolist() == [5]
    assert detect(np.array([5] * 50 + [9]) * unit, scale=False).outliers.tolist() == [50]


def test_threads_change_no_bit_and_progress_ends():
    X, seen = heavy_tailed(30_000), []
    alone = detect(X, n_jobs=1, sample_size=300, progress=seen.append)
    np.testing.assert_array_equal(detect(X, n_jobs=3, sample_size=300).scores, alone.scores)
    assert seen == sorted(seen)
    assert 0 < seen[len(seen) // 2] < seen[-1] == 1


def test_an_interrupt_stops_the_scoring_and_the_next_call_works():
    X, seen = heavy_tailed(200_000), []
    X.flags.writeable = False

    def interrupt(done):
        seen.append(done)
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect(X, sample_size=100, progress=interrupt)
    assert seen[-1] < 0.9
    assert detect(X, sample_size=100).scored.all()


def test_missing_rows_stay_aligned():
    X = heavy_tailed()
    holed = np.insert(X, [0, 50], np.nan, axis=0)
    with pytest.raises(ValueError, match="row 0, column 0"):
        detect(holed)
    result = detect(holed, nan_policy="omit")
    np.testing.assert_array_equal(result.scores, np.insert(detect(X).scores, [0, 50], np.nan))
    for explanation in result.explain():
        for difference in explanation.differences:
            column = int(difference.column.split()[-1])
            assert holed[explanation.row, column] == difference.value
            assert holed[explanation.nearest, column] == difference.nearest
    with pytest.raises(ValueError, match="row 0 was not scored"):
        result.explain(0)


def test_each_group_is_judged_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": ["a", "b"] * 60, "x": rng.uniform(size=120) + [0, 50] * 60})
    table.loc[4, "x"] = 50.5
    table.loc[120], table.loc[121] = ("tiny", 1e6), (None, 3)
    result = detect(table, by="site")
    assert result.outliers.tolist() == [4]
    np.testing.assert_array_equal(result.scores[:120:2], detect(table.x[:120:2]).scores)
    assert result.scored.tolist() == [True] * 120 + [False] * 2
    assert result.unscored_groups == ("tiny",)
    assert "tiny" in repr(result)
    assert result.trees["b"]["single-l4"].n_leaves == 60
    (explanation,) = result.explain()
    assert explanation.group == "a"
    assert table.site[explanation.nearest] == "a"
    assert explanation.differences[0].high < 1
    assert table.site[detect(table, 2, by="site").outliers].value_counts().tolist() == [2, 2]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_tables_come_back_in_their_own_type(people, convert):
    table = convert(people.reset_index(drop=True))
    result = detect(table)
    assert result.outliers.tolist() == [5, 9]
    assert result.left_out == {"name": "text"}
    grouped = convert(people.reset_index(drop=True).assign(site=[1, 2] * 100, year=2020))
    by_site = detect(grouped, by=["site", "year"])
    np.testing.assert_array_equal(by_site.model.detect(grouped).scores, by_site.scores)
    for made, size in ((result.to_frame(), 200), (result.kept(table), 198)):
        assert type(made) is type(table)
        assert len(made) == size


def test_explanations_speak_in_the_users_names_and_units(people):
    result = detect(people)
    sentinel, off_line = explanations = result.explain()
    assert (sentinel.row, sentinel.columns, sentinel.votes) == (5, ("age",), 18)
    assert sentinel.modes == tuple(mode.name for mode in MODES)
    _, value, typical, low, high, _ = sentinel.differences[0]
    assert (value, low, high) == (-999, 20, 59)
    assert typical == pytest.approx(people.age.median(), abs=1)
    assert set(off_line.columns) == {"height", "weight"}
    assert not result.mask[[sentinel.nearest, off_line.nearest]].any()
    assert "row 5 (1005): age is -999" in repr(explanations)
    assert explanations.to_frame().reason.tolist() == [sentinel.reason, off_line.reason]
    assert result.explain([0, 5])[1] == sentinel
    assert repr(detect(range(9)).explain()) == "no outliers to explain"
    with pytest.raises(ValueError, match="from 0 to 199"):
        result.explain([200])


def test_a_reason_has_the_digits_that_tell_values_apart():
    (explanation,) = detect(1.7e9 + np.array([0, 1, 2, 3, 4, 5, 6, 40])).explain()
    assert explanation.reason.startswith("column 0 is 1700000040 (typically 1700000003")


def test_names_are_escaped_in_notebooks():
    result = detect(pd.DataFrame({"<b>": [1, 2, 3, 4, 99]}, index=[*"abcd", "<i>"]))
    for html in (result._repr_html_(), result.explain()._repr_html_()):
        assert "&lt;i&gt;" in html
        assert "<b>" not in html


def test_a_result_pickles_and_does_not_follow_later_changes_to_its_input():
    X = heavy_tailed()
    result = detect(X, modes=[*MODES, lambda rows: rows[:, 0]])
    before = result.explain()
    result.model.detect(X)
    X[:] = 0
    assert pickle.loads(pickle.dumps(result)).explain() == before


def test_the_vote_explains_itself_too(people):
    (explanation,) = vote(people, 1).explain()
    assert (explanation.row, explanation.columns) == (5, ("age",))
    X = people[["age", "height", "weight"]].to_numpy()
    assert explanation.nearest == np.argsort(np.linalg.norm(X - X[5], axis=1))[1]
    distances = np.abs(np.subtract.outer(*[[0, 1, 3, 6, 50]] * 2))
    (blind,) = vote(distances, 1, modes=Mode("single", "precomputed")).explain()
    assert (blind.row, blind.nearest, blind.modes) == (4, None, ("single-precomputed",))


def size(rows):
    return np.abs(rows - np.median(rows, axis=0)).sum(axis=1)


@pytest.mark.parametrize("detector", [vote, detect])
def test_other_voters_stand_among_the_modes(detector):
    X = np.random.default_rng(0).uniform(size=(80, 2))
    X[11] = 9
    alone = detector(X, 1, modes=size)
    assert alone.outliers.tolist() == [11]
    assert np.flatnonzero(alone.ballots[0]).tolist() == [11]
    mixed = detector(X, 1, modes=[Voter("flat", lambda rows: [0] * len(rows)), *MODES, size])
    assert [mode.name for mode in mixed.modes[::19]] == ["flat", "size"]
    assert not np.delete(mixed.ballots[0], 11).any()
    assert "size" in mixed.explain()[0].modes
    assert len(mixed.trees) == 18
    with pytest.raises(ValueError, match="one score for each of 80 rows"):
        detector(X, modes=lambda rows: rows)
    with pytest.raises(ValueError, match="missing or infinite"):
        detector(X, modes=lambda rows: rows[:, 0] + np.inf)
    with pytest.raises(ValueError, match="size twice"):
        detector(X, modes=[size, size])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_outliers": 0}, ValueError, "between 1 and 9"),
        ({"n_outliers": 10}, ValueError, "between 1 and 9"),
        ({"n_outliers": 0.1}, TypeError, "whole number"),
        ({"threshold": np.nan}, ValueError, "finite"),
        ({"scale": "no"}, TypeError, "True or False"),
        ({"sample_size": 5}, ValueError, "at least 64"),
        ({"seed": -1}, ValueError, "seed"),
        ({"modes": []}, ValueError, "at least one"),
        ({"modes": "single-precomputed"}, ValueError, "use vote"),
        ({"modes": "single-cosine"}, ValueError, "row 0, which is all zeros once scaled"),
        ({"by": range(10)}, ValueError, "no group"),
        ({"memory_limit": 100}, MemoryError, "in batches"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        detect(range(10), **options)


def test_roots_of_skewed_columns_are_those_of_pow():
    rng, grid = np.random.default_rng(0), 2.0**24
    cells = np.rint(2 ** rng.uniform(-26, 149, (1001, 40)) * grid) / grid
    cells[:300] = np.rint(rng.uniform(-1, 2, (300, 40)) * grid) / grid
    cells[0], cells[1], power, ones = 0, 1, rng.uniform(0.01, 1, 40), np.ones(40)
    found = Scaling(np.arange(40), 0 * ones, ones / 2, power, ones, grid).fractions(cells).T
    expected = np.where(cells > 0, np.rint(np.abs(cells) ** power * grid) / grid, cells)
    np.testing.assert_array_equal(found[:300], expected[:300])
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1 / grid)


def test_an_ordinary_row_is_compared_with_another_unless_it_has_a_copy():
    X = np.random.default_rng(0).normal(size=(50, 3))
    X[1] = X[0]
    result = detect(X, scale=False, threshold=100)
    gaps = np.linalg.norm(X[:, None] - X, axis=2) + np.diag(np.full(50, np.inf))
    explanations = result.explain(range(50))
    assert [why.nearest for why in explanations] == [0, *gaps.argmin(axis=1)[1:]]
    assert [bool(why.columns) for why in explanations] == [False] * 2 + [True] * 48
