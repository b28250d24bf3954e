"""The figures show what they claim to, for any shape of input."""

import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import hcvote
from hcvote import datasets, plot

matplotlib.use("Agg")
X = datasets.make_discs(60, 4)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def diamonds(ax):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == "D"])


def tick_texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_dendrogram_draws_each_merge_at_its_level_or_distance():
    tree = hcvote.build_tree(X, "average")
    for height, expected in (("level", tree.height), ("distance", tree.distance)):
        ax = plot.dendrogram(tree, height=height, n_clusters=4, ax=Figure().add_subplot())
        lines, _, rings = ax.collections
        drawn = sorted((elbow[0, 1], elbow[2, 1]) for elbow in lines.get_segments())
        assert drawn == sorted(zip(expected[:-1], expected[tree.parent[:-1]], strict=True))
        assert len(rings.get_offsets()) == 4
        # Branches do not cross if each cluster's rows stand together.
        order = np.array(tick_texts(ax.xaxis), int)[np.argsort(ax.get_xticks())]
        assert np.count_nonzero(np.diff(tree.cut(9)[order])) == 8


@pytest.mark.parametrize("method", ["single", "average"])
def test_a_deep_tree_is_condensed_with_its_outliers_in_view(method, ax):
    tree = hcvote.build_tree(np.arange(1500.0) ** 2, method)
    plot.dendrogram(tree, outliers=[1499, 700, 3], n_clusters=3, ax=ax)
    assert tick_texts(ax.xaxis) == ["1499", "700", "3"]
    assert_allclose(np.sort(diamonds(ax)[:, 0]), np.sort(ax.get_xticks()))
    assert np.diff(np.sort(ax.get_xticks())).min() > np.ptp(ax.get_xlim()) / 70
    assert len(ax.collections[1].get_paths()) > 0


def test_rings_grow_with_votes(ax):
    result = hcvote.vote(X)
    rings = plot.votes(X, result, ax=ax).collections[0]
    rows = [np.flatnonzero((point == X).all(axis=1))[0] for point in rings.get_offsets()]
    assert sorted(rows) == np.flatnonzero(result.votes).tolist()
    assert np.corrcoef(np.sqrt(rings.get_sizes()), result.votes[rows])[0, 1] == pytest.approx(1)
    assert_array_equal(diamonds(ax), X[result.mask])


def test_clusters_differ_in_colour_or_shape(ax):
    labels = hcvote.build_tree(X, "average").cut(12)
    lines = plot.clusters(X, labels, ax=ax).lines
    assert len({(line.get_color(), line.get_marker()) for line in lines}) == 12
    for label, line in enumerate(lines):
        assert_array_equal(line.get_xydata(), X[labels == label])


def test_a_projection_names_its_columns_and_sets_the_outlier_apart(ax):
    values = np.random.default_rng(0).normal(size=(300, 30))
    values[7, 21] = 14
    frame = pd.DataFrame(values).add_prefix("c").assign(note="text")
    plot.votes(frame, hcvote.vote(frame, 1), ax=ax)
    assert "projection 1 of 30" in ax.get_xlabel()
    assert "c21" in ax.get_xlabel()
    assert diamonds(ax)[0, 0] > 2 * ax.lines[0].get_xdata().max()


def test_ballots_and_agreement_are_the_results(ax):
    results = [hcvote.vote(datasets.make_discs(60, seed=seed)) for seed in range(3)]
    result = results[0]
    plot.ballots(result, ax=ax)
    assert tick_texts(ax.yaxis)[:3] == list(map(str, result.outliers))
    assert_array_equal(diamonds(ax), np.argwhere(result.ballots[:, result.outliers]))
    image = plot.agreement(results, ax=Figure().add_subplot()).images[0]
    assert_array_equal(image.get_array().T, [each.agreement for each in results])


def test_scores_are_ranked_under_the_threshold(ax):
    result = hcvote.detect(np.r_[np.arange(30.0), 500, np.nan], nan_policy="omit")
    others, outliers, threshold = plot.scores(result, ax=ax).lines
    assert_array_equal(outliers.get_xydata(), [[1, result.scores[30]]])
    assert_array_equal(others.get_ydata(), np.sort(result.scores[:30])[::-1])
    assert threshold.get_ydata()[0] == result.threshold


def test_columns_are_chosen_and_labelled_where_the_outlier_stands_out(ax):
    values = np.random.default_rng(0).normal(size=(80, 20))
    values[5, 17] = -60
    plot.columns(values, hcvote.vote(values, 1), max_columns=3, ax=ax)
    (label,) = ax.texts
    assert (label.get_text(), tick_texts(ax.yaxis)[int(label.xy[1])]) == ("5", "column 17")
    assert label.xy[0] == pytest.approx(-60, rel=0.25)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(X, [f"$\\bad{{{n}$\n" for n in range(60)], ["$\\frac$", "_cost $"]),
        pl.DataFrame(X).with_columns(flat=1.0),
        np.r_[X, [[np.nan, 1]]],
        X[:, 0],
        np.ones((5, 3)),
        np.c_[X, X] * 1e150,
    ],
    ids=["mathematics in labels", "polars", "a blank", "one column", "all equal", "huge"],
)
def test_every_figure_renders(table):
    result = (
        hcvote.detect(table, nan_policy="omit")
        if len(table) == 5
        else hcvote.vote(table, nan_policy="omit")
    )
    figure = Figure()
    axs = figure.subplots(2, 3).ravel()
    drawn = [
        plot.votes(table, result, ax=axs[0]),
        plot.columns(table, result, ax=axs[1]),
        plot.scores(result, ax=axs[2]),
        plot.ballots(result, ax=axs[3]),
        plot.clusters(table, result.mask, ax=axs[4]),
        plot.dendrogram(result.trees["single-l4"], n_clusters=2, ax=axs[5]),
    ]
    assert drawn == list(axs)
    figure.savefig(io.BytesIO(), format="svg")


def test_modes_side_by_side():
    axs = plot.compare_modes(X, 3, hcvote.MODES[:4])
    assert [ax.get_title() for ax in axs.flat][:4] == [mode.name for mode in hcvote.MODES[:4]]
    assert [len(ax.lines) for ax in axs.flat] == [3, 3, 3, 3, 0, 0]
    plt.close(axs[0, 0].figure)


def test_inputs_that_do_not_match_are_refused(ax):
    result = hcvote.vote(X)
    with pytest.raises(ValueError, match="the result has 60 rows, but X has 59"):
        plot.votes(X[1:], result, ax=ax)
    with pytest.raises(ValueError, match="one entry for each of 60 rows, got 2"):
        plot.scores(result, names=["a", "b"], ax=ax)
    with pytest.raises(ValueError, match="row positions from 0 to 59"):
        plot.dendrogram(hcvote.build_tree(X), outliers=[60], ax=ax)


def test_columns_are_relative_to_the_groups_that_were_judged(ax):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"flag": rng.random(200) < 0.3, "t": rng.normal([20, 50] * 100, 2)})
    table["site"] = ["A", "B"] * 100
    table.loc[4, ["t", "flag"]] = 50, True
    plot.columns(table, hcvote.detect(table, 1, by="site"), ax=ax)
    label = ax.texts[0]
    assert (label.get_text(), tick_texts(ax.yaxis)[int(label.xy[1])]) == ("4", "t")
    assert label.xy[0] == pytest.approx(15, rel=0.25)
    assert "group's median" in ax.get_xlabel()


@pytest.mark.parametrize("far", [1e3, 1e6, 1e11])
def test_the_ticks_of_far_values_do_not_overlap(far):
    values = np.r_[np.random.default_rng(0).normal(size=100), -far, far]
    ax = plot.columns(values, hcvote.detect(values))
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) >= 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_compared_modes_keep_their_exponent_and_may_be_names():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    panels = plot.compare_modes(rows, 4, [hcvote.Mode("complete", "minkowski", 1), "complete-l4"])
    for ax, metric in zip(panels.flat, ["cityblock", "l4"], strict=True):
        sizes = np.bincount(hcvote.build_tree(rows, "complete", metric).cut(4))
        assert [len(line.get_xdata()) for line in ax.lines] == sizes.tolist()


def test_clusters_may_be_named_by_a_column(ax):
    table = pd.DataFrame({"x": [1, 2, np.nan, 8, 9], "kind": [7, 7, 7, 3, 3], "y": range(5)})
    plot.clusters(table, "kind", ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")
    assert sorted(line.get_xdata().tolist() for line in ax.lines) == [[1, 2], [8, 9]]


def test_a_linkage_matrix_is_drawn_as_its_tree():
    ticks = [
        tick_texts(plot.dendrogram(tree).xaxis)
        for tree in (hcvote.linkage(X), hcvote.build_tree(X))
    ]
    assert ticks[0] == ticks[1] != []


def test_scores_show_the_threshold_that_decided():
    for result, lines in [
        (hcvote.neighbors.lof(X, threshold=1.2), [1.2]),
        (hcvote.neighbors.lof(X, n_outliers=2), []),
        (hcvote.deviation.cluster_deviation(X, [0] * len(X)), [3.5]),
    ]:
        drawn = plot.scores(result).lines
        assert [line.get_ydata()[0] for line in drawn if line.get_linestyle() == "--"] == lines
