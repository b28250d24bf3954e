"""Sampling, in memory and on Dask."""

import os
import time
from itertools import count

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from hcvote import detect, vote
from hcvote._detectors import groups

SIZE = 200


def table(n=20_000):
    """Distinct rows, a pile of copies, and two errors."""
    X = np.random.default_rng(0).normal(size=(n, 3))
    X[::4] = 0.5
    X[[n // 3, n - 1], [0, 2]] = 40, -999
    return X


def sampled_rows(X, **options):
    rows = X[detect(X, sample_size=SIZE, **options).sample]
    return rows[np.lexsort(rows.T)]


def assert_same(result, expected):
    np.testing.assert_array_equal(result.scores, expected.scores)
    np.testing.assert_array_equal(result.ballots, expected.ballots)
    np.testing.assert_array_equal(result.sample, expected.sample)
    assert result.explain() == expected.explain()


def test_the_result_says_when_it_sampled():
    result = detect(table(), sample_size=SIZE)
    assert result.sampled
    assert f"sample of {len(result.sample)} rows" in repr(result)
    assert (
        result.trees["average-l4"].n_leaves == len(result.sample) == pytest.approx(SIZE, rel=0.25)
    )
    assert result.outliers[:2].tolist() == [19_999, 6666]
    assert not detect(table(SIZE), sample_size=SIZE).sampled


def test_the_sample_follows_values_and_seed_and_respects_copies():
    X = table()
    rows = sampled_rows(X)
    np.testing.assert_array_equal(sampled_rows(np.random.default_rng(1).permutation(X)), rows)
    assert not np.array_equal(sampled_rows(X, seed=1), rows)
    assert (rows == 0.5).all(axis=1).sum() == pytest.approx(SIZE / 4, abs=1)


def test_the_rounding_of_a_large_shift_leaves_the_sample_alone():
    X = table()
    np.testing.assert_array_equal(detect(X + 1e6).sample, detect(X).sample)


@pytest.mark.parametrize("n", [1000, 50_000])
def test_few_distinct_rows_are_all_kept(n):
    x = np.r_[np.arange(n) % 7, 7, 1000]
    result = detect(x, sample_size=SIZE)
    assert result.outliers.tolist() == [n + 1]
    assert set(result.model.fits["null"].rows.ravel()) == set(x)


@pytest.mark.parametrize(
    "X",
    [
        np.indices([2] * 13).reshape(13, -1).T,
        np.r_[np.linspace(0, 1, 9000), -1e300, 1e300][:, None],
    ],
)
def test_rows_that_look_alike_from_their_columns_ends_are_still_sampled_fairly(X):
    assert len(np.unique(sampled_rows(X), axis=0)) == pytest.approx(SIZE, rel=0.25)


def test_a_value_that_the_sample_never_saw_is_flagged():
    X = np.c_[np.random.default_rng(0).uniform(size=5000), [0] * 4997 + [1, 1, 1000]]
    result = detect(X, sample_size=SIZE)
    assert 4999 not in result.sample
    assert result.mask[4999]


def test_a_large_result_keeps_the_rows_that_it_may_have_to_explain(monkeypatch):
    monkeypatch.setattr(groups, "_KEPT_CELLS", 3000)
    X = table()
    result = detect(X, sample_size=SIZE)
    assert len(result.decide(900).explain()) >= 900
    with pytest.raises(ValueError, match=r"result\.model\.detect"):
        result.explain(result.scores.argmin())


@pytest.mark.parametrize("chunks", [-1, (3333, 1), ((0, 5, 19_000, 0, 995), (2, 1))])
def test_any_partitioning_gives_the_result_in_memory(chunks):
    X = table()
    expected, lazy = detect(X, sample_size=SIZE), da.from_array(X, chunks)
    assert_same(detect(lazy, sample_size=SIZE), expected)
    np.testing.assert_array_equal(expected.model.detect(lazy).scores, expected.scores)
    np.testing.assert_array_equal(expected.kept(lazy).compute(), X[~expected.mask])


@pytest.mark.parametrize("x", [np.r_[np.arange(150.0), 999], np.r_[np.arange(900.0) % 5, 99]])
def test_small_and_repetitive_dask_input(x):
    assert_same(detect(da.from_array(x, 70), sample_size=SIZE), detect(x, sample_size=SIZE))


def test_dask_frames_follow_the_input_rule():
    frame = pd.DataFrame(table(3000), columns=[*"abc"]).assign(note="text")
    frame.loc[[2, 1500], "b"] = np.nan
    lazy = dd.from_pandas(frame, npartitions=4)
    result = detect(lazy, 5, nan_policy="omit", sample_size=SIZE)
    assert_same(result, detect(frame, 5, nan_policy="omit", sample_size=SIZE))
    assert result.left_out == {"note": "text"}
    assert result.to_frame().outlier.sum() == 5
    assert result.removed(lazy).compute().index.tolist() == sorted(result.outliers)
    with pytest.raises(ValueError, match=r"partition \d: row .*'b'"):
        detect(lazy)
    with pytest.raises(ValueError, match="by is not supported"):
        detect(lazy, by="note")


def test_rows_that_move_between_passes_are_refused():
    X, calls = table(3000), count()
    lazy = da.from_array(X, (1000, 3)).map_blocks(lambda b: np.roll(b, next(calls), 0), meta=X[:0])
    with pytest.raises(ValueError, match="persist"):
        detect(lazy, sample_size=SIZE)
    with pytest.raises(ValueError, match="persist"):
        detect(X, sample_size=SIZE).model.detect(lazy).kept(lazy).compute()
    fixed = lazy.persist()
    assert detect(fixed, 1, sample_size=SIZE).removed(fixed).compute().min() == -999


def test_objects_stay_objects_in_the_rows_kept():
    lazy = dd.from_pandas(pd.DataFrame({"x": [1, 2, 3, 4, 90]}), npartitions=2)
    lazy["tags"] = lazy["x"].map(lambda x: [x], meta=("x", object))
    assert detect(lazy).removed(lazy).compute()["tags"].tolist() == [[90]]


def test_rows_that_move_after_they_were_judged_are_not_filtered():
    shift = [0]

    def rolled(part):
        return part.iloc[np.roll(range(len(part)), shift[0])]

    frame = pd.DataFrame({"x": np.r_[99, :59], "id": range(60)})
    lazy = dd.from_pandas(frame, npartitions=2).map_partitions(rolled)
    model = detect(frame[["x"]]).model
    results = detect(lazy), detect(lazy[["x"]]), detect(frame), model.detect(lazy)
    for result in results:
        assert result.removed(lazy).compute()["id"].tolist() == [0]
    shift[0] = 1
    for result in results:
        for rows in (result.kept(lazy), result.removed(lazy), result.kept(lazy["id"])):
            with pytest.raises(ValueError, match="persist"):
                rows.compute()


def test_a_result_of_groups_filters_any_partitioning():
    frame = pd.DataFrame({"x": np.r_[:20, 99, :20, -99, 5], "g": [0] * 21 + [1] * 21 + [2]})[::-1]
    lazy, result = dd.from_pandas(frame, npartitions=3, sort=False), detect(frame, by="g")
    assert result.removed(lazy).compute()["x"].tolist() == [-99, 99]
    assert len(result.model.detect(frame.assign(g=7)).kept(lazy).compute()) == len(frame)


def test_partitions_may_differ_from_the_promised_types(tmp_path):
    flags = [True, None, False, True, False, True]
    pq.write_table(pa.table({"x": [1, 2, 3, 4, 5, 90], "flag": flags}), tmp_path / "x.parquet")
    lazy = dd.read_parquet(tmp_path)
    assert detect(lazy, nan_policy="omit").kept(lazy).compute()["flag"].tolist() == flags[:5]


def test_a_dask_frame_may_have_a_column_named_chunks():
    lazy = dd.from_pandas(pd.DataFrame({"chunks": [1, 2, 3, 4, 90]}), npartitions=2)
    assert detect(lazy).removed(lazy).compute()["chunks"].tolist() == [90]


def test_only_detect_filters_dask_input():
    x = np.array([1, 2, 3, 4, 90])
    with pytest.raises(TypeError, match="compute X first"):
        vote(x, 1).kept(da.from_array(x))


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as c,
    ):
        yield c


def test_parquet_on_a_cluster(client, tmp_path):
    frame = pd.DataFrame(table(), columns=[*"abc"])
    for part in range(5):
        frame[part * 4000 : (part + 1) * 4000].to_parquet(tmp_path / f"{part}.parquet", index=False)
    result = detect(dd.read_parquet(tmp_path), sample_size=SIZE)
    assert_same(result, detect(frame, sample_size=SIZE))


def test_the_vote_on_a_cluster(client):
    X = table()[:700]
    remote = vote(X, executor=client.get_executor())
    assert remote.scores.tolist() == vote(X).scores.tolist()


def test_a_worker_may_die(client, tmp_path):
    def read(block, block_id=None):
        """Kills its worker the third time that it reads the second block, in mid-sampling."""
        if block_id == (1, 0):
            (tmp_path / str(time.time_ns())).touch()
            if len(os.listdir(tmp_path)) == 3:
                os._exit(1)
        return block

    X, before = table(), set(client.run(os.getpid).values())
    lazy = da.from_array(X, (5000, 3)).map_blocks(read, meta=X[:0])
    assert_same(detect(lazy, sample_size=SIZE), detect(X, sample_size=SIZE))
    assert not before <= set(client.run(os.getpid).values())
